"""What `bitesurv init` writes: commented settings, an inbox, and made-up example tables."""
