"""What each identification counts toward each disease, given the species named in its area."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.series import Floats, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace
from bitesurv.taxonomy.diseases import LIMITS

MIN_NAMED_IN_AREA = 5
"""A stray record elsewhere must not decide what a whole country's bare reports count for."""

_LIMITS = dict.fromkeys(LIMITS, pa.float64())


def list_taxa(workspace: Workspace) -> dict[str, Columns]:
    """The tables of taxa and diseases, worked out for SQL."""
    taxonomy, diseases = workspace.taxonomy, workspace.diseases
    roots = set(map(taxonomy.root, workspace.labels))
    taxa = [asdict(row) | {"is_root": row.taxon in roots} for row in taxonomy.taxa.values()]
    lineages = [
        {"taxon": taxon, "ancestor": ancestor}
        for taxon in taxonomy.taxa
        for ancestor in taxonomy.lineage(taxon)
    ]
    weights = [
        {"disease": disease, "position": position, "taxon": taxon, **asdict(weight)}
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
    """One column a disease."""

    of_labels: Floats
    """One row a label: what a bare label counts, where nothing more is known."""
    of_rows: Floats
    """One row a row of evidence."""
    unknown: Floats
    """The same rows: 1 where nothing says whether it is a vector, and it counts as none."""

    @classmethod
    def of(cls, workspace: Workspace, evidence: Mapping[str, Any], names: tuple[str, ...]) -> Self:
        """`evidence` holds the columns of the relation of that name."""
        taxonomy, diseases = workspace.taxonomy, workspace.diseases
        kinds, kind = workspace.rows("from evidence_kinds order by kind"), evidence["kind"]

        def column(taxon: str | None, field: str) -> list[float]:
            return [getattr(diseases.weight(name, taxon), field) if taxon else 0 for name in names]

        def table(rows: list[list[float]]) -> Floats:
            return np.array(rows, float).reshape(len(rows), len(names))

        of_kinds = table([column(k["taxon"], "named" if k["species"] else "bare") for k in kinds])
        of_rows = of_kinds[kind]
        unknown = np.zeros_like(of_rows)
        for taxon in {k["taxon"] for k in kinds if k["taxon"] and not k["species"]}:
            if not (is_mixed := np.array(column(taxon, "is_mixed"), bool)).any():
                continue
            is_bare = np.array([k["taxon"] == taxon and not k["species"] for k in kinds])[kind]
            is_named = np.array(
                [bool(k["species"]) and taxon in taxonomy.lineage(k["taxon"]) for k in kinds]
            )[kind]
            share = _share_of_named(evidence, of_rows, is_named, is_bare)[:, is_mixed]
            too_broad = np.array(column(taxon, "is_too_broad"), bool)[is_mixed]
            at = np.ix_(is_bare, is_mixed)
            unknown[at] = np.isnan(share) & too_broad
            of_rows[at] = np.where(np.isnan(share), of_rows[at] * ~too_broad, share)
        of_labels = table([column(taxonomy.root(label), "bare") for label in workspace.labels])
        return cls(of_labels, of_rows, unknown)


def _share_of_named(
    evidence: Mapping[str, Any], weights: Floats, named: Any, wanted: Any
) -> Floats:
    """The mean weight of the `named` rows so far, in each `wanted` row's region or else its wider
    area. NaN where there are too few. Later periods play no part, so a past score stays put."""
    share = np.full((wanted.sum(), weights.shape[1]), np.nan)
    reports = evidence["weight"][named, None]
    # Regions that state no wider area may lie a continent apart.
    of_area = np.where(evidence["has_area"][wanted], MIN_NAMED_IN_AREA, np.inf)[:, None]
    for place, fewest in ((evidence["area_number"], of_area), (evidence["region_number"], 1e-7)):
        keys = keys_of(place, evidence["period"])
        series = Series.summing(keys[named], np.hstack([weights[named] * reports, reports]))
        sums = series.total(keys_of(place[wanted], 0), keys[wanted]).round(7)
        share = np.where(sums[:, -1:] >= fewest, ratio(sums[:, :-1], sums[:, -1:]), share)
    return share
