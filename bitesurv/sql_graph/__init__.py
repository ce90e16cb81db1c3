"""Builds the relations of `sql/` in DuckDB, each when a query first reads it."""
