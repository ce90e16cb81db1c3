"""This package copies the published tables for other programs, as Parquet, a GeoPackage or a Darwin
Core Archive."""
