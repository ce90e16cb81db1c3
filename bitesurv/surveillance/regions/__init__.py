"""The areas that reports are counted in, and finding the one that holds a point."""
