"""Makes the parts of the docs that come from the code: reference pages and pictures."""
