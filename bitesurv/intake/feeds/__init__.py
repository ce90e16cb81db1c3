"""Pulls the records that are new, changed or gone from the platforms' public APIs."""
