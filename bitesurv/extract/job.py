"""One extract, from the checks on where it goes to the rename that puts it there."""

from pathlib import Path

import duckdb

from bitesurv.errors import InputError
from bitesurv.extract import darwin_core, geopackage, parquet
from bitesurv.extract.disclosure import Disclosed, disclosed
from bitesurv.extract.options import Dataset, Detail, ExtractFormat
from bitesurv.extract.output import move_into_place, staging_folder
from bitesurv.store.opening import read_store, refuse_own_folders

_MEMORY = "800MB"  # for DuckDB, which spills the rest beside the output
_THREADS = 4  # each needs buffers of its own, which can't spill


def write_extract(
    location: str, form: ExtractFormat, destination: str, detail: Detail, dataset: Dataset
) -> list[str]:
    """Returns lines for the terminal. It reads the tables of one night, and needs no lock."""
    if "://" in destination or not destination:
        raise InputError(f"--out is a path on this machine, not {destination!r}.")
    store, out = read_store(location), Path(destination).resolve()
    refuse_own_folders(location, [destination], None)
    check_output = {
        ExtractFormat.PARQUET: parquet.check_output,
        ExtractFormat.GPKG: geopackage.check_output,
        ExtractFormat.DWCA: darwin_core.check_output,
    }[form]
    check_output(out)
    with disclosed(store, detail) as tables, staging_folder(out) as folder:
        staged = folder / f"extract.{form}"
        try:
            lines = _write(tables, form, staged, dataset)
        except duckdb.IOException as error:
            if str(folder) in str(error):  # the fault of the output's disk, and not of a query
                raise OSError(str(error)) from error
            raise
        check_output(out)  # writing takes a while
        move_into_place(staged, out, private=not detail.grid)
    return [*lines, str(detail), f"Extract: {out}"]


def _write(tables: Disclosed, form: ExtractFormat, staged: Path, dataset: Dataset) -> list[str]:
    database = tables.database
    database.execute("set temp_directory = ?", [str(staged.with_name("spill"))])
    database.execute(f"set memory_limit = '{_MEMORY}'; set timezone = 'UTC'")
    database.execute(f"set threads = least(current_setting('threads'), {_THREADS})")
    if form is ExtractFormat.DWCA:
        return darwin_core.write(tables, staged, dataset)
    write = parquet.write if form is ExtractFormat.PARQUET else geopackage.write
    lines = write(tables, staged)
    if small := tables.count("small_regions semi join encounters using (region)"):
        lines.append(f"Regions too small to show their counts: {small:,}")
    return lines
