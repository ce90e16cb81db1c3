"""Holds the table of taxa: the bundled rows and a user's, checked and indexed by name."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Literal, get_args

from bitesurv.taxonomy.rows import (
    BOOLEAN_WORDS,
    NameIndex,
    Row,
    extend,
    filled_cells,
    inherited_cells,
    lineage_of,
    list_in_cell,
    register_name,
)
from bitesurv.taxonomy.words import LifeStage, genderless, key, singular

Subject = Literal["insect", "skin"]
BITE_LABELS = ("ant", "bed_bug", "chigger", "flea", "mosquito", "spider", "tick")
SKIN_LABELS = (*BITE_LABELS, "no_bite", "other_skin")

_WITH_A_PUPA: tuple[LifeStage, ...] = ("egg", "larva", "pupa", "adult")
_LIFE_STAGES: dict[str, tuple[LifeStage, ...]] = {
    **dict.fromkeys(("Diptera", "Phlebotominae", "Ceratopogonidae"), _WITH_A_PUPA),
    "Ixodida": ("egg", "larva", "nymph", "adult"),
    "Triatominae": ("egg", "nymph", "adult"),
}


@dataclass(frozen=True)
class Taxon:
    """A row of the table of taxa, with what it inherits from its ancestors filled in."""

    taxon: str
    rank: str
    parent: str | None
    label: str | None
    words: str
    synonyms: tuple[str, ...]
    common_names: tuple[str, ...]
    larvae_bite: bool
    summer_peak: bool


class Taxonomy:
    """An immutable table of taxa. Start from `Taxonomy.bundled()`."""

    def __init__(self, rows: Mapping[str, Row], roots: Mapping[str, str]) -> None:
        self._rows, self._roots = rows, roots
        self._names = NameIndex(rows)
        self._lineages = {name: lineage_of(name, rows) for name in rows}
        self._taxa = {name: _build_taxon(name, rows) for name in rows}
        self._epithets: dict[str, dict[str, str]] = {}
        for taxon in self._taxa.values():
            if taxon.rank == "species" and (genus := self.genus(taxon.taxon)):
                epithets = self._epithets.setdefault(genus, {})
                for words in (key(name).split() for name in (taxon.taxon, *taxon.synonyms)):
                    if len(words) == 2 and self.scientific(words[0]) == genus:
                        register_name(epithets, genderless(words[1]), taxon.taxon)

    def __reduce__(self) -> tuple[object, ...]:
        return Taxonomy, (self._rows, self._roots)

    @staticmethod
    @cache
    def bundled() -> "Taxonomy":
        """Returns the table of taxa that ships with bitesurv."""
        with Path(__file__).with_name("taxa.csv").open(encoding="utf-8", newline="") as file:
            rows = {row["taxon"]: filled_cells(row) for row in csv.DictReader(file)}
        return Taxonomy(rows, {row["label"]: name for name, row in rows.items() if "label" in row})

    def extended(self, rows: Iterable[Mapping[str, str | None]]) -> "Taxonomy":
        """Returns a new table with these rows added or overridden.

        A wrong row raises a `ValueError` that names the taxon and the fault.
        """
        return Taxonomy(*extend(self._rows, self._roots, rows))

    @property
    def taxa(self) -> Mapping[str, Taxon]:
        return MappingProxyType(self._taxa)

    @property
    def labels(self) -> Mapping[Subject, tuple[str, ...]]:
        """The labels that each subject can have."""
        return {"insect": tuple(self._roots), "skin": SKIN_LABELS}

    @property
    def catch_alls(self) -> list[str]:
        """The labels, such as `other_insect`, that only say what an insect is not."""
        return [label for label, root in self._roots.items() if self._taxa[root].rank == "label"]

    def root(self, label: str) -> str:
        """Returns the widest taxon that has this insect label."""
        return self._roots[label]

    def lineage(self, taxon: str) -> list[str]:
        """Returns the taxon, its parent, and so on upwards."""
        return self._lineages[taxon]

    def life_stages(self, taxon: str) -> tuple[LifeStage, ...]:
        """Returns the stages that a taxon goes through, or all stages if its group is unknown."""
        known = (_LIFE_STAGES[name] for name in self.lineage(taxon) if name in _LIFE_STAGES)
        return next(known, get_args(LifeStage))

    def words(self, taxon_or_label: str) -> str:
        """Returns the name that readers see for a taxon or label. Other text is unchanged."""
        taxon = self._taxa.get(self._roots.get(taxon_or_label, taxon_or_label))
        return taxon.words if taxon else taxon_or_label

    # The methods below serve names.py. They take names as `words.key` writes them.

    def genus(self, taxon: str) -> str | None:
        """Returns the genus that the taxon is or belongs to, or None for a wider taxon."""
        return next((t for t in self.lineage(taxon) if self._taxa[t].rank == "genus"), None)

    def scientific(self, name: str) -> str | None:
        """Returns the taxon that has this scientific name or synonym, or None."""
        return self._names.scientific.get(name)

    def common(self, name: str) -> str | None:
        """Returns the taxon that has this common name, in the singular or plural, or None."""
        return self._names.common.get(singular(name))

    def abbreviated(self, name: str) -> str | None:
        """Returns the taxon that an abbreviation such as "ae" stands for, or None."""
        return self._names.abbreviations.get(name)

    def epithets(self, genus: str | None) -> Mapping[str, str]:
        """Returns the genus's species, each under its epithet as `words.genderless` writes it."""
        return self._epithets.get(genus or "", {})

    def genera(self, start: str) -> set[str]:
        """Returns the genera whose name, or a synonym of it, begins with `start`."""
        found = (taxon for name, taxon in self._names.scientific.items() if name.startswith(start))
        return {taxon for taxon in found if self._taxa[taxon].rank == "genus"}


def _build_taxon(taxon: str, rows: Mapping[str, Row]) -> Taxon:
    """Builds a `Taxon` from its row, and fills in from its ancestors what the row leaves out."""
    row, cells = rows[taxon], inherited_cells(taxon, rows)
    return Taxon(
        taxon=taxon,
        rank=row["rank"],
        parent=row.get("parent"),
        label=cells.get("label"),
        words=row.get("words", taxon),
        synonyms=list_in_cell(row, "synonyms"),
        common_names=list_in_cell(row, "common_names"),
        larvae_bite=BOOLEAN_WORDS[cells.get("larvae_bite", "false")],
        summer_peak=BOOLEAN_WORDS[cells.get("summer_peak", "true")],
    )
