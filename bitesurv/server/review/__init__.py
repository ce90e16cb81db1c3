"""The queue of photos for an expert, and the decisions on them."""
