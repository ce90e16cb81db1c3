"""Finds the columns that bitesurv needs in a table's header, under their various names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bitesurv.errors import InputError
from bitesurv.tabular.cells import Cell, comparable

Renamed = Mapping[str, str | Sequence[str]]
"""The user's header, or several, for each of some of our columns."""


@dataclass(frozen=True)
class Column:
    """A column that a reader looks for in a table."""

    name: str
    aliases: tuple[str, ...] = ()
    """Other common headers for the column. Case, spaces, accents and punctuation never matter."""
    required: bool = True
    fallbacks: tuple[str, ...] = ()
    """Headers to use if the table has none of the others. The first that it has wins."""


@dataclass(frozen=True)
class Layout:
    """One kind of table. A file is of this kind if it has the required columns."""

    name: str
    columns: tuple[Column, ...]
    telltale: str | None = None
    """A column that only this export has. A file without it is not of this kind."""
    telltale_values: tuple[str, ...] = ()
    """If given, the `telltale` column counts only if it holds one of these."""
    advice: str = ""
    """What to tell a user whose file comes closest to this kind, but lacks some of its columns."""
    exclusive: bool = True
    """If true, a file that has the `telltale` column is never read as another kind."""
    quoted_tabs: bool = True
    """This is false where the publisher's TSV files use a quotation mark as plain text."""
    signature: tuple[str, ...] = ()
    """The exact headers that identify an export whose other headers are chosen by its user."""
    keeps_all: bool = False
    """Whether the cells of all the file's columns are kept, and not only those of `columns`."""

    @cached_property
    def _known_headers(self) -> set[str]:
        return {
            comparable(name)
            for column in self.columns
            for name in (column.name, *column.aliases, *column.fallbacks)
        }

    def columns_in(self, row: Sequence[Cell], renamed: Renamed) -> dict[str, list[int]]:
        """Returns where this layout's columns would be if the row were the header.

        The result is that of `candidate_positions`, but comes quickly for the many rows that are no
        header at all.
        """
        texts = {comparable(cell) for cell in row if isinstance(cell, str)}
        is_no_header = not texts & self._known_headers and texts.isdisjoint(users_headers(renamed))
        return {} if is_no_header else candidate_positions(row, self.columns, renamed)

    def is_possible_for(self, header: Sequence[Cell], found: Mapping[str, list[int]]) -> bool:
        """Says whether a header has the `signature` or `telltale` that this layout asks for."""
        if self.signature:
            return {str(cell).strip().lower() for cell in header}.issuperset(
                map(str.lower, self.signature)
            )
        return self.telltale is None or self.telltale in found


def users_headers(renamed: Renamed, *columns: str) -> list[str]:
    """Returns the headers that the user gave for these columns, or for all, in comparable form."""
    given = (renamed.get(column, ()) for column in columns or renamed)
    return [comparable(x) for each in given for x in ([each] if isinstance(each, str) else each)]


def candidate_positions(
    header: Sequence[Cell], columns: Sequence[Column], renamed: Renamed
) -> dict[str, list[int]]:
    """Returns the positions in the header at which each column may be.

    The first name that the user gave a column in `renamed` wins, then our own name for it, then
    its aliases, and then its fallbacks.
    """
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        if isinstance(cell, str) and comparable(cell):
            positions.setdefault(comparable(cell), []).append(position)
    user_names = {
        column.name: present[0]
        for column in columns
        if (present := [key for key in users_headers(renamed, column.name) if key in positions])
    }
    taken = {name: positions[key] for name, key in user_names.items()}
    used_headers = set(user_names.values())
    for column in columns:
        for names in ((column.name,), column.aliases, *zip(column.fallbacks)):
            keys = dict.fromkeys(
                comparable(name) for name in names if comparable(name) not in used_headers
            )
            if found := [position for key in keys for position in positions.get(key, ())]:
                taken.setdefault(column.name, found)
                used_headers.update(keys)
                break
    return taken


def unique_positions(
    table: str, header: Sequence[Cell], found: Mapping[str, list[int]]
) -> dict[str, int]:
    """Returns each column's one position. Raises `InputError` if several headers match a column."""
    for name, positions in found.items():
        if len(positions) > 1:
            headers = " and ".join(f"{header[p]!r} (column {p + 1})" for p in positions[:3])
            raise InputError(
                f"{table}: {headers} could each be `{name}`. Rename or remove one, "
                f'or choose under [intake.columns], as {name} = "{header[positions[0]]}".'
            )
    return {name: positions[0] for name, positions in found.items()}


def missing_columns(
    table: str, names: Sequence[str], header: Sequence[Cell], advice: str = ""
) -> InputError:
    """Returns the error for a table that lacks columns, which lists the headers that it has."""
    present = ", ".join(repr(str(cell)[:40]) for cell in header[:30] if cell not in (None, ""))
    return InputError(
        f"{table} has no column {' or '.join(f'`{name}`' for name in names)}. "
        f"Its header has {present}. If yours has another name, give it under "
        f'[intake.columns], as {names[0]} = "your header". {advice}'.strip()
    )
