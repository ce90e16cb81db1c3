"""Decides which rows of the inputs are versions of one report, and which ids they get."""
