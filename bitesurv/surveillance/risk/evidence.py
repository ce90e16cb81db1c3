"""The insect reports of each region and period, and what each is worth once corrected."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.risk.correction import Correction, measured_corrections
from bitesurv.surveillance.risk.window_counts import Source
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace
from bitesurv.taxonomy import identify


@dataclass(frozen=True)
class Evidence:
    """One value a row of the relation `evidence`."""

    columns: Mapping[str, Any]
    label: Ints
    """Its position among the labels. An uncertain report has the one after the last."""
    worth: Floats
    """What one such report adds to each label's count."""
    labellers: list[tuple[Correction, Bools]]
    """People, and each version of the models, with the rows that they labelled."""

    @classmethod
    def load(cls, workspace: Workspace, *, released: bool) -> Self:
        """All reports, or only those that may be shown, in the periods of their release."""
        period = "released_in" if released else "period"
        columns = workspace.arrays(
            f"select region_number, {period} as period, kind, weight, reports, area_number, "
            "wider_area is not null as has_area, country_of(bundled, area_number) as country "
            f"from evidence join region_list using (region_number) where {period} is not null "
            "order by region_number, period, kind, weight"
        )
        kinds, answers = workspace.rows("from evidence_kinds order by kind"), workspace.labels

        def of_rows(values: list[Any], kind: type) -> Any:
            return np.array(values, kind)[columns["kind"]]

        def position(label: str | None) -> int:
            return answers.index(label) if label in answers else len(answers)

        label = of_rows([position(kind["label"]) for kind in kinds], int)
        answer = of_rows([position(kind["model_label"] or kind["label"]) for kind in kinds], int)
        reviewed = of_rows([kind["model_label"] is not None for kind in kinds], bool)
        people = Correction.trusting(len(answers))
        worth, by_people, labellers = people.worth[label], np.ones(len(label), bool), []
        for version, correction in measured_corrections(workspace).items():
            rows = of_rows([kind["models_version"] == version for kind in kinds], bool)
            worth[rows] = corrected_worth(
                correction,
                Answers(
                    *(columns[name][rows] for name in ("region_number", "period", "reports")),
                    *(values[rows] for values in (answer, label, reviewed)),
                ),
            )
            labellers.append((correction, rows & ~reviewed))
            by_people &= ~rows | reviewed
        return cls(columns, label, worth, [(people, by_people), *labellers])

    def sources(self) -> Iterator[Source]:
        for correction, rows in self.labellers:
            yield Source(correction, self.keys[rows], self.worth[rows], self.weight[rows])

    @cached_property
    def keys(self) -> Ints:
        return keys_of(self.columns["region_number"], self.columns["period"])

    @property
    def weight(self) -> Floats:
        """The reports, less what keen reporters sent beyond their limit."""
        return np.asarray(self.columns["weight"], float)


@dataclass(frozen=True)
class Answers:
    """The photos that one version of the models judged."""

    region: Ints
    period: Ints
    photos: Ints
    answer: Ints
    label: Ints
    """The reviewer's, or else the answer."""
    reviewed: Bools


def corrected_worth(correction: Correction, rows: Answers) -> Floats:
    """Reviewers choose photos by the model's answer, so the errors that remain depend on the share
    of each answer that they saw. That share is the region and period's own. Where it has no such
    answer, it is that of all regions so far."""
    worth = correction.worth[rows.label]
    if not rows.reviewed.any():
        return worth
    keys, first, cell = np.unique(
        keys_of(rows.region, rows.period), return_index=True, return_inverse=True
    )
    given, seen = np.zeros((2, len(keys), len(correction.worth)))
    np.add.at(given, (cell, rows.answer), rows.photos)
    np.add.at(seen, (cell, rows.answer), rows.photos * rows.reviewed)
    period = rows.period[first]
    seen_so_far, given_so_far = (
        Series.summing(period, x).total(0 * period, period) for x in (seen, given)
    )
    # In tenths, so that a small audit leaves most cells with the plain correction.
    share = np.where(given > 0, ratio(seen, given), ratio(seen_so_far, given_so_far, 0).round(1))

    is_touched = share.sum(axis=1) > 0
    among_touched, touched = is_touched.cumsum() - 1, is_touched[cell]
    worths = correction.worth_after_review(share[is_touched])
    worth[touched] = worths[among_touched[cell[touched]], rows.label[touched]]
    return worth


def list_declared_taxa(workspace: Workspace) -> dict[str, Columns]:
    """What the settings say that each source covers."""
    rows = [
        {"platform": platform, "taxon": identify(name, workspace.taxonomy).taxon}
        for platform, names in workspace.settings.surveillance.covers
        for name in names or ()
    ]
    schema = pa.schema(dict.fromkeys(("platform", "taxon"), pa.string()))
    return {"declared_taxa": pa.Table.from_pylist(rows, schema)}
