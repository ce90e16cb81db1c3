"""The Parquet record: its tables' schemas, its files, and how commits add to it."""
