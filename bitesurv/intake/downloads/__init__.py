"""Fetches photos from URLs, at a polite rate and only from public addresses."""
