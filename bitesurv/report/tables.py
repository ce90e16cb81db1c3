"""Packs the report's numbers into compressed columns, which `scripts/data.js` unpacks."""

import base64
import gzip
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitesurv.surveillance.outlook.forecast import Forecast
from bitesurv.surveillance.risk.caution import CAUTIONS
from bitesurv.surveillance.risk.exposure import WITHHELD_REASONS
from bitesurv.surveillance.workspace import Workspace

Table = dict[str, NDArray[Any]]

LEVELS = ("too_few_reports", "no_score", "low", "moderate", "high")
FACTORS = ("season", "temperature", "pathogen", "circulation", "population")
TALLIES = ("bite", "breeding_site")
STATUSES = ("established", "present", "introduced", "absent")
SOURCES = ("records", "ranges", "surveys")
RANKED = 8

# These columns have fractions or nulls. Each value is kept as a whole number of steps plus one, so
# that zero can mean null.
_RISK_STEPS = {
    **dict.fromkeys(("score", "score_low", "score_high", "steadied", "turnout"), 100),
    **dict.fromkeys(("vector_reports", "usual", "last_year", "celsius"), 10),
    **{f"{name}_factor": 1000 for name in FACTORS},
    "effort": 100,
    "trapped": 10_000,
}
_STEPS_PER_UNIT = _RISK_STEPS | {"expected": 10}


def lead_periods(workspace: Workspace) -> int:
    """Returns how many periods of counts the page has before its slider begins.

    The first period's season may have begun a year before it, and is compared with the year before.
    """
    return 2 * workspace.calendar.years(1)


def packed_tables(
    workspace: Workspace, diseases: Sequence[str], species: Sequence[str]
) -> dict[str, Any]:
    """Returns all the page's tables as `bytes`, which is gzipped and in base64, and `columns`,
    which says where each column lies in it. Equal columns are kept once."""
    columns, size = [], 0
    offsets: dict[bytes, int] = {}
    for table, arrays in _page_tables(workspace, diseases, species):
        for name, values in arrays.items():
            steps = _STEPS_PER_UNIT.get(name)
            chunk, width = _packed_column(
                np.nan_to_num(np.rint(values * steps) + 1) if steps else values
            )
            if chunk not in offsets:
                offsets[chunk] = size
                size += len(chunk)
            columns.append([table, name, steps, width, offsets[chunk], len(values)])
    packed = gzip.compress(b"".join(offsets), compresslevel=4, mtime=0)
    return {"columns": columns, "bytes": base64.b64encode(packed).decode()}


def _packed_column(values: NDArray[Any]) -> tuple[bytes, int]:
    """Returns a column of whole numbers as bytes, and how many bytes each value takes.

    Each value is kept as its change from the last, with the sign in the lowest bit. All the lowest
    bytes come first, then the next. Neighbouring periods are alike, so this compresses well.
    """
    changes = np.diff(values, prepend=0).astype(np.int32)
    unsigned = ((changes << 1) ^ (changes >> 31)).astype("<u4")
    width = (int(unsigned.max(initial=0)).bit_length() + 7) // 8
    return unsigned.view(np.uint8).reshape(-1, 4).T[:width].tobytes(), width


