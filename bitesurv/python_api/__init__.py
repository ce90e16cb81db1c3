"""The Python API, whose names `bitesurv` itself gives."""
