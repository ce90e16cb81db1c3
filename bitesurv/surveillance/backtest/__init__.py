"""Replaying a history, to see how well the score foretold later outcomes."""
