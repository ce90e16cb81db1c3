"""An analyst's own DuckDB may be years older than ours."""

import os
import sys
from pathlib import Path

import pytest

from bitesurv.sql_graph.relations import PUBLISHED
from tests.nights import finish, start
from tests.surveillance.stores import Programme, reports

OLD_DUCKDB = Path(__file__).parents[2] / ".cache/duckdb-1"
PRINT_ALL = """
import sys, duckdb
print(duckdb.__version__)
database = duckdb.connect(sys.argv[1], read_only=True)
tables = database.sql("select table_name, comment from duckdb_tables() order by 1").fetchall()
for table, comment in tables:
    print("table", table, ascii(comment))
    columns = "select column_name, data_type, comment from duckdb_columns() where table_name = ?"
    print(ascii(database.execute(columns + " order by column_index", [table]).fetchall()))
    print(ascii(database.sql(f"from {table}").fetchall()))
"""


def test_duckdb_1_reads_the_same_rows_types_and_comments(store, tmp_path):
    if not OLD_DUCKDB.is_dir():
        pytest.skip("needs DuckDB 1.x: run `make .cache/duckdb-1`")
    Programme(tmp_path).night(reports(aedes=1)).publish()  # its lists are all empty
    for folder in (store, tmp_path / "store"):
        arguments = "-c", PRINT_ALL, folder / "bitesurv.duckdb"
        old, ours = (
            finish(start(*arguments, command=[sys.executable], env=os.environ | path)).splitlines()
            for path in ({"PYTHONPATH": str(OLD_DUCKDB)}, {})
        )
        assert (old[0][:2], ours[0][:2]) == ("1.", "2.")
        assert old[1:] == ours[1:]
        assert [line.split()[1] for line in old if line.startswith("table ")] == PUBLISHED
        assert "A keyed pseudonym." in "".join(old)
