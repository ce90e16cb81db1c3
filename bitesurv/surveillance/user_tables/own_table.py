"""Opens one of a programme's own tables as its settings say, and tells how it was read."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import document_at
from bitesurv.settings.night import IntakeSettings, TableFormat
from bitesurv.settings.tables import TableSource
from bitesurv.tabular import Column, Layout, Table, recognise_table
from bitesurv.tabular.cells import Cell, comparable, text_of

# Weather services write these where a value is missing.
_MISSING = re.compile(r"m|-99+(?:[.,][09]+)?|9999[.,]9")
_MOST_LISTED = 30
_MOST_NOTES = 10


@dataclass(frozen=True)
class OwnTable:
    """A table's cells, with the settings that it was read by."""

    setting: str
    """The table's key under [surveillance.tables]."""
    source: TableSource
    table: Table
    rows_in_file: int

    @classmethod
    def open(
        cls,
        setting: str,
        source: TableSource,
        intake: IntakeSettings,
        columns: Sequence[Column],
        marks: Sequence[str],
    ) -> Self:
        """Reads whichever of the columns the file has, and applies the table's options.

        `marks` are the columns that tell the header from a title, or from another sheet's header.
        """
        layouts = [
            Layout(
                setting,
                tuple(replace(column, required=column.name == mark) for column in columns),
                keeps_all=True,
            )
            for mark in (*marks, None)
        ]
        _refuse_unknown_columns(setting, source, [column.name for column in columns])
        format_ = source.model_dump(include=set(TableFormat.model_fields), exclude_defaults=True)
        settings = intake.model_copy(update=format_ | {"columns": intake.columns | source.columns})
        table = recognise_table(document_at(source.file), layouts, settings)
        opened = cls(setting, source, table, len(table))
        opened._apply_options()
        return opened

    def has(self, *columns: str) -> bool:
        return all(column in self.table.headers for column in columns)

    @property
    def unexplained(self) -> dict[int, str]:
        """The headers that are neither read nor named in the settings, by their positions."""
        named = {comparable(header) for header in (*self.source.ignore, *self.source.only)}
        return {at: text for at, text in self.table.unread.items() if comparable(text) not in named}

    def measures(
        self, column: str, low: float, high: float = math.inf, *, whole: bool = False
    ) -> list[float | None]:
        """Returns a column of measured numbers, in which a marker such as -999 is no value."""
        if self.has(column):
            cells = self.table.cells(column)
            self.table.fill(column, [None if _MISSING.fullmatch(_key(c)) else c for c in cells])
        return self.table.numbers(column, low, high, whole=whole)

    def refusal(self, cause: str, **options: Any) -> InputError:
        """Returns an error that ends with the line of settings that has these further options."""
        given = self.source.model_dump(mode="json", exclude_defaults=True)
        for name, value in options.items():
            given[name] = given.get(name, {}) | value if isinstance(value, dict) else value
        line = f"Under [surveillance.tables], write:\n  {self.setting} = {_inline_toml(given)}"
        return InputError(f"Can't use {self.table.name}: {cause}\n{line}")

    def raise_problems(self) -> None:
        """Raises an `InputError` that lists the faulty cells, if there are any."""
        try:
            self.table.raise_problems()
        except InputError as error:
            raise InputError(
                f"{error}\nIf the file is right, its options under [surveillance.tables] can say "
                "what a word means (`values`), or which rows to read (`only`)."
            ) from error

    def account(self, used_rows: Collection[int], covers: Sequence[str], total: str) -> str:
        """Returns the lines that say how the table was read. Refuses a table with no usable row."""
        table, fixed = self.table, self.source.fixed
        if not used_rows:
            empty = [h for name, h in table.headers.items() if not any(table.words(name))]
            raise InputError(
                f"{table.name} gives no usable row for the table of {self.setting}"
                + (f": nothing is under {_listed(empty)}." if empty and len(table) else ".")
                + f" To do without it, write `{self.setting} = false` under [surveillance.tables]."
            )
        columns = [
            name if header == name else f"{name} (from {header!r})"
            for name, header in table.headers.items()
            if name not in fixed
        ]
        columns += [f"{name} (always {value!r})" for name, value in fixed.items()]
        used = f"{len(set(used_rows)):,} of {self.rows_in_file:,} used"
        lines = [
            ("Columns", ", ".join(columns)),
            ("Not read", _listed(table.unread.values())),
            ("Rows", "; ".join([used, *covers])),
            ("Total", total),
            *(("Note", note) for note in table.notes[-_MOST_NOTES:]),
        ]
        body = [f"  {title:<12} {text}" for title, text in lines if text]
        return "\n".join([f"Table of {self.setting}: {table.name}, as {table.form}", *body])

    def _apply_options(self) -> None:
        table, source = self.table, self.source
        for header in source.columns.values():
            self._position_of(header)
        ignored = {comparable(header) for header in source.ignore}
        for column in [name for name, at in table.headers.items() if comparable(at) in ignored]:
            table.drop(column)
        for header, wanted in source.only.items():
            keys = set(map(_key, wanted if isinstance(wanted, tuple) else [wanted]))
            cells = table.all_cells[self._position_of(header)]
            table.take([index for index, cell in enumerate(cells) if _key(cell) in keys])
            if not len(table):
                raise InputError(f"{table.name} has no row with {wanted!r} under {header!r}.")
        for column, meanings in source.values.items():
            if self.has(column):
                by_key = {_key(word): meaning for word, meaning in meanings.items()}
                table.fill(column, [by_key.get(_key(c), c) for c in table.cells(column)])
        for column, value in source.fixed.items():
            if self.has(column):
                header = table.headers[column]
                cause = f"`{column}` has a fixed value, but the file has it too, as {header!r}."
                raise self.refusal(cause, ignore=[*source.ignore, header])
            table.fill(column, [value] * len(table))

    def _position_of(self, header: str) -> int:
        """Returns the position of a header that the settings name, or raises `InputError`."""
        headers = [text_of(cell) or "" for cell in self.table.all_headers]
        if comparable(header) not in (keys := list(map(comparable, headers))):
            raise InputError(
                f"The settings name the header {header!r}, which {self.table.name} lacks. "
                f"It has {_listed(headers)}."
            )
        return keys.index(comparable(header))

    @property
    def header_in_words(self) -> str:
        return _listed([text for cell in self.table.all_headers if (text := text_of(cell))])


def _refuse_unknown_columns(setting: str, source: TableSource, known: Sequence[str]) -> None:
    for name in (*source.columns, *source.fixed, *source.values):
        if name not in known:
            raise InputError(
                f"A table of {setting} has no column `{name}`. It may have {', '.join(known)}."
            )


def _key(cell: Cell) -> str:
    return (text_of(cell) or "").casefold()


def _listed(headers: Collection[str]) -> str:
    shown = [repr(header[:40]) for header in list(headers)[:_MOST_LISTED]]
    more = len(headers) - len(shown)
    return ", ".join(shown) + f" and {more:,} more" * bool(more)


def _inline_toml(value: object) -> str:
    """Returns a value as TOML on one line, which a user can paste over a table's path."""
    if not isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False)
    keys = [key if re.fullmatch(r"\w+", key, re.ASCII) else _inline_toml(key) for key in value]
    pairs = map("{} = {}".format, keys, map(_inline_toml, value.values()))
    return f"{{ {', '.join(pairs)} }}"
