"""Disks, zips and S3, for inputs and for the store."""
