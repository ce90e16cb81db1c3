"""This package is `bitesurv demo`, which runs the real night on a made-up season of drawn
photos."""
