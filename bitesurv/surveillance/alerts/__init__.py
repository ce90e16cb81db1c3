"""This package finds what is worth an alert, keeps each alert's history, and sends alerts."""
