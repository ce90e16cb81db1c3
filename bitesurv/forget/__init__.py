"""Removing a person or a report from every file of a store, for good."""
