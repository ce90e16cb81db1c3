"""Fetching photos from URLs, politely and only from public addresses."""
