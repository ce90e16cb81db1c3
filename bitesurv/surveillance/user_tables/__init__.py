"""Reads a programme's own tables, such as its traps, cases and temperatures."""
