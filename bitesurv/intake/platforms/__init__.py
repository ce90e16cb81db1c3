"""Holds the readers of each platform's exports and API records."""
