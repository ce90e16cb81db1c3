"""Writes and reads the record's Parquet files, which are called parts.

Each block of a file has a checksum, so a reader can fetch only what it needs and still verify it.
"""

import errno
import io
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bitesurv.errors import DamagedError
from bitesurv.filesystems.files import Files
from bitesurv.store.record.manifest import Part

BLOCK_BYTES = 1 << 16
ROWS_PER_GROUP = 32_768
_BLOCKS_PER_REQUEST = 256
_CHECKSUM_DIGITS = 8
_PREFIX_BYTES = 10  # few digests in hexadecimal share this many of their first digits

WantedValues = tuple[str, pa.Array]
"""A column, and the values of it that are wanted."""


def damaged(files: Files, path: str, fault: str) -> DamagedError:
    """Returns the error for a missing or damaged file of the record, which says how to repair
    it."""
    return DamagedError(
        f"{files.url(path)} {fault}. Copy that file from a backup, or restore the whole store."
    )


def write_part(files: Files, path: str, rows: pa.Table) -> Part:
    """Writes rows to a Parquet file, and returns the file's entry for the manifest."""
    buffer = io.BytesIO()
    pq.write_table(rows, buffer, compression="zstd", row_group_size=ROWS_PER_GROUP)
    content = buffer.getvalue()
    files.write(path, content)
    return Part(path=path, rows=len(rows), size=len(content), checksums=checksums(content))


def checksums(content: bytes) -> str:
    """Returns the CRC-32 of each block of the content, in hexadecimal, as one string."""
    blocks = (memoryview(content)[i : i + BLOCK_BYTES] for i in range(0, len(content), BLOCK_BYTES))
    return "".join(f"{zlib.crc32(block):0{_CHECKSUM_DIGITS}x}" for block in blocks)


def read_whole(files: Files, part: Part) -> bytes:
    """Returns all bytes of a part, or raises `DamagedError` if they fail its checksums.

    Unlike a read of some blocks, this also notices bytes that were added at the end.
    """
    content = _read(files, part, 0, None)
    if part.checksums and (len(content), checksums(content)) != (part.size, part.checksums):
        raise damaged(files, part.path, "is not as it was written")
    return content


def copy_part(files: Files, part: Part, folder: Path) -> Path:
    """Makes a verified copy of a part in a folder, and returns its path.

    DuckDB scans the copy, because a later commit may delete the part itself.
    """
    path = folder / Path(part.path).name
    with path.open("wb") as copy:
        for first in range(0, -(-part.size // BLOCK_BYTES), _BLOCKS_PER_REQUEST):
            copy.write(_read_blocks(files, part, first, first + _BLOCKS_PER_REQUEST))
    return path


def read_part(
    files: Files, part: Part, schema: pa.Schema, among: WantedValues | None = None
) -> pa.Table:
    """Returns a part's rows with the columns of `schema`. A column that the file lacks is null.

    With `among`, it returns only the rows that have one of those values, and skips the row groups
    that have none.
    """
    footer = _footer(files, part)
    groups: Sequence[int] = range(footer.num_row_groups)
    if among and among[0] not in footer.schema.names:
        return schema.empty_table()
    if among and pa.types.is_string(among[1].type):
        wanted = _prefixes(among[1])
        prefixes = _prefixes_by_group(files, part, among[0])
        groups = [group for group in groups if pc.any(pc.is_in(prefixes[group], wanted)).as_py()]
    elif among:
        values = _read_groups(files, part, groups, [among[0]])[among[0]]
        found = pc.indices_nonzero(pc.is_in(values, among[1])).to_numpy()
        groups = np.unique(found // ROWS_PER_GROUP).tolist()
    if not groups:
        return schema.empty_table()
    rows = _read_groups(files, part, groups, schema.names)
    rows = pa.concat_tables([schema.empty_table(), rows], promote_options="permissive").cast(schema)
    return rows.filter(pc.is_in(rows[among[0]], among[1])) if among else rows


def _read_groups(files: Files, part: Part, groups: Sequence[int], names: Sequence[str]) -> pa.Table:
    """Returns the named columns of some row groups, and fetches only the blocks that hold them."""
    footer = _footer(files, part)
    spans = []
    for group in map(footer.row_group, groups):
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema.partition(".")[0] in names:
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                spans.append((start, start + chunk.total_compressed_size))
    file = pq.ParquetFile(_fetch_spans(files, part, spans), metadata=footer)
    return file.read_row_groups(groups, [name for name in names if name in file.schema_arrow.names])


@lru_cache(maxsize=1024)
def _footer(files: Files, part: Part) -> pq.FileMetaData:
    """Returns a part's Parquet metadata, which says where each row group's columns lie."""
    end = part.size - 8  # the footer's length and Parquet's mark follow it
    tail = _fetch_spans(files, part, [(end, part.size)])
    start = end - int.from_bytes(tail.read_at(4, end), "little")
    is_fetched = start // BLOCK_BYTES == end // BLOCK_BYTES
    return pq.read_metadata(tail if is_fetched else _fetch_spans(files, part, [(start, part.size)]))


@lru_cache(maxsize=256)
def _prefixes_by_group(files: Files, part: Part, column: str) -> list[pa.ChunkedArray]:
    """Returns the first bytes of a column's values, for each row group of a part.

    They are cached, since a night looks its photos up many times and most groups have none of them.
    """
    footer = _footer(files, part)
    groups = range(footer.num_row_groups)
    prefixes = _prefixes(_read_groups(files, part, groups, [column])[column])
    return [prefixes.slice(group * ROWS_PER_GROUP, ROWS_PER_GROUP) for group in groups]


def _prefixes(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Returns the first bytes of each value, which take less memory and seldom match by chance."""
    return pc.binary_slice(values.cast(pa.binary()), 0, _PREFIX_BYTES)


def _fetch_spans(files: Files, part: Part, spans: Iterable[tuple[int, int]]) -> pa.BufferReader:
    """Returns a reader of the file in which only the blocks that cover these spans are filled in.

    The rest is zeros, which take no memory.
    """
    content = np.zeros(part.size, np.uint8)
    blocks = {
        n for start, end in spans for n in range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES))
    }
    for _, adjacent in groupby(enumerate(sorted(blocks)), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in adjacent]
        piece = _read_blocks(files, part, numbers[0], numbers[-1] + 1)
        content[numbers[0] * BLOCK_BYTES :][: len(piece)] = np.frombuffer(piece, np.uint8)
    return pa.BufferReader(pa.py_buffer(content))


def _read_blocks(files: Files, part: Part, first: int, after: int) -> bytes:
    """Returns a part's blocks from `first` up to but not including `after`, verifying each."""
    start, end = first * BLOCK_BYTES, min(after * BLOCK_BYTES, part.size)
    piece = _read(files, part, start, end)
    expected = part.checksums[first * _CHECKSUM_DIGITS : after * _CHECKSUM_DIGITS]
    if len(piece) != end - start or checksums(piece) != expected:
        raise damaged(files, part.path, "is not as it was written")
    return piece


def _read(files: Files, part: Part, start: int, end: int | None) -> bytes:
    """Returns a range of a part's bytes. A missing or unreadable file raises `DamagedError`."""
    try:
        return files.read(part.path, start, end)
    except FileNotFoundError:
        raise damaged(files, part.path, "is missing") from None
    except OSError as error:
        if error.errno == errno.EIO and "://" not in files.url():  # a bad sector
            raise damaged(files, part.path, "can't be read") from None
        raise
