"""The `bitesurv sql` command queries the published tables.

This module also prints rows as a table, CSV or JSON for the other commands.
"""

import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bitesurv.cli.common import StoreOption, stderr, stdout

Row = Sequence[object]

MOST_TABLE_ROWS = 1_000
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


class PrintFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def print_rows(columns: Sequence[str], rows: Iterable[Row], form: PrintFormat) -> None:
    """Prints rows on standard output as a table, as CSV or as JSON."""
    printers = {
        PrintFormat.TABLE: _print_table,
        PrintFormat.CSV: _print_csv,
        PrintFormat.JSON: _print_json_rows,
    }
    printers[form](columns, rows)


def print_json(value: object) -> None:
    """Prints a value as indented JSON, which may hold dates, decimals and bytes."""
    sys.stdout.write(json.dumps(_for_json(value), indent=2, ensure_ascii=False) + "\n")


def _print_table(columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Prints the first `MOST_TABLE_ROWS` rows as an aligned table, and says if there are more."""
    first_rows = list(islice(rows, MOST_TABLE_ROWS + 1))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = any(isinstance(row[index], int | float | Decimal) for row in first_rows)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in first_rows[:MOST_TABLE_ROWS]:
        table.add_row(*map(_table_cell, row))
    Console(width=None if stdout.is_terminal else 10_000).print(table)
    if len(first_rows) > MOST_TABLE_ROWS:
        stderr.print(f"These are the first {MOST_TABLE_ROWS:,} rows. `--format csv` gives all.")


def _table_cell(value: object) -> Text:
    """Returns a value as a table shows it, with floats rounded and control characters escaped."""
    if value is None:
        return Text("NULL", style="dim")
    text = str(round(value, 6) or value) if isinstance(value, float) else str(value)
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text))


def _print_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_for_spreadsheet, columns))
    writer.writerows(map(_for_spreadsheet, row) for row in rows)


def _for_spreadsheet(value: object) -> object:
    """Returns a value for a CSV cell. Text that a spreadsheet would run as a formula gets a `'`."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_STARTS_A_FORMULA) else value
    if isinstance(value, list | dict):
        return json.dumps(_for_json(value), ensure_ascii=False)
    return value.hex() if isinstance(value, bytes) else value


def _print_json_rows(columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Prints rows as a JSON list of objects. A repeated column name gets its position added."""
    names = [f"{name}_{i}" if name in columns[:i] else name for i, name in enumerate(columns)]
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        record = _for_json(dict(zip(names, row, strict=True)))
        sys.stdout.write(("," if index else "") + "\n" + json.dumps(record, ensure_ascii=False))
    sys.stdout.write("\n]\n")


def _for_json(value: object) -> object:
    """Converts a value to types that JSON can hold. NaN and infinity become null."""
    match value:
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case None | int() | str():
            return value
        case list() | tuple():
            return [_for_json(item) for item in value]
        case dict():
            return {str(key): _for_json(item) for key, item in value.items()}
        case date() | time():
            return value.isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)


FormatOption = Annotated[PrintFormat, typer.Option("--format", help="How to print the rows.")]


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="In DuckDB's SQL.")],
    store: StoreOption,
    form: FormatOption = PrintFormat.TABLE,
) -> None:
    """Query the tables. The query `show tables` lists them.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe. JSON is exact.

    Example: bitesurv sql --store store "from risk limit 5"
    """
    from bitesurv.errors import InputError
    from bitesurv.store.opening import require_store
    from bitesurv.store.published import published_tables

    with published_tables(require_store(store)) as database:
        if not database.extract_statements(query):
            raise InputError("The query is empty.")
        result = database.execute(query)
        columns = [column[0] for column in result.description or ()]
        batches = iter(lambda: result.fetchmany(10_000), [])
        print_rows(columns, (row for batch in batches for row in batch), form)
