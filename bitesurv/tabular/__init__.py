"""Reads tables as people save them: CSV, TSV, Excel, Parquet, JSON and JSON Lines."""

from bitesurv.tabular.dates import When
from bitesurv.tabular.headers import Column, Layout
from bitesurv.tabular.reader import read_table, recognise_table
from bitesurv.tabular.table import CellProblem, Table

__all__ = ["CellProblem", "Column", "Layout", "Table", "When", "read_table", "recognise_table"]
