"""Measures a Parquet file's rows in a process of its own, whose memory is capped.

Parquet's encodings let a few bytes stand for gigabytes, even within one row. The footer does not
show that, and Arrow has no limit on what it allocates, so only decoding under a cap can tell.
The process runs this file as a script. It imports nothing of bitesurv, so that it starts quickly.
"""

import json
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress
from typing import IO, Any, NamedTuple

_LIBRARIES_BYTES = 250_000_000
_VALUE_BYTES = 8  # even an empty cell takes a pointer
_CONTAINER_BYTES = 64  # about what Python needs for a list or a dict
_UNREADABLE_STATUS = 3


class BatchSize(NamedTuple):
    """The size of one batch of rows, and of its longest row, roughly in characters."""

    rows: int
    total: int
    longest: int
    longest_index: int


class ParquetSelection(NamedTuple):
    """The part of a file to read. Measuring and reading share it, so both decode the same data."""

    positions: list[int] | None
    """The columns to read. None stands for all."""
    batch_rows: int
    first_batch_only: bool

    def batches(self, file: IO[bytes]) -> Generator[Any, None, None]:
        """Yields the selected part of a Parquet file as Arrow batches."""
        import pyarrow.parquet as pq

        # Reading ahead and decoding in threads would each take memory that no row needs.
        parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        names = parquet.schema_arrow.names
        columns = self.positions and sorted({names[position] for position in self.positions})
        for batch in parquet.iter_batches(self.batch_rows, columns=columns, use_threads=False):
            yield batch
            if self.first_batch_only:
                return


def batch_sizes(
    file: IO[bytes], selection: ParquetSelection, memory_bytes: int
) -> Generator[BatchSize, None, None]:
    """Yields each batch's size. The file must be on a disk, and its position is lost.

    Raises `MemoryError` if decoding needs over `memory_bytes`, and `ValueError` for a broken file.
    """
    # Other allocators and OpenBLAS's threads reserve memory that would count against the cap.
    low_memory_env = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-P", __file__, str(memory_bytes), json.dumps(selection)],
        stdin=file,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | low_memory_env,
        text=True,
        errors="replace",
    ) as process:
        assert process.stdout
        last_message = ""
        try:
            for line in process.stdout:
                if line.startswith("size "):
                    yield BatchSize(*map(int, line.split()[1:]))
                else:
                    last_message = line.strip() or last_message
            status = process.wait()
        finally:
            process.kill()
    if status == _UNREADABLE_STATUS:
        raise ValueError(last_message)
    if status:  # where Arrow doesn't expect an allocation to fail, it aborts
        raise MemoryError(last_message)


def _cell_sizes(cells: Any) -> Any:
    """Returns a NumPy array with the size of each cell of an Arrow array."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    def integers(array: Any) -> Any:
        """Returns an Arrow array of integers as a NumPy array, with 0 for null."""
        # Arrow's own conversions import pandas, which takes longer than all the measuring.
        array = array.cast(pa.int64())
        values = np.frombuffer(array.buffers()[1] or b"", np.int64, len(array), 8 * array.offset)
        if not array.null_count:
            return values
        return values * np.from_dlpack(array.is_valid().cast(pa.int8()))

    kind = cells.type
    if not len(cells):
        return np.zeros(0, np.int64)
    if isinstance(kind, pa.BaseExtensionType):
        return _cell_sizes(cells.storage)
    if pa.types.is_dictionary(kind):
        return np.append(_cell_sizes(cells.dictionary), _VALUE_BYTES)[integers(cells.indices)]
    if pa.types.is_struct(kind):
        return sum(map(_cell_sizes, cells.flatten()), np.full(len(cells), _CONTAINER_BYTES))
    if pa.types.is_map(kind):
        return _cell_sizes(cells.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_nested(kind):
        ends = integers(pc.list_value_length(cells)).cumsum()
        running = np.append(0, _cell_sizes(cells.flatten()).cumsum())
        return np.diff(running[ends], prepend=0) + _CONTAINER_BYTES
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        lengths = pc.utf8_length(cells.cast(pa.large_string()))
    elif kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        lengths = pc.binary_length(cells.cast(pa.large_binary()))
    else:
        return np.full(
            len(cells), max(_VALUE_BYTES, 0 if kind == pa.null() else kind.bit_width // 8)
        )
    return np.maximum(integers(lengths), _VALUE_BYTES)


def _print_sizes(memory_bytes: int, selection: ParquetSelection) -> None:
    """Runs in the child process: caps its memory, and prints the size of each batch of stdin."""
    # The system may have no way to cap memory, or may have set a lower cap already.
    with suppress(ImportError, ValueError, OverflowError):
        import resource

        cap = _LIBRARIES_BYTES + memory_bytes
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    try:
        for batch in selection.batches(sys.stdin.buffer):
            if batch.num_rows and batch.num_columns:
                sizes: Any = sum(map(_cell_sizes, batch.columns))
                print("size", len(sizes), sizes.sum(), sizes.max(), sizes.argmax(), flush=True)
    except Exception as error:
        # Arrow's Parquet reader passes some failed allocations on as other errors.
        if isinstance(error, MemoryError) or "alloc" in str(error):
            raise
        print(*str(error).split())
        sys.exit(_UNREADABLE_STATUS)


if __name__ == "__main__":
    _print_sizes(int(sys.argv[1]), ParquetSelection(*json.loads(sys.argv[2])))
