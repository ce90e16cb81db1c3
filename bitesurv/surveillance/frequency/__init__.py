"""Estimates each taxon's share of the reports, which the score does not use."""
