"""Where inputs lie: on a disk, on S3 or in a zip. Nothing is read from outside a root."""
