"""This package decodes photos, reads their EXIF, measures their quality and finds copies."""
