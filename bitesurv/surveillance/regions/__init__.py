"""Reads the regions that reports are counted in, and finds the one that holds a point."""
