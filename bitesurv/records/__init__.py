"""The types that stages hand to one another."""
