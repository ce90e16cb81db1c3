"""Finding what is worth an alert, keeping its history, and sending it."""
