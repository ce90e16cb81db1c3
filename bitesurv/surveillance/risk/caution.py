"""Finds where reports of vectors and of other insects have risen or fallen alike.

Such a change may be a campaign, or fewer people reporting, and it may just as well be real. So the
score follows it, and `risk.caution` warns of it.
"""

import numpy as np

from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.vector_counts import VectorCounts
from bitesurv.surveillance.series import Floats, Ints, Series, columns, ratio

CAUTIONS = (None, "all_reports_rose", "all_reports_fell")
"""The values of `risk.caution`, for a shared change of 0, 1 and -1."""

PRIOR_REPORTS = 5  # These are added to both sides of a ratio, so that small counts show no change.
LEAST_CHANGE = 1.5
# On a log scale, the other insects must have changed this part as much as the vectors have.
LEAST_PART = 0.5


def vectors_and_others(vectors: Floats, reports: Floats) -> Floats:
    """Splits insect reports into two columns: the vectors, and all the others."""
    vectors = vectors.clip(0, reports)
    return columns(vectors, reports - vectors)


def shared_change(
    counts: VectorCounts, cells: Cells, window: int, average: Floats, swing: Floats, passed: Floats
) -> Ints:
    """Returns 1 for each cell whose vectors and other insects rose alike, -1 for a fall, or 0.

    What moves the score is that a new period takes the place of an old one in the window, so those
    two are compared first. Failing that, the window is compared with the region's `average`.

    `average` and the season's `swing` have a column for vectors and one for other insects. `passed`
    is how much of each cell's period is over.
    """
    newest, dropped = (
        vectors_and_others(*counts.by_period.at(keys).T)
        for keys in (cells.keys, cells.keys - window)
    )
    swing_since = ratio(swing, Series(cells.keys, swing).at(cells.keys - window), 1)
    # A period without any report may be a gap in the feed, or lie before the programme began.
    lately = _alike(newest, dropped * passed, swing_since) * dropped.any(axis=1)
    seen = vectors_and_others(counts.vectors, counts.reports)
    return np.where(lately, lately, _alike(seen, average, swing))


def _alike(now: Floats, before: Floats, swing: Floats) -> Ints:
    """Returns the direction in which both columns changed, by more than the season explains."""

    def change(season: Floats) -> Floats:
        return np.log((now + PRIOR_REPORTS) / (before * season + PRIOR_REPORTS))

    def is_shared(vectors: Floats, others: Floats) -> Ints:
        is_large = np.minimum(vectors, others) >= np.log(LEAST_CHANGE)
        return np.where(is_large & (others >= LEAST_PART * vectors), 1, 0)

    # A count that stays level has neither risen nor fallen, whatever the season usually does.
    rise, fall = change(np.maximum(swing, 1)), -change(np.minimum(swing, 1))
    return is_shared(*rise.T) - is_shared(*fall.T)
