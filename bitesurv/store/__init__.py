"""The Parquet record: its tables, commits and working copies."""
