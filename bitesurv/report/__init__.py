"""The one-file report: map, charts and templates."""
