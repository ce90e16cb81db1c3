"""Refuses a table that lacks a column, or that holds one under a header that we don't know.

A reader that passed over such a column would turn "absent" into established, or a positive pool
into an untested one. It never picks the column itself: it names it, and the user confirms.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.tabular.cells import comparable, words_of
from bitesurv.tabular.dates import parse_when

_SAMPLE = 200


@dataclass(frozen=True)
class Clue:
    """What gives away one of our columns, when it lies under another header."""

    column: str
    header: str = ""
    """A pattern that such a header has, without its case, spaces and punctuation."""
    holds: Callable[[str], object] = lambda text: False
    """Says whether a cell's text is typical of the column."""
    required: bool = True
    example: str | float | None = None
    """A value to show in the advice, if the column may be the same in every row."""


def among(words: Collection[str]) -> Callable[[str], bool]:
    """Returns a test of whether a cell is one of these words. A number is never a clue."""
    known = {comparable(word) for word in words if not word.isdecimal()}
    return lambda text: comparable(text) in known


def is_date(text: str) -> bool:
    """Says whether a text names a day, a week or a month."""
    return not re.fullmatch(r"[-+\d]\d*[.,]?\d*", text) and any(
        parse_when(text, day_first) for day_first in (True, False)
    )


def check_columns(own: OwnTable, clues: Sequence[Clue]) -> None:
    """Raises one `InputError` for all the columns that are needed and absent, or look unread."""
    unread = _unread_values(own)
    causes, columns, fixed = [], dict[str, str](), dict[str, object]()
    for clue in clues:
        if own.has(clue.column):
            continue
        suspects = [h for h in _suspects(unread, clue) if h not in columns.values()]
        if suspects:
            named = " or ".join(map(repr, suspects[:5]))
            causes.append(f"It needs a column `{clue.column}`, and {named} looks like one.")
            columns[clue.column] = suspects[0]
        elif clue.required and clue.example is None:
            causes.append(f"It needs a column `{clue.column}`.")
            columns[clue.column] = "YOUR HEADER"
        elif clue.required:
            causes.append(f"It needs a column `{clue.column}`, or one value for all its rows.")
            fixed[clue.column] = clue.example
    if causes:
        causes += [
            f"Its header has {own.header_in_words}.",
            "`columns` names your header for a column, `fixed` gives every row one value, and "
            '`ignore = ["header"]` passes over one. Check each value in the line below.',
        ]
        options = {name: each for name, each in (("columns", columns), ("fixed", fixed)) if each}
        raise own.refusal("\n  ".join(["check its columns.", *causes]), **options)


def _suspects(unread: Sequence[tuple[str, list[str]]], clue: Clue) -> list[str]:
    """Returns the unread headers that fit a clue. Those whose cells fit it come first."""
    fits = {}
    for header, texts in unread:
        if texts:
            by_cells = 2 * sum(bool(clue.holds(text)) for text in texts) >= len(texts)
            by_header = bool(clue.header and re.search(clue.header, comparable(header)))
            fits[header] = 2 * by_cells + by_header
    return sorted(filter(fits.get, fits), key=fits.__getitem__, reverse=True)


def check_one_kind(own: OwnTable, wanted: Collection[str], others: Collection[str]) -> None:
    """Refuses a table in which an unread column marks rows that must not count, such as birds."""
    is_wanted, is_other = among(wanted), among(others)
    for header, texts in _unread_values(own):
        if found := list(filter(is_other, texts)):
            kept = list(filter(is_wanted, texts))
            cause = f"{header!r} shows that some rows are of {found[0]!r}, and those don't count."
            raise own.refusal(cause, only={header: kept or next(iter(wanted))})


def _unread_values(own: OwnTable) -> list[tuple[str, list[str]]]:
    """Returns each unexplained header, with a sample of the different values under it."""
    found = []
    for position, header in own.unexplained.items():
        texts = list(dict.fromkeys(map(str, own.table.all_cells[position])))
        found.append((header, list(filter(None, words_of(texts[:_SAMPLE])))))
    return found
