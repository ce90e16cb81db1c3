"""Making and measuring the models that ship: `python -m bitesurv.training.bundling PHOTOS`."""
