"""One reader for tables as people save them: CSV, TSV, Excel, Parquet, JSON and JSON Lines."""

from bitesurv.intake.tables.dates import When
from bitesurv.intake.tables.headers import Column, Layout
from bitesurv.intake.tables.reader import read_table, recognise_table
from bitesurv.intake.tables.table import Problem, Table

__all__ = ["Column", "Layout", "Problem", "Table", "When", "read_table", "recognise_table"]
