"""A season of drawn photos, through the real night."""
