"""Reads inputs from disks, zips and S3, and reads and writes the store's files."""
