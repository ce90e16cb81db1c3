"""What every file format is reduced to: numbered rows of cells."""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from bitesurv.errors import InputError
from bitesurv.settings.intake import IntakeSettings

Cell = Any
"""Text, or the number, date, list or object that a typed format holds."""

Rows = Generator[tuple[int, Sequence[Cell]], None, None]


@dataclass(frozen=True)
class Wanted:
    """What a reader may make use of, once the header is known."""

    positions: Collection[int] | None = None
    """Other columns may be left empty. None stands for all."""
    quoted_tabs: bool = True


@dataclass(frozen=True)
class Grid:
    """One way to see a file: with one separator, or one of its sheets."""

    form: str
    """In words, for the user."""
    rows: Callable[[Wanted], Rows]
    separator: str | None = None
    sheet: str | None = None
    typed_by_hand: bool = True
    """It may have a title above the header, a row of units below it, or a row of totals."""


def row_too_long(name: str, row: int, settings: IntakeSettings) -> InputError:
    return InputError(
        f"{name}, row {row}: longer than {settings.max_row_length:,} characters. "
        "If that is right, raise `max_row_length` under [intake]."
    )
