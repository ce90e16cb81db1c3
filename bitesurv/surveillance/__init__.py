"""Regions, frequency, risk, alerts and back-tests."""
