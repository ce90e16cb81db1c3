"""The `risk` table."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.surveillance.estimates.calibration import TAXA
from bitesurv.surveillance.estimates.correction import Correction
from bitesurv.surveillance.estimates.shares import Vectors, estimate_shares
from bitesurv.surveillance.risk.exposure import from_reports, from_traps
from bitesurv.surveillance.risk.score import Components
from bitesurv.surveillance.risk.traps import build_trap_counts
from bitesurv.surveillance.workspace import Workspace


def all_components(
    workspace: Workspace, corrections: Mapping[str, Correction]
) -> Iterator[tuple[str, str, Components]]:
    """Each disease, basis and its components, once evidence has been counted."""
    workspace.build("diseases", "suitability", "case_periods")
    build_trap_counts(workspace)
    trapped = set(workspace.arrays("select distinct disease from trap_counts")["disease"])
    vectors = Vectors.of(workspace)
    shares = estimate_shares(workspace, corrections, vectors, released=True)
    for column, disease in enumerate(vectors.diseases, start=len(TAXA)):
        exposures = {"reports": from_reports(workspace, shares, column)}
        if disease in trapped:
            exposures["traps"] = from_traps(workspace, disease)
        for basis, exposure in exposures.items():
            yield disease, basis, Components.gather(workspace, disease, exposure)


def build_risk(workspace: Workspace, corrections: Mapping[str, Correction]) -> None:
    weights = workspace.settings.surveillance.score
    parts = [_rows(*part, weights) for part in all_components(workspace, corrections)]
    workspace.put("scores", pa.concat_tables(parts))
    workspace.build("risk")
    workspace.database.unregister("scores")


def _rows(disease: str, basis: str, components: Components, weights: ScoreSettings) -> pa.Table:
    cells = components.exposure.cells
    score, low, high = components.scores(weights).T
    numbers = {
        "score": score,
        "score_low": np.minimum(low, score),
        "score_high": np.maximum(high, score),
        "vector": components.exposure.vector[:, 0],
        **components.factors(weights),
    }
    return pa.table(
        {
            "region_number": cells.region,
            "period": cells.period,
            "disease": pa.repeat(disease, len(score)),
            "basis": pa.repeat(basis, len(score)),
            "circulates": pa.array(
                components.circulates == 1, mask=np.isnan(components.circulates)
            ),
            **{name: pa.array(x.round(6), mask=np.isnan(x)) for name, x in numbers.items()},
        }
    )
