"""The readers of each platform's exports and API records."""
