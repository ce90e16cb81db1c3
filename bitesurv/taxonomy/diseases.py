"""Holds the table of diseases, which says how much each taxon counts as a disease's vector.

Its rows name taxa of any rank, and the most specific row wins.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bitesurv.taxonomy.taxa import Taxonomy
from bitesurv.taxonomy.words import key

LIMITS = ("min_c", "best_c", "max_c")

Row = Mapping[str, Any]
"""A row has `disease`, `taxon`, `weight`, the `LIMITS`, and perhaps `words` and `synonyms`."""


@cache
def bundled_rows() -> list[Row]:
    """Returns the rows of the table of diseases that ships with bitesurv."""
    with Path(__file__).with_name("diseases.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    numbers = ("weight", *LIMITS)
    return [
        row | {name: float(row[name]) if row[name] else None for name in numbers} for row in rows
    ]


@dataclass(frozen=True)
class Weight:
    """What a report of one taxon counts toward one disease."""

    named: float
    """The weight of a report that names a species."""
    bare: float
    """The weight of a report that names only this taxon, when nothing more is known."""
    is_mixed: bool
    """The taxon holds vectors and others, so its weight depends on the species of the area."""
    is_too_broad: bool
    """The taxon is mixed and above a genus, so it counts only where species have been named."""


class Diseases:
    """The diseases that are scored, with their vectors."""

    def __init__(self, rows: Iterable[Row], taxonomy: Taxonomy) -> None:
        """Keeps the rows whose taxon is known. If no rows are given, the bundled ones are used."""
        self.taxonomy = taxonomy
        self.rows = [row for row in [*rows] or bundled_rows() if row["taxon"] in taxonomy.taxa]
        self.names = tuple(dict.fromkeys(row["disease"] for row in self.rows))
        self._by_taxon = {(row["disease"], row["taxon"]): row for row in self.rows}
        self._vectors = {
            name: [r["taxon"] for r in self.rows if r["disease"] == name and r["weight"] > 0]
            for name in self.names
        }

    def words(self, disease: str) -> str:
        """Returns the disease's name as it is shown to readers."""
        given = (r.get("words") for r in (*self.rows, *bundled_rows()) if r["disease"] == disease)
        return next(filter(None, given), disease.replace("_", " "))

    def spellings(self) -> dict[str, str]:
        """Maps every name of a disease to that disease.

        The names are as `words.key` writes them, but without spaces.
        """
        names = [
            (name, row["disease"])
            for row in (*bundled_rows(), *self.rows)
            if row["disease"] in self.names
            for name in (row.get("words") or "", *(row.get("synonyms") or "").split("|"))
        ]
        names += [(disease, disease) for disease in self.names]
        return {key(name).replace(" ", ""): disease for name, disease in names if name}

    def weight(self, disease: str, taxon: str) -> Weight:
        """Returns how much a report of the taxon counts toward the disease."""
        row = next(self._rows_of_lineage(disease, taxon), None)
        if row:
            return Weight(row["weight"], row["weight"], False, False)
        rank = self.taxonomy.taxa[taxon].rank
        within = [v for v in self._vectors[disease] if taxon in self.taxonomy.lineage(v)]
        if not within or rank == "label":  # "other insect" is no evidence of a sand fly
            return Weight(0, 0, False, False)
        most = max(self._by_taxon[disease, vector]["weight"] for vector in within)
        return Weight(0, most, True, rank not in ("genus", "complex"))

    def limits(self, disease: str, taxon: str) -> dict[str, float | None]:
        """Returns the lowest, best and highest temperature for the taxon to transmit a disease.

        Cold stops the vector itself, so a disease that has no limits for any vector takes the
        taxon's limits for another disease.
        """
        limited = [row for row in self.rows if row["best_c"] is not None]
        own = [row for row in limited if row["disease"] == disease]
        rows = own or limited + [row for row in bundled_rows() if row["best_c"] is not None]
        lineage = self.taxonomy.lineage(taxon)
        row = next((row for name in lineage for row in rows if row["taxon"] == name), {})
        return {name: row.get(name) for name in LIMITS}

    def labels(self, disease: str) -> list[str]:
        """Returns the labels that the disease's vectors fall under."""
        return sorted(
            {self.taxonomy.taxa[taxon].label or "" for taxon in self._vectors[disease]} - {""}
        )

    def vector_words(self, disease: str) -> str:
        """Returns the disease's vectors in words for readers.

        For each label it names the narrowest taxon that holds all of that label's vectors, or the
        vectors themselves if that taxon is a catch-all.
        """
        named: list[str] = []
        for label in self.labels(disease):
            vectors = [v for v in self._vectors[disease] if self.taxonomy.taxa[v].label == label]
            first, *others = map(self.taxonomy.lineage, vectors)
            ancestor = next(taxon for taxon in first if all(taxon in other for other in others))
            is_catch_all = self.taxonomy.taxa[ancestor].rank == "label" and ancestor not in vectors
            named += vectors if is_catch_all else [ancestor]
        return " and ".join(map(self.taxonomy.words, named))

    def peaks_in_summer(self, disease: str) -> bool:
        """Says whether any of the disease's vectors has a summer peak."""
        return any(self.taxonomy.taxa[taxon].summer_peak for taxon in self._vectors[disease])

    def _rows_of_lineage(self, disease: str, taxon: str) -> Iterator[Row]:
        """Returns the disease's rows for the taxon and for its ancestors, the nearest first."""
        rows = (self._by_taxon.get((disease, name)) for name in self.taxonomy.lineage(taxon))
        return filter(None, rows)
