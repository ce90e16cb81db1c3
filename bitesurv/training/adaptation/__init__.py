"""Adapts a model to a programme's own labelled photos, and says whether that made it better."""
