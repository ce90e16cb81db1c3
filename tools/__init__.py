"""What remakes the bundled models. It is not part of the installed package."""
