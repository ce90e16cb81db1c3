"""Pseudonyms, forgetting people, and erasing what its owner has taken down."""
