import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import IncompleteError, InputError
from bitesurv.filesystems.layout import MANIFESTS
from bitesurv.store.opening import open_store
from bitesurv.store.record.table import RecordTable
from bitesurv.store.upkeep import delete_leftover_files

COUNTS = RecordTable("counts", pa.schema({"name": pa.string(), "count": pa.int64()}), ("name",))
WHOLE = RecordTable("whole", COUNTS.schema, ())


def rows(counts):
    return COUNTS.rows({"name": name, "count": count} for name, count in counts.items())


def held(store, table=COUNTS):
    return sorted((row["name"], row["count"]) for row in store.read(table).to_pylist())


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    on_s3 = request.param == "s3"
    return open_store(request.getfixturevalue("s3_bucket") if on_s3 else tmp_path, create=True)


@given(st.lists(st.dictionaries(st.sampled_from("abcdefghijk"), st.integers(0, 9)), max_size=8))
def test_the_record_holds_each_keys_last_row(tmp_path_factory, commits):
    store, expected = open_store(tmp_path_factory.mktemp("store"), create=True), {}
    for counts in commits:
        store.commit({COUNTS: rows(counts)})
        expected |= counts
    assert held(store) == sorted(expected.items())


NAMES = st.builds(
    str.__add__, st.sampled_from(["", "é", "one long prefix"]), st.text("ab", max_size=3)
)


@given(st.lists(st.dictionaries(NAMES, st.integers(0, 9)), max_size=5), st.lists(NAMES, max_size=3))
def test_a_look_up_finds_what_a_whole_reading_does(tmp_path_factory, commits, names):
    store = open_store(tmp_path_factory.mktemp("store"), create=True)
    for counts in commits:
        store.commit({COUNTS: rows(counts)})
    expected = [row for row in store.read(COUNTS).to_pylist() if row["name"] in names]
    assert store.read(COUNTS, among=("name", names)).to_pylist() == expected


def test_writers_at_the_same_time_lose_no_row(store):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: store.commit({COUNTS: rows({f"{n:02}": n})}), range(16)))
    assert held(store) == [(f"{n:02}", n) for n in range(16)]


def test_many_commits_leave_few_files(tmp_path):
    store = open_store(tmp_path, create=True)
    for number in range(100):
        store.commit({COUNTS: rows({str(number): number})})
    assert len(held(store)) == 100
    assert len(list(tmp_path.rglob("*.parquet"))) <= 7


def test_a_table_without_a_key_is_replaced_whole(store):
    store.commit({WHOLE: rows({"a": 1, "b": 2})})
    store.commit({WHOLE: rows({"c": 3})})
    assert held(store, WHOLE) == [("c", 3)]
    assert len(store.files.names("record/whole")) == 1


def test_a_commit_on_an_outdated_reading_is_refused(store):
    seen = store.snapshot().manifest
    store.commit({COUNTS: rows({"a": 1})})
    with pytest.raises(IncompleteError, match="counts"):
        store.commit({WHOLE: rows({"b": 2})}, unchanged={COUNTS: seen})
    assert held(store, WHOLE) == []


def test_a_half_written_file_is_not_read(tmp_path):
    store = open_store(tmp_path, create=True)
    store.commit({COUNTS: rows({"a": 1})})
    (tmp_path / "record/counts/000000000003-left.parquet").write_bytes(b"PAR1")
    assert held(store) == [("a", 1)]


def test_a_newer_format_is_refused(tmp_path):
    open_store(tmp_path, create=True)
    (tmp_path / MANIFESTS / "000000000002.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer"):
        open_store(tmp_path)


def test_old_manifests_are_pruned_and_a_slow_writer_does_not_mistake_their_numbers_for_free(store):
    slow = store.snapshot().manifest
    for name in "abc":
        store.commit({COUNTS: rows({name: 1})})
    assert store.manifest_numbers() == [4]
    with pytest.raises(FileExistsError):
        store.commit_onto(slow, {COUNTS: rows({"late": 1})})
    delete_leftover_files(store)
    assert (store.manifest_numbers(), len(held(store))) == ([4], 3)
