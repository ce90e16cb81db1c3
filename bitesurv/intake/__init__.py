"""Folders, tables and platform exports, read as submissions."""
