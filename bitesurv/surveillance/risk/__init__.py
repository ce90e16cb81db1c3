"""The risk score and its components."""
