"""This package holds the Python API. Users import its names from `bitesurv` itself."""
