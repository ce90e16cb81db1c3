"""This package holds what `bitesurv init` writes: commented settings, an inbox and examples."""
