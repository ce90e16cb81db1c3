"""`POST /risk-assessment`."""
