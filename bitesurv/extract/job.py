"""Runs `bitesurv extract`: checks the destination, writes the extract beside it, and then renames
the extract into place."""

from pathlib import Path

import duckdb

from bitesurv.errors import InputError
from bitesurv.extract import darwin_core, geopackage, parquet, spreadsheets
from bitesurv.extract.disclosure import DisclosedTables, open_disclosed
from bitesurv.extract.options import Dataset, Detail, ExtractFormat
from bitesurv.extract.output import move_into_place, staging_folder
from bitesurv.store.opening import read_store, refuse_own_folders

# DuckDB may use this much memory, and spills the rest to disk beside the output.
_MEMORY_LIMIT = "800MB"
# Each thread needs buffers of its own, which can't be spilled.
_MAX_THREADS = 4


def write_extract(
    location: str, form: ExtractFormat, destination: str, detail: Detail, dataset: Dataset
) -> list[str]:
    """Writes an extract of the store at `location`, and returns lines for the terminal. It reads
    the tables of a single night, so it needs no lock."""
    if "://" in destination or not destination:
        raise InputError(f"--out is a path on this machine, not {destination!r}.")
    store, out = read_store(location), Path(destination).resolve()
    refuse_own_folders(location, [destination], None)
    check_output = {
        ExtractFormat.PARQUET: parquet.check_output,
        ExtractFormat.CSV: spreadsheets.check_output,
        ExtractFormat.GPKG: geopackage.check_output,
        ExtractFormat.DWCA: darwin_core.check_output,
    }[form]
    check_output(out)
    with open_disclosed(store, detail) as tables, staging_folder(out) as folder:
        staged = folder / f"extract.{form}"
        try:
            lines = _write_staged(tables, form, staged, dataset)
        except duckdb.IOException as error:
            # An error that names the staging folder is the fault of the output's disk, not of a
            # query.
            if str(folder) in str(error):
                raise OSError(str(error)) from error
            raise
        # Writing takes a while, so something else may have been put at `out` meanwhile.
        earlier = check_output(out) or []
        move_into_place(staged, out, earlier, private=not detail.grid)
    return [*lines, str(detail), f"Extract: {out}"]


def _write_staged(
    tables: DisclosedTables, form: ExtractFormat, staged: Path, dataset: Dataset
) -> list[str]:
    """Writes the extract to its temporary path, with DuckDB's memory and threads limited. Returns
    lines for the terminal."""
    database = tables.database
    database.execute("set temp_directory = ?", [str(staged.with_name("spill"))])
    database.execute(f"set memory_limit = '{_MEMORY_LIMIT}'; set timezone = 'UTC'")
    database.execute(f"set threads = least(current_setting('threads'), {_MAX_THREADS})")
    if form is ExtractFormat.DWCA:
        return darwin_core.write(tables, staged, dataset)
    writers = {ExtractFormat.PARQUET: parquet.write, ExtractFormat.CSV: spreadsheets.write}
    lines = writers.get(form, geopackage.write)(tables, staged)
    if small := tables.count("small_regions semi join encounters using (region)"):
        lines.append(f"Regions too small to show their counts: {small:,}")
    return lines
