"""Works out how much each identification counts toward each disease.

A bare identification is one that names no species, such as "Aedes". What it counts depends on the
species that have been named in its region.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.series import Floats, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace
from bitesurv.taxonomy.diseases import LIMITS

MIN_NAMED_IN_AREA = 5
"""A wider area needs this many reports that name a species before its mix of species is used.

Otherwise one stray record would decide what a whole country's bare reports count for.
"""

_LIMITS = dict.fromkeys(LIMITS, pa.float64())


def list_taxa(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relations that give SQL the taxa, their ancestors, the diseases and the
    vectors."""
    taxonomy, diseases = workspace.taxonomy, workspace.diseases
    roots = set(map(taxonomy.root, workspace.labels))
    taxa = [vars(row) | {"is_root": row.taxon in roots} for row in taxonomy.taxa.values()]
    lineages = [
        {"taxon": taxon, "ancestor": ancestor}
        for taxon in taxonomy.taxa
        for ancestor in taxonomy.lineage(taxon)
    ]
    weights = [
        {"disease": disease, "position": position, "taxon": taxon, **vars(weight)}
        | diseases.limits(disease, taxon)
        for position, disease in enumerate(diseases.names)
        for taxon in taxonomy.taxa
        if (weight := diseases.weight(disease, taxon)).bare
    ]
    text = dict.fromkeys(("disease", "taxon"), pa.string())
    numbers = {"position": pa.int64(), "named": pa.float64(), "bare": pa.float64()}
    numbers |= {"is_too_broad": pa.bool_()}
    return {
        "taxon_list": pa.Table.from_pylist(taxa),
        "lineages": pa.Table.from_pylist(lineages),
        "disease_list": pa.Table.from_pylist(
            diseases.rows, pa.schema(text | {"weight": pa.float64()} | _LIMITS)
        ),
        "vectors": pa.Table.from_pylist(weights, pa.schema(text | numbers | _LIMITS)),
    }


@dataclass(frozen=True)
class EvidenceWeights:
    """How much reports count toward each disease. Each array has a column for each disease."""

    of_labels: Floats
    """What each label (rows) counts where nothing more is known of the insect."""
    of_rows: Floats
    """What one report of each row of evidence counts."""
    unknown: Floats
    """1 for each row of evidence that can't be told to be a vector or not, and so counts as
    none."""

    @classmethod
    def of(cls, workspace: Workspace, evidence: Mapping[str, Any], names: tuple[str, ...]) -> Self:
        """Works out the weights for the diseases in `names`.

        `evidence` holds the columns of the relation of that name. If only some of a genus's species
        are vectors, a report of the bare genus counts by their share among the species named
        nearby.
        """
        taxonomy, diseases = workspace.taxonomy, workspace.diseases
        kinds, kind = workspace.rows("from evidence_kinds order by kind"), evidence["kind"]

        def by_disease(taxon: str | None, field: str) -> list[float]:
            """Returns one field of the taxon's weight, for each disease."""
            return [getattr(diseases.weight(name, taxon), field) if taxon else 0 for name in names]

        def as_matrix(rows: list[list[float]]) -> Floats:
            return np.array(rows, float).reshape(len(rows), len(names))

        of_kinds = as_matrix(
            [by_disease(k["taxon"], "named" if k["species"] else "bare") for k in kinds]
        )
        of_rows = of_kinds[kind]
        unknown = np.zeros_like(of_rows)
        for taxon in {k["taxon"] for k in kinds if k["taxon"] and not k["species"]}:
            if not (is_mixed := np.array(by_disease(taxon, "is_mixed"), bool)).any():
                continue
            is_bare = np.array([k["taxon"] == taxon and not k["species"] for k in kinds])[kind]
            is_named = np.array(
                [bool(k["species"]) and taxon in taxonomy.lineage(k["taxon"]) for k in kinds]
            )[kind]
            share = _share_of_named(evidence, of_rows, is_named, is_bare)[:, is_mixed]
            too_broad = np.array(by_disease(taxon, "is_too_broad"), bool)[is_mixed]
            at = np.ix_(is_bare, is_mixed)
            unknown[at] = np.isnan(share) & too_broad
            of_rows[at] = np.where(np.isnan(share), of_rows[at] * ~too_broad, share)
        of_labels = as_matrix(
            [by_disease(taxonomy.root(label), "bare") for label in workspace.labels]
        )
        return cls(of_labels, of_rows, unknown)


def _share_of_named(
    evidence: Mapping[str, Any], weights: Floats, named: Any, wanted: Any
) -> Floats:
    """Returns the vectors' share among the reports that name a species, for each `wanted` row.

    That is the mean weight of the `named` rows so far in the row's region, or else in its wider
    area. It is NaN where there are too few. Later periods play no part, so that a past score does
    not change.
    """
    share = np.full((wanted.sum(), weights.shape[1]), np.nan)
    reports = evidence["weight"][named, None]
    # Regions with no stated wider area may lie a continent apart, so they are never pooled.
    of_area = np.where(evidence["has_area"][wanted], MIN_NAMED_IN_AREA, np.inf)[:, None]
    for place, fewest in ((evidence["area_number"], of_area), (evidence["region_number"], 1e-7)):
        keys = keys_of(place, evidence["period"])
        series = Series.summing(keys[named], np.hstack([weights[named] * reports, reports]))
        until = keys_of(place, evidence["named_until"])[wanted]
        sums = series.total(keys_of(place[wanted], 0), until).round(7)
        share = np.where(sums[:, -1:] >= fewest, ratio(sums[:, :-1], sums[:, -1:]), share)
    return share
