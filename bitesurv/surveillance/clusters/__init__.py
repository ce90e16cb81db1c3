"""Finds clusters of recent reports, and says which of them are more than chance."""
