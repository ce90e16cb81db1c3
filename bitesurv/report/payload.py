"""The numbers behind the page, as compressed columns. All of them come from released reports."""

import base64
import gzip
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from bitesurv.surveillance.estimates.calibration import TAXA
from bitesurv.surveillance.workspace import Workspace

LEVELS = ("too_few_reports", "low", "moderate", "high")
FACTORS = ("season", "temperature", "pathogen", "circulation", "population")
HUNDREDTHS = ("score", "score_low", "score_high", "vector", *(f"{x}_factor" for x in FACTORS))


def packed_tables(workspace: Workspace, diseases: Sequence[str]) -> dict[str, Any]:
    """`columns` says where each column lies in `bytes`. `scripts/data.js` reads them."""
    columns, chunks, offset = [], [], 0
    for table, arrays in _tables(workspace, diseases):
        for name, values in arrays.items():
            width = next(size for size in (1, 2, 4) if values.max(initial=0) < 256**size)
            chunk = values.astype(f"<u{width}").tobytes()
            chunks.append(chunk + bytes(-len(chunk) % 4))  # typed arrays must be aligned
            columns.append([table, name, width, offset, len(values)])
            offset += len(chunks[-1])
    packed = gzip.compress(b"".join(chunks), compresslevel=4, mtime=0)
    return {"columns": columns, "bytes": base64.b64encode(packed).decode()}


def _tables(
    workspace: Workspace, diseases: Sequence[str]
) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """Each is sorted by region and position."""
    counts = ", ".join(("reporters", "reports", "confirmed", *TAXA))
    # Counts start a window early, since the first scores pool them.
    yield "counts", workspace.arrays(
        f"select shape as region, period - getvariable('first_shown') + ? as position, {counts} "
        "from released_counts join drawn using (region_number) where position >= 0 order by 1, 2",
        workspace.window,
    )  # fmt: skip
    # In hundredths, plus one, so that zero is null.
    hundredths = ", ".join(f"coalesce(round(100 * {x}) + 1, 0) as {x}" for x in HUNDREDTHS)
    for number, disease in enumerate(diseases):
        yield f"risk{number}", workspace.arrays(
            "select shape as region, position, list_position(?, level) - 1 as level, from_traps, "
            f"circulates, {hundredths} from shown_risk join drawn using (region_number) "
            "where disease = ? order by 1, 2",
            LEVELS,
            disease,
        )  # fmt: skip
        yield f"traps{number}", workspace.arrays(
            "select shape as region, period_of(period_start) - getvariable('first_shown') as "
            "position, round(trap_nights) as nights, round(vectors) as vectors, pools, "
            "positive_pools from trap_counts join regions using (region) join drawn using "
            "(region_number) where disease = ? and position >= 0 order by 1, 2",
            disease,
        )  # fmt: skip
