"""This package serves the REST API, the review page and the page for trying a photo."""
