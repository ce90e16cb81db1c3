"""This package defines each command's options and output. A command's docstring is its help."""
