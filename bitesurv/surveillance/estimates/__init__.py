"""Shares of taxa: released, corrected for the classifier, and shrunk."""
