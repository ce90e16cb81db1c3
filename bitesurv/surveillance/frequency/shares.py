"""Estimates each taxon's share of the insect reports, for the table `species_frequency`."""

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.frequency.shrinkage import shrink_shares
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.evidence import Evidence
from bitesurv.surveillance.risk.vector_counts import poisson_interval
from bitesurv.surveillance.risk.window_counts import count_in_windows
from bitesurv.surveillance.series import ratio
from bitesurv.surveillance.workspace import Workspace


def estimate_frequencies(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `frequency_estimates`: each taxon's share and abundance in each cell.

    Both are corrected for the model's errors, and have 95% intervals.
    """
    cells, labels, window = Cells.load(workspace), workspace.labels, workspace.window
    labelled = Evidence.load(workspace, for_score=False).by_labeller()
    counts = count_in_windows(labelled, len(labels), cells.keys, window)
    posterior = shrink_shares(
        counts, cells, window, workspace.settings.surveillance.max_prior_reports
    )
    totals = workspace.arrays(
        "select effort, window_reports from cells order by region_number, period"
    )
    mean = posterior.mean / posterior.mean.sum(axis=1, keepdims=True)
    low, high = posterior.interval()
    low, high = np.minimum(low, mean), np.maximum(high, mean)

    # Abundance is the share times the rate of insect reports, whose errors add up in squares.
    reports = counts.seen
    rate = ratio(reports, totals["effort"][:, None])
    size = np.maximum(reports[:, 0].round(), 1)
    fewer, more = ((end / size)[:, None] for end in poisson_interval(size))
    below = np.hypot(np.log(np.maximum(low, 1e-12) / mean), np.log(fewer))
    above = np.hypot(np.log(high / mean), np.log(more))
    estimates = {
        "share": mean,
        "share_low": low,
        "share_high": high,
        "abundance": rate * mean,
        "abundance_low": rate * mean * np.exp(-below),
        "abundance_high": rate * mean * np.exp(above),
    }
    shown = totals["window_reports"] > 0
    return {
        "frequency_estimates": {
            "region_number": cells.region[shown].repeat(len(labels)),
            "period": cells.period[shown].repeat(len(labels)),
            "taxon": pa.array(labels).take(np.tile(np.arange(len(labels)), shown.sum())),
            **{name: values[shown].ravel().round(6) for name, values in estimates.items()},
        },
    }
