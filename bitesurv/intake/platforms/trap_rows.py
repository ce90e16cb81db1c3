"""Tells the Darwin Core occurrences that a trap or a survey caught from citizens' reports."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from bitesurv.tabular.cells import Record
from bitesurv.tabular.numbers import parse_number
from bitesurv.taxonomy.words import key

TERMS = ("samplingProtocol", "eventID", "organismQuantity", "mediaType")

MANY = 5
"""People rarely report this many insects at once, and never none."""
SURVEY_SHARE = 0.2
"""A data set is a survey if this share of its rows are plainly catches."""

_METHOD = re.compile(
    r"trap|tramp|armadilh|piege|falle\b|\b(?:bg|bgs|cdc|evs|hlc|njlt)\b|sentinel|gravid|aspirat"
    r"|backpack|prokopack|landing|\bbait|spray|\bdip(?:s|per|ping)?\b|\bdrag|\bflag"
    r"|larval (?:survey|collection)"
)


@dataclass(frozen=True, slots=True)
class _Occurrence:
    """What one record shows about whether it is a catch, and its data set and sampling event."""

    dataset: tuple[str | None, ...]
    event: tuple[object, ...]
    names_a_trap: bool
    is_plainly_a_catch: bool

    @classmethod
    def of(cls, row: Record) -> Self:
        """Reads a record. It is plainly a catch if it names a trap, or counts none or many."""
        named = row["datasetKey"] or row["datasetID"] or row["datasetName"]
        dataset = named, row["institutionCode"], row["collectionCode"], row.keyword("basisOfRecord")
        visit = row["decimalLatitude"], row["decimalLongitude"], row["eventDate"]
        names_a_trap = bool(_METHOD.search(key(row["samplingProtocol"] or "")))
        count = parse_number(row["individualCount"] or row["organismQuantity"] or "", ".")
        is_counted = count is not None and (count == 0 or count >= MANY)
        return cls(
            dataset, (dataset, row["eventID"] or visit), names_a_trap, names_a_trap or is_counted
        )


def trap_rows(rows: Iterable[tuple[Record, bool]]) -> set[int]:
    """Returns the indexes of the rows that are catches. Each row comes with its `has_photo`.

    A trap's single mosquito looks like anyone's report, so the rest of its data set decides.
    """
    found = [(row.index, _Occurrence.of(row), has_photo) for row, has_photo in rows]
    sizes = Counter(each.dataset for _, each, _ in found)
    catches = Counter(each.dataset for _, each, _ in found if each.is_plainly_a_catch)
    surveys = {name for name, count in catches.items() if count >= SURVEY_SHARE * sizes[name]}
    trapped = {each.event for _, each, _ in found if each.names_a_trap}
    return {
        index
        for index, each, has_photo in found
        if each.event in trapped or (each.dataset in surveys and not has_photo)
    }
