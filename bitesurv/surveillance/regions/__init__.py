"""Boundaries, and which of them a point falls in."""