def _page_tables(
    workspace: Workspace, diseases: Sequence[str], species: Sequence[str]
) -> Iterator[tuple[str, Table]]:
    """Yields the name and columns of each table that the page's scripts read, sorted by region and
    position. The counts' positions start `lead_periods` before the slider's."""
    first = f"getvariable('first_shown') - {lead_periods(workspace)}"
    region_and_position = f"shape as region, period - ({first}) as position"
    of_labels = (f"sum(if(label = '{x}', reports, 0))::int as \"of_{x}\"" for x in workspace.labels)
    yield "counts", workspace.arrays(
        f"select {region_and_position}, {', '.join(of_labels)}, sum(reports)::int as reports, "
        "sum(confirmed)::int as confirmed from released_counts join drawn using (region_number) "
        "where position >= 0 group by 1, 2 order by 1, 2"
    )  # fmt: skip
    for kind in TALLIES:
        yield kind, workspace.arrays(
            f"select {region_and_position}, reports from released_bites_and_sites "
            "join drawn using (region_number) where kind = ? and position >= 0 order by 1, 2",
            kind,
        )  # fmt: skip
    yield "distribution", workspace.arrays(
        "select shape as region, list_position(?, species) - 1 as position, "
        "list_position(?, shown_status) - 1 as status, list_position(?, source) - 1 as source "
        "from shown_distribution join drawn using (region_number) order by 1, 2",
        list(species), STATUSES, SOURCES,
    )  # fmt: skip
    traps = workspace.arrays(
        "select shape as region, period_of(period_start) - getvariable('first_shown') as position, "
        "round(trap_nights) as nights, round(vectors) as vectors, pools, positive_pools, disease "
        "from trap_counts join drawn using (region) where position >= 0 order by 1, 2"
    )
    finds = workspace.arrays(
        "select shape as region, period - getvariable('first_shown') as position, year, disease, "
        "local_cases, other_cases, positive_pools from shown_pathogen_finds "
        "join drawn using (region_number) order by 1, 2, 3"
    )
    yield "listed", workspace.arrays(
        "select shape as region, list_position(?, disease) - 1 as position, "
        "max(circulates)::int as circulates from record_pathogens join drawn using (region) "
        "where position is not null and circulates is not null group by 1, 2 order by 1, 2",
        list(diseases),
    )  # fmt: skip
    outlook = workspace.arrays(
        "select shape as region, period_of(period_start) - getvariable('first_shown') as position, "
        "coalesce(list_position(?, withheld), 0) as withheld, expected, coalesce(low, 0) as low, "
        "coalesce(high, 0) as high, disease from outlook join drawn using (region) order by 1, 2",
        Forecast.REASONS[1:],
    )
    for number, disease in enumerate(diseases):
        yield f"risk{number}", _risk_table(workspace, disease)
        for table, rows in (("traps", traps), ("finds", finds), ("outlook", outlook)):
            chosen = rows["disease"] == disease
            yield f"{table}{number}", {x: rows[x][chosen] for x in rows if x != "disease"}


def _risk_table(workspace: Workspace, disease: str) -> Table:
    """Returns the columns of one disease's risk, sorted by region and position on the slider."""
    rows = workspace.arrays(
        "select shape as region, position, list_position(?, level) - 1 as level, "
        "coalesce(list_position(?, withheld), 0) as withheld, circulates, exact_score, "
        "coalesce(list_position(?, caution), 0) as caution, from_normals, "
        f"{', '.join(_RISK_STEPS)} from shown_risk "
        "join drawn using (region_number) where disease = ?",
        LEVELS,
        WITHHELD_REASONS[1:],
        CAUTIONS[1:],
        disease,
    )
    order = np.lexsort((rows["position"], rows["region"]))
    rows = {name: values[order] for name, values in rows.items()}
    rows["place"] = _ranks(rows["position"], rows.pop("exact_score"))
    # The script takes last year's count from the row of a year before, where there is one.
    keys = rows["region"] << 32 | rows["position"]
    is_repeated = np.isin(keys - workspace.calendar.years(1), keys, assume_unique=True)
    rows["last_year"][is_repeated] = np.nan
    return rows


def _ranks(position: NDArray[Any], score: NDArray[Any]) -> NDArray[Any]:
    """Returns each score's rank within its period, where 1 is the highest. A row that has no score,
    or is not among the first `RANKED`, gets 0."""
    scored = np.flatnonzero(~np.isnan(score))
    order = scored[np.argsort(2 * position[scored] - score[scored], kind="stable")]
    place = np.arange(len(order)) - np.searchsorted(position[order], position[order]) + 1
    places = np.zeros(len(score), int)
    places[order] = place * (place <= RANKED)
    return places
