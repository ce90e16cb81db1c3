"""`evaluate`: a page of figures for models on photos that they never saw."""
