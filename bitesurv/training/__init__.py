"""This package trains, calibrates, evaluates and exports classifiers."""
