"""Writes an extract as a folder with a CSV file for each table, for people who use spreadsheets."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from bitesurv.extract.disclosure import DisclosedTables
from bitesurv.extract.geometry import GEOMETRY
from bitesurv.extract.output import MARK, require_folder, require_replaceable
from bitesurv.sql_graph.relations import PUBLISHED

# A CSV file has no place for a mark, so this file has the checksum of each that was written.
CHECKSUMS = f"{MARK}.json"
COLUMNS = "columns"
ROWS_OF_A_SHEET = 1_048_575  # Excel and LibreOffice open no more.

_FILE_NAMES = [f"{name}.csv" for name in (*PUBLISHED, COLUMNS)]


def check_output(out: Path) -> list[Path]:
    """Returns the files of an earlier extract in `out`.

    Raises `InputError` if `out` is a file, or if a table would replace a file that is not as an
    earlier extract wrote it.
    """
    require_folder(out)
    written = _earlier_checksums(out)
    require_replaceable([out / CHECKSUMS], lambda _: bool(written))
    paths = [out / name for name in _FILE_NAMES]
    return require_replaceable(paths, lambda path: written.get(path.name) == _sha256(path))


def write(tables: DisclosedTables, folder: Path) -> list[str]:
    """Writes each table, and one that explains their columns. Returns lines for the terminal."""
    folder.mkdir()
    lines, meanings = [f"Tables: {len(tables.comments)}, explained in {COLUMNS}.csv"], []
    for table, comments in tables.comments.items():
        shown = tables.database.sql(f"from shown_{table}")
        kinds = {
            x: kind.id for x, kind in zip(shown.columns, shown.types, strict=True) if x != GEOMETRY
        }
        cells = ", ".join(
            _cell(f'"{name}"', kind) + f' as "{name}"' for name, kind in kinds.items()
        )
        rows = _write_csv(
            tables.batches(f"select {cells} from shown_{table}", table), folder / f"{table}.csv"
        )
        meanings += [{"table": table, "column": x, "meaning": comments[x]} for x in kinds]
        if rows > ROWS_OF_A_SHEET:
            lines.append(f"{table}.csv has {rows:,} rows, which is more than a spreadsheet opens.")
    _write_csv(pa.Table.from_pylist(meanings).to_reader(), folder / f"{COLUMNS}.csv")
    checksums = {path.name: _sha256(path) for path in sorted(folder.iterdir())}
    (folder / CHECKSUMS).write_text(json.dumps({"detail": str(tables.detail), "sha256": checksums}))
    return lines


def _cell(column: str, kind: str) -> str:
    """Returns the SQL that makes a column of this type fit for a spreadsheet."""
    if kind == "varchar":
        # A leading apostrophe stops a spreadsheet from running the text as a formula.
        return rf"if(regexp_matches({column}, '^[-=+@\t\r]'), '''' || {column}, {column})"
    if kind.startswith("timestamp"):
        return f"{column}::timestamp_s"
    return f"to_json({column})::text" if kind in ("list", "struct") else column


def _write_csv(rows: pa.RecordBatchReader, path: Path) -> int:
    """Writes the rows, and returns how many there were."""
    count = 0
    with path.open("wb") as file:
        file.write("\ufeff".encode())  # Without this mark, Excel garbles accents.
        with pyarrow.csv.CSVWriter(file, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
                count += len(batch)
    return count


def _earlier_checksums(out: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((out / CHECKSUMS).read_bytes())["sha256"])
    return {}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
