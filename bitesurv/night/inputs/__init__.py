"""This package holds the parts of the read stage that decide which settings, files and rows a night
takes in."""
