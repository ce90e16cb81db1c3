"""Does the work of the commands that look after a store: `status`, `check`, `undo`, `forget`."""
