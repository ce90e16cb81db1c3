"""Parquet is held to the same limits as other tables, however its few bytes stand for many."""

import gzip
import io
import re
import subprocess
import sys
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bitesurv.errors import InputError

REPORT = {"latitude": 41.4, "longitude": 2.1, "date": "2019-08-14", "label": "Aedes albopictus"}
PLAIN = {"use_dictionary": False}
DELTA = PLAIN | {"column_encoding": {"reporter": "DELTA_BYTE_ARRAY"}}
DELTA_IN_LIST = PLAIN | {"column_encoding": {"reporter.list.element": "DELTA_BYTE_ARRAY"}}

# Prints a command's peak memory. The cap keeps a failure from harming the machine.
MEASURED = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9, 3 * 10**9))
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
READ = """
import sys
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular.headers import Column
from bitesurv.tabular.reader import read_table
read_table(sys.argv[1], [Column("reporter")], IntakeSettings())
"""


def parquet(columns, **options):
    """Returns a file of like reports with these further columns."""
    rows = len(next(iter(columns.values())))
    table = pa.table({name: pa.repeat(cell, rows) for name, cell in REPORT.items()} | columns)
    file = io.BytesIO()
    usual = {"compression": "zstd", "store_schema": False, "write_statistics": False}
    pq.write_table(table, file, **usual | options)
    return file.getvalue()


def repeated(length, times):
    """Returns an array that holds its one text only once."""
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int32), ["x" * length])


def one_list(elements):
    return pa.ListArray.from_arrays([0, len(elements)], elements)


def after_short_rows(length, times):
    indices = np.repeat(np.int32([0, 1]), [10_000, times])
    return pa.DictionaryArray.from_arrays(indices, ["Ann", "x" * length])


def spelt_out(length, times):
    return pa.chunked_array([pa.repeat("x" * length, 10)] * (times // 10))


EXPANDING = {
    "one long cell": lambda: parquet({"reporter": repeated(2_000_000, 5000)}),
    "cells just under the limit": lambda: parquet({"reporter": repeated(990_000, 5000)}),
    "long cells far down": lambda: parquet({"reporter": after_short_rows(990_000, 5000)}),
    "many rows": lambda: parquet({"reporter": repeated(2000, 2_000_000)}),
    "a column of categories": lambda: parquet(
        {"reporter": repeated(990_000, 5000)}, store_schema=True
    ),
    "many columns": lambda: parquet({f"c{n}": repeated(100_000, 100) for n in range(500)}),
    "a list of long cells": lambda: parquet({"reporter": one_list(repeated(500_000, 20_000))}),
    "a list of millions": lambda: parquet({"reporter": one_list(pa.nulls(30_000_000))}),
    "a struct": lambda: parquet(
        {"reporter": pa.StructArray.from_arrays([repeated(990_000, 5000)], ["name"])}
    ),
    "plain pages": lambda: parquet({"reporter": spelt_out(900_000, 700)}, **PLAIN),
    "shared prefixes": lambda: parquet({"reporter": spelt_out(900_000, 700)}, **DELTA),
    "shared prefixes in a list": lambda: parquet(
        {"reporter": one_list(pa.repeat("x" * 100_000, 3000))}, **DELTA_IN_LIST
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
@pytest.mark.parametrize("kind", EXPANDING)
def test_a_small_file_that_expands_is_refused_in_little_memory(tmp_path, kind):
    path = tmp_path / "reports.parquet"
    path.write_bytes(EXPANDING[kind]())
    command = [sys.executable, "-c", MEASURED, sys.executable, "-c", READ, path]
    ended = subprocess.run(command, capture_output=True, text=True)
    refusal = ended.stderr.splitlines()[-1]
    assert re.search("InputError: .*`max_(expansion|row_length)`", refusal)
    assert int(ended.stdout) < 500_000_000


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(["a", None, "x" * 2000]),
        pa.array(["a", None, "x" * 2000], pa.string_view()),
        pa.array(["a", None, "x" * 2000]).dictionary_encode(),
        pa.array(["1", None, "1" * 2000], pa.json_()),
        pa.array([b"a", None, b"x" * 2000]),
        pa.array([["a"], None, ["x" * 700] * 3]),
        pa.array([[[]], None, [[1] * 100] * 3]),
        pa.array([{"a": "b"}, None, {"a": "x" * 2000}]),
        pa.array([[("a", "b")], None, [("a", "x" * 2000)]], pa.map_(pa.string(), pa.string())),
    ],
    ids=lambda cells: str(cells.type),
)
def test_a_long_row_is_named_whatever_its_type(read, cells):
    with pytest.raises(InputError, match=r"row 3: longer than 1,000 .*`max_row_length`"):
        read(parquet({"notes": cells}, store_schema=True), max_row_length=1000)


def test_columns_of_other_types_are_read_past(read):
    cells = [None, True, date(2019, 8, 14), Decimal("1.5"), [], {"a": None}]
    columns = {f"c{n}": pa.array([cell]) for n, cell in enumerate(cells)}
    columns["empty"] = pa.array([None], pa.string()).dictionary_encode()
    columns["pair"] = pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    assert len(read(parquet(columns, store_schema=True)).submissions) == 1


def test_the_limits_count_what_the_rows_hold(read):
    content = parquet({"reporter": repeated(100_000, 600)})
    with pytest.raises(InputError, match="`max_rows`"):
        read(content, max_rows=599)
    with pytest.raises(InputError, match="`max_table_bytes`"):
        read(content, max_table_bytes=10_000_000)
    with pytest.raises(InputError, match="`max_expansion`"):
        read(content)
    assert len(read(content, max_expansion=100_000).submissions) == 600


def test_ordinary_reports_load_however_well_they_pack(read):
    content = parquet({"reporter": repeated(400, 150_000)})
    assert len(content) * 200 < 50_000_000 < 400 * 150_000
    assert len(read(content).submissions) == 150_000


def test_a_zipped_or_gzipped_file_is_read(read):
    content, archive = parquet({"reporter": repeated(5, 100)}), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("reports.parquet", content)
    assert len(read(archive.getvalue()).submissions) == 100
    assert len(read(gzip.compress(content)).submissions) == 100


def test_a_damaged_page_is_not_blamed_on_a_limit(read):
    content = parquet({"reporter": repeated(5, 100)})
    with pytest.raises(InputError, match="can't be read as Parquet"):
        read(content[:4] + b"\xff" * 40 + content[44:])
