"""This package builds the report: one HTML file with a bulletin, a map and charts."""
