"""Shows the steps from counted reports to `risk.score`. `docs/method.md` gives the reasons.

SQL counts the encounters into the relation `evidence`. Python takes over once, here, and hands
back the relation `scores`, to which `risk.sql` adds the levels.
"""

from collections.abc import Callable, Iterator

import pyarrow as pa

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
from bitesurv.surveillance.series import map_on_threads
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

    def reported_exposure(count: Callable[[], VectorCounts]) -> Exposure:
        counts = count()
        # 4. Divide the count by the effort.
        rates = estimate_rates(counts, cells, effort, settings.score.added_effort)
        # 5. Put that rate on the score's scale, or withhold it where the reports say too little.
        return exposure_from_reports(counts, rates, cells, effort, disclosure, settings)

    reported = map_on_threads(reported_exposure, [count for _, count in groups])
    for (diseases, _), from_reports in zip(groups, reported, strict=True):
        for disease in diseases:
            # 6. Do the same with traps, which stand in where reports are too few.
            exposures = {"reports": from_reports}
            if ("traps", disease) in shared.user_tables:
                exposures["traps"] = exposure_from_traps(workspace, disease)
            # 7. Add the season, the temperature, the pathogen's activity and the population.
            for basis, exposure in exposures.items():
                yield disease, basis, Components.gather(workspace, shared, disease, exposure)


def compute_scores(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `scores`, by multiplying the components with the settings' weights."""
    weights = workspace.settings.surveillance.score
    parts = [score_rows(*part, weights) for part in all_components(workspace)]
    return {"scores": pa.concat_tables(parts, promote_options="default")}
