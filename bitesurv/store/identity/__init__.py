"""Which rows are versions of one report, and which ids they get."""
