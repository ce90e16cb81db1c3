"""Runs batches of work on processes or on Ray, and survives crashes of the workers.

No other package knows about Ray.
"""
