"""Looking after a store: `status`, `check`, `undo` and `forget`."""
