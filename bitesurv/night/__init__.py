"""The stages of the night. `pipeline` puts them in order."""
