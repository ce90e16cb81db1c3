"""Publishing scans the large tables from files, within a limit of memory."""

from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitesurv.errors import DamagedError
from bitesurv.sql_graph.database import connect
from bitesurv.sql_graph.relations import Relations
from bitesurv.store.opening import open_store
from bitesurv.store.record import commits as record
from bitesurv.store.record import parts
from bitesurv.store.record.schemas import VERDICTS
from tests.nights import flip_a_bit


@contextmanager
def working_in(folder, memory_mb=200):
    with Relations(connect()) as relations:
        relations.work_in(folder / "tables.duckdb")
        relations.memory.set(memory_mb)
        yield relations


def scanned(store, folder):
    with working_in(folder) as relations:
        store.load(relations, [VERDICTS])
        return relations.rows("from record_verdicts order by sha256")


def verdicts(insects):
    return VERDICTS.rows({"sha256": sha256, "insects": n} for sha256, n in insects.items())


@settings(max_examples=20, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abcdef"), st.integers(0, 9)), max_size=5))
def test_a_scan_gives_each_keys_last_row(tmp_path_factory, commits):
    store = open_store(tmp_path_factory.mktemp("store"), create=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record, "MERGE_UP_TO_ROWS", 1)
        for insects in commits:
            store.commit({VERDICTS: verdicts(insects)})
    expected = store.read(VERDICTS).sort_by("sha256").to_pylist()
    assert scanned(store, tmp_path_factory.mktemp("work")) == expected


def test_a_column_that_the_files_lack_is_null(tmp_path):
    store = open_store(tmp_path / "store", create=True)
    older = replace(VERDICTS, schema=pa.schema({"sha256": pa.string(), "gone": pa.bool_()}))
    store.commit({older: older.rows([{"sha256": "a", "gone": True}])})
    assert scanned(store, tmp_path) == store.read(VERDICTS).to_pylist()


def test_every_block_of_a_long_file_is_verified(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_BYTES", 8)
    store = open_store(tmp_path, create=True)
    store.commit({VERDICTS: verdicts({"a": 1})})
    assert len(scanned(store, tmp_path_factory.mktemp("work"))) == 1
    [path] = tmp_path.glob("record/verdicts/*")
    content = path.read_bytes()
    for share in (0, 0.5, 0.999):
        flip_a_bit(path, share)
        with pytest.raises(DamagedError, match=path.name):
            scanned(store, tmp_path_factory.mktemp("work"))
        path.write_bytes(content)


def test_a_query_that_cannot_spill_gets_more_memory(tmp_path):
    with working_in(tmp_path, memory_mb=10) as relations:
        assert relations.value("select len(list(range)) from range(3_000_000)") == 3_000_000
        assert relations.table("select len(list(range)) from range(9_000_000)")[0].to_pylist() == [
            9e6
        ]
