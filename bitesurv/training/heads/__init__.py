"""Fits heads: the small classifiers that turn a network's features into the classes' logits."""
