"""Turns the stored reports into counts by region, risk scores, alerts and back-tests."""
