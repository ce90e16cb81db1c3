"""Decoding, EXIF, quality, fingerprints and duplicates."""
