"""Translates what health officers read: the report and the alerts."""
