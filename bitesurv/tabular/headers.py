"""Finding the header, and our columns in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bitesurv.errors import InputError
from bitesurv.tabular.cells import Cell, plain


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    """Other common headers. Case, spaces, accents and punctuation never matter."""
    required: bool = True


@dataclass(frozen=True)
class Layout:
    """One kind of table. A file is of this kind if it has the required columns."""

    name: str
    columns: tuple[Column, ...]
    telltale: str | None = None
    """A column that only this export has. A file without it is not of this kind."""
    exclusive: bool = True
    """A file with the telltale is never read as another kind."""
    quoted_tabs: bool = True
    """False where the publisher's tab-separated files use a quotation mark as plain text."""
    signature: tuple[str, ...] = ()
    """The exact headers of an export whose other headers are its user's. All columns are kept."""

    @cached_property
    def _known_headers(self) -> set[str]:
        return {plain(name) for column in self.columns for name in (column.name, *column.aliases)}

    def columns_in(self, row: Sequence[Cell], renamed: Mapping[str, str]) -> dict[str, list[int]]:
        """As `candidates`, but quick for the many rows that are no header at all."""
        texts = {plain(cell) for cell in row if isinstance(cell, str)}
        is_no_header = not texts & self._known_headers and texts.isdisjoint(
            map(plain, renamed.values())
        )
        return {} if is_no_header else candidates(row, self.columns, renamed)

    def may_be(self, header: Sequence[Cell], found: Mapping[str, list[int]]) -> bool:
        if self.signature:
            return {str(cell).strip().lower() for cell in header}.issuperset(
                map(str.lower, self.signature)
            )
        return self.telltale is None or self.telltale in found


def candidates(
    header: Sequence[Cell], columns: Sequence[Column], renamed: Mapping[str, str]
) -> dict[str, list[int]]:
    """Where each column may be. The user's own name for it wins, then ours, then the aliases."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        if isinstance(cell, str) and plain(cell):
            positions.setdefault(plain(cell), []).append(position)
    own = {c.name: plain(renamed[c.name]) for c in columns if c.name in renamed}
    taken = {name: positions[key] for name, key in own.items() if key in positions}
    spoken_for = {own[name] for name in taken}
    for column in columns:
        for names in ((column.name,), column.aliases):
            keys = dict.fromkeys(plain(name) for name in names if plain(name) not in spoken_for)
            if found := [position for key in keys for position in positions.get(key, ())]:
                taken.setdefault(column.name, found)
                spoken_for.update(keys)
                break
    return taken


def only_positions(
    table: str, header: Sequence[Cell], found: Mapping[str, list[int]]
) -> dict[str, int]:
    for name, positions in found.items():
        if len(positions) > 1:
            headers = " and ".join(f"{header[p]!r} (column {p + 1})" for p in positions[:3])
            raise InputError(
                f"{table}: {headers} could each be `{name}`. Rename or remove one, "
                f'or choose under [intake.columns], as {name} = "{header[positions[0]]}".'
            )
    return {name: positions[0] for name, positions in found.items()}


def missing_columns(table: str, names: Sequence[str], header: Sequence[Cell]) -> InputError:
    present = ", ".join(repr(str(cell)[:40]) for cell in header[:30] if cell not in (None, ""))
    return InputError(
        f"{table} has no column {' or '.join(f'`{name}`' for name in names)}. "
        f"Its header has {present}. If yours has another name, give it under "
        f'[intake.columns], as {names[0]} = "your header".'
    )
