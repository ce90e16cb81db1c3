"""Reads and writes the record: the Parquet files from which everything published is built."""
