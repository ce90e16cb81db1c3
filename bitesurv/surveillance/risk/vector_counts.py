"""Counts the reports of each disease's vectors, corrected for the classifier's errors."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Self

import numpy as np
from scipy import special

from bitesurv.surveillance.risk.evidence import Evidence
from bitesurv.surveillance.risk.vectors import EvidenceWeights
from bitesurv.surveillance.risk.window_counts import LabelledReports
from bitesurv.surveillance.series import Bools, Floats, Ints, Series, columns, ratio
from bitesurv.surveillance.workspace import Workspace

TAIL = 0.025  # A 95% interval leaves out this much on each side.


@dataclass(frozen=True)
class DiseaseEvidence:
    """The rows of `Evidence` whose source covers one disease, and what each counts toward it."""

    keys: Ints
    weight: Floats
    worth: Floats
    """What one such report adds to the count of vectors."""
    identified: Floats
    """How many of the row's reports have a label, without the cap on one person's reports."""
    unnamed: Floats
    """1 where the identification is too broad to say whether it is a vector, and otherwise 0."""


@dataclass(frozen=True)
class VectorCounts:
    """One disease's vector reports in each cell, from the sources that cover its vectors."""

    by_period: Series
    """Each single period's vectors, which can fall below zero, and all its insect reports."""
    vectors: Floats
    """The vectors in each cell's window. The fields below are totals over the window too."""
    low: Floats
    """The lower end of the 95% interval of `vectors`, whose upper end is `high`."""
    high: Floats
    reports: Floats
    identified: Floats
    """The reports that have a label, without the cap on one person's reports."""
    unnamed: Floats
    """The reports whose identification is too broad to say whether they are vectors."""

    @classmethod
    def of(cls, rows: DiseaseEvidence, cells: Ints, window: int, variance: Floats) -> Self:
        """Adds up the rows over each cell's window, and gives the count of vectors an interval.

        `cells` holds the cells' keys, and `variance` is each cell's `matrix_variance`.
        """
        adds, takes = np.maximum(rows.worth, 0), np.maximum(-rows.worth, 0)
        weighted = [adds, takes, adds**2, takes**2, np.ones(len(adds)), rows.unnamed]
        measures = columns(*(x * rows.weight for x in weighted), rows.identified)
        sums = Series.summing(rows.keys, measures)
        # Rounding removes the floating-point error of the running sums.
        in_window = sums.total(cells - window + 1, cells).round(7)
        added, taken, added_squares, taken_squares, reports, unnamed, identified = in_window.T

        # The part that answers add to the count is treated as a scaled Poisson count. The other
        # errors are combined with its error as a root sum of squares.
        scale = np.maximum(ratio(added_squares, added, 1), 1)
        fewest, most = (scale * end for end in poisson_interval(added / scale))
        others = -special.ndtri(TAIL) * np.sqrt(taken_squares + variance)
        net = added - taken
        vectors = net.clip(0, reports)
        low = (net - np.hypot(added - fewest, others)).clip(0, vectors)
        high = np.maximum(net, 0) + np.hypot(most - added, others)
        by_period = columns(sums.values[:, 0] - sums.values[:, 1], sums.values[:, 4])
        return cls(Series(sums.keys, by_period), vectors, low, high, reports, identified, unnamed)


def poisson_interval(count: Floats) -> tuple[Floats, Floats]:
    """Returns Jeffreys' 95% interval for the mean of each Poisson count, from 0 for a count of
    0."""
    # Quantiles are slow, so each is computed once for all counts that round alike.
    near, index = np.unique(count.round(2), return_inverse=True)
    low, high = (special.gammaincinv(near + 0.5, level)[index] for level in (TAIL, 1 - TAIL))
    return np.minimum(low, count), high


def count_vectors(
    workspace: Workspace, evidence: Evidence, cells: Ints
) -> list[tuple[list[str], Callable[[], VectorCounts]]]:
    """Returns groups of diseases, each with a function that counts the group's vectors.

    Diseases that count every report alike, as dengue and Zika mostly do, form one group. The
    functions don't query the workspace, so they can run on any thread.
    """
    diseases, window, label = workspace.diseases.names, workspace.window, evidence.label
    weights = EvidenceWeights.of(workspace, evidence.columns, diseases)
    is_identified = label < len(workspace.labels)
    # An uncertain report adds nothing to any count, so it can take the first label's position.
    label = label * is_identified
    to_own_label = evidence.worth[np.arange(len(label)), label]
    variance = matrix_variance(evidence.by_labeller(), weights.of_labels, cells, window)
    coverage = _covered_rows(workspace, evidence)
    alike = defaultdict(list)
    for column, disease in enumerate(diseases):
        parts = (x[:, column] for x in (weights.of_labels, weights.of_rows, weights.unknown))
        digest = sha256(np.concatenate([*parts, coverage[column]]).data).digest()
        alike[digest, workspace.diseases.peaks_in_summer(disease)].append(disease)

    def count(column: int) -> VectorCounts:
        of_labels = weights.of_labels[:, column]
        # A report's species rescales all that it adds to its own label.
        by_species = to_own_label * (weights.of_rows[:, column] - of_labels[label])
        covered = coverage[column]
        rows = DiseaseEvidence(
            keys=evidence.keys[covered],
            weight=evidence.weight[covered],
            worth=(evidence.worth @ of_labels + by_species)[covered],
            identified=(evidence.columns["reports"] * is_identified)[covered],
            unnamed=weights.unknown[covered, column],
        )
        return VectorCounts.of(rows, cells, window, variance[:, column])

    return [(names, partial(count, diseases.index(names[0]))) for names in alike.values()]


def matrix_variance(
    labelled: Iterable[LabelledReports], targets: Floats, cells: Ints, window: int
) -> Floats:
    """Returns the variance that counts gain because the model's error rates are only estimates.

    The result has a row for each cell and a column for each count. Each column of `targets` defines
    one count, as a weight for each class.
    """
    variance = np.zeros((len(cells), targets.shape[1]))
    for reports in labelled:
        counts = Series.summing(reports.keys, reports.worth * reports.weight[:, None])
        of_class = np.maximum(counts.total(cells - window + 1, cells), 0)
        squares = of_class**2 / reports.correction.photos
        variance += squares @ reports.correction.covariance(targets, targets)
    return np.maximum(variance, 0)


def _covered_rows(workspace: Workspace, evidence: Evidence) -> list[Bools]:
    """Says for each disease which rows come from a source that would report its vectors."""
    diseases = workspace.diseases.names
    covering = workspace.arrays(
        "select list_position(?, disease) - 1 as position, kind, country, since "
        "from coverage join evidence_kinds using (platform) where disease is not null",
        list(diseases),
    )
    kinds, countries = (
        1 + max(evidence.columns[name].max(initial=0), covering[name].max(initial=0))
        for name in ("kind", "country")
    )
    since = np.full((len(diseases), kinds, countries), np.inf)
    since[covering["position"], covering["kind"], covering["country"]] = covering["since"]
    kind, country, period = (evidence.columns[name] for name in ("kind", "country", "period"))
    return [period >= of_disease[kind, country] for of_disease in since]
