"""Signals in the data, and the alerts that they raise."""
