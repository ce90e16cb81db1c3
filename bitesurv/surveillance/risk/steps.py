"""Shows the steps from counted reports to `risk.score`.

SQL counts the encounters into the relation `evidence`. Python takes over once, here, and hands
back the relation `scores`, to which `risk.sql` adds the levels. The reasons are in
`docs/understanding/score.md`.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.risk.cells import Cells
from bitesurv.surveillance.risk.evidence import Evidence
from bitesurv.surveillance.risk.exposure import (
    Disclosure,
    Exposure,
    exposure_from_reports,
    exposure_from_traps,
)
from bitesurv.surveillance.risk.rates import ReportingEffort, estimate_rates
from bitesurv.surveillance.risk.score import Components, SharedInputs, score_rows
from bitesurv.surveillance.risk.vector_counts import VectorCounts, count_vectors
from bitesurv.surveillance.series import Floats, Series, map_on_threads, periods_of, series_of
from bitesurv.surveillance.workspace import Workspace


def all_components(workspace: Workspace) -> Iterator[tuple[str, str, Components]]:
    """Yields each disease, its basis (`reports` or `traps`), and the components of its score."""
    settings, shared = workspace.settings.surveillance, SharedInputs.load(workspace)

    # 1. Find each region and period that gets a score, and how much people were reporting then.
    cells = Cells.load(workspace)
    effort, disclosure = ReportingEffort.load(workspace, cells), Disclosure.load(workspace)

    # 2. Weigh each report, allowing for the model's measured errors and for the reviews.
    evidence = Evidence.load(workspace, for_score=True)

    # 3. Count each disease's vectors. Diseases that count every report alike share the work.
    groups = count_vectors(workspace, evidence, cells.keys)

    def from_reports(
        group: tuple[list[str], Callable[[], VectorCounts]],
    ) -> tuple[Exposure, Floats]:
        [disease, *_], count = group
        counts = count()
        # 4. Divide the count by the effort.
        rates = estimate_rates(counts, cells, effort, settings.score.added_effort)
        # 5. Put that rate on the score's scale, or withhold it where the reports say too little.
        exposure = exposure_from_reports(counts, rates, cells, effort, disclosure, settings)
        # 6. Learn the season from earlier years.
        return exposure, shared.season(workspace, disease, exposure)

    for (diseases, _), reported in zip(groups, map_on_threads(from_reports, groups), strict=True):
        for disease in diseases:
            # 7. Do the same with traps, which stand in where reports are too few.
            bases = {"reports": reported}
            if ("traps", disease) in shared.user_tables:
                trapped = exposure_from_traps(workspace, disease)
                bases["traps"] = trapped, shared.season(workspace, disease, trapped)
            # 8. Add the temperature, the pathogen's activity and the population.
            for basis, parts in bases.items():
                yield disease, basis, Components.gather(workspace, shared, disease, *parts)


def compute_scores(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `scores`, and two that give the outlook the counts behind them."""
    return scored_relations(all_components(workspace), workspace.settings.surveillance.score)


def scored_relations(
    components: Iterable[tuple[str, str, Components]], weights: ScoreSettings
) -> dict[str, Columns]:
    """Multiplies the components with the weights, and returns the relations that result.

    `vector_counts` has each single period's vector reports. Of the diseases that count reports
    alike it has only the first, and `alike_diseases` says which that is.
    """
    scores, alike = [], {}
    counted: dict[str, Series] = {}
    for disease, basis, of_disease in components:
        scores.append(score_rows(disease, basis, of_disease, weights))
        if series := of_disease.exposure.by_period:
            alike[disease] = next((first for first in counted if counted[first] is series), disease)
            counted[alike[disease]] = series
    return {
        "scores": pa.concat_tables(scores, promote_options="default"),
        "vector_counts": pa.concat_tables(_count_rows(*each) for each in counted.items()),
        "alike_diseases": {"disease": list(alike), "counted_as": list(alike.values())},
    }


def _count_rows(disease: str, series: Series) -> pa.Table:
    zeros = pa.array(np.zeros(len(series.keys), np.int8))
    return pa.table(
        {
            "counted_as": pa.DictionaryArray.from_arrays(zeros, [disease]),
            "region_number": series_of(series.keys),
            "period": periods_of(series.keys),
            "vectors": series.values[:, 0],
            "reports": series.values[:, 1],
        }
    )
