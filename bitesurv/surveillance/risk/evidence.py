"""Loads the insect reports of each region and period, and corrects them for the model's errors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.risk.correction import Correction, measured_corrections
from bitesurv.surveillance.risk.window_counts import LabelledReports
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, keys_of, ratio
from bitesurv.surveillance.workspace import Workspace
from bitesurv.taxonomy import identify


@dataclass(frozen=True)
class Evidence:
    """The insect reports, grouped by region, period and kind of identification.

    Each array has an entry for each row of the SQL relation `evidence`.
    """

    columns: Mapping[str, Any]
    label: Ints
    """The position of the row's label in `Workspace.labels`, or one past the end if uncertain."""
    worth: Floats
    """What one such report adds to each label's count."""
    labellers: list[tuple[Correction, Bools]]
    """The correction for people and for each version of the models, with the rows they labelled."""

    @classmethod
    def load(cls, workspace: Workspace, *, for_score: bool) -> Self:
        """Loads the insect reports, and works out what each adds to the count of each label.

        The score takes only the reports that may be shown, in the period of their release.
        """
        period, weight = ("released_in", "score_weight") if for_score else ("period", "weight")
        columns = workspace.arrays(
            f"select region_number, {period} as period, kind, {weight} as weight, reports, "
            f"area_number, named_until({period}, first_period) as named_until, "
            "wider_area is not null as has_area, country_of(bundled, area_number) as country "
            "from evidence join region_list using (region_number) "
            f"join first_periods using (region_number) where {period} is not null "
            "order by region_number, period, kind, weight"
        )
        kinds, answers = workspace.rows("from evidence_kinds order by kind"), workspace.labels

        def for_each_row(values: list[Any], dtype: type) -> Any:
            """Turns a value for each kind of identification into one for each row."""
            return np.array(values, dtype)[columns["kind"]]

        def position(label: str | None) -> int:
            return answers.index(label) if label in answers else len(answers)

        label = for_each_row([position(kind["label"]) for kind in kinds], int)
        answer = for_each_row(
            [position(kind["model_label"] or kind["label"]) for kind in kinds], int
        )
        reviewed = for_each_row([kind["model_label"] is not None for kind in kinds], bool)
        people = Correction.trusting(len(answers))
        worth, by_people, labellers = people.worth[label], np.ones(len(label), bool), []
        for version, correction in measured_corrections(workspace).items():
            rows = for_each_row([kind["models_version"] == version for kind in kinds], bool)
            worth[rows] = corrected_worth(
                correction,
                ModelAnswers(
                    *(columns[name][rows] for name in ("region_number", "period", "reports")),
                    *(values[rows] for values in (answer, label, reviewed)),
                ),
            )
            labellers.append((correction, rows & ~reviewed))
            by_people &= ~rows | reviewed
        return cls(columns, label, worth, [(people, by_people), *labellers])

    def by_labeller(self) -> Iterator[LabelledReports]:
        """Yields the reports that people labelled, and then those of each version of the models."""
        for correction, rows in self.labellers:
            yield LabelledReports(correction, self.keys[rows], self.worth[rows], self.weight[rows])

    @cached_property
    def keys(self) -> Ints:
        """Each row's region and period as one number, with which a `Series` is built."""
        return keys_of(self.columns["region_number"], self.columns["period"])

    @property
    def weight(self) -> Floats:
        """How many reports each row counts as, after the cap on any one person's reports."""
        return np.asarray(self.columns["weight"], float)


@dataclass(frozen=True)
class ModelAnswers:
    """The photos that one version of the models judged."""

    region: Ints
    period: Ints
    photos: Ints
    answer: Ints
    label: Ints
    """The reviewer's label, or else the model's answer."""
    reviewed: Bools


def corrected_worth(correction: Correction, rows: ModelAnswers) -> Floats:
    """Returns what one report of each row adds to each label's count, allowing for reviews.

    Reviewers choose photos by the model's answer, so the errors that remain depend on the share of
    each answer that they saw. That share is taken from the row's own region and period. For an
    answer that was not given there, it is taken from all regions up to that period.
    """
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
    # The share over all regions is rounded to tenths, so that a small audit leaves most cells with
    # the plain correction.
    share = np.where(given > 0, ratio(seen, given), ratio(seen_so_far, given_so_far, 0).round(1))

    is_touched = share.sum(axis=1) > 0
    among_touched, touched = is_touched.cumsum() - 1, is_touched[cell]
    worths = correction.worth_after_review(share[is_touched])
    worth[touched] = worths[among_touched[cell[touched]], rows.label[touched]]
    return worth


def list_declared_taxa(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `declared_taxa`: the taxa that the settings say each source covers."""
    rows = [
        {"platform": platform, "taxon": identify(name, workspace.taxonomy).taxon}
        for platform, names in workspace.settings.surveillance.covers
        for name in names or ()
    ]
    schema = pa.schema(dict.fromkeys(("platform", "taxon"), pa.string()))
    return {"declared_taxa": pa.Table.from_pylist(rows, schema)}
