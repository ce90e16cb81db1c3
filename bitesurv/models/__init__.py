"""Model folders, the fast runtime and the decision policy."""
