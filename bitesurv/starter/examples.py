"""Makes up example tables of reports, trap catches, cases and temperatures for the weeks before a
given day."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from random import Random
from typing import NamedTuple

_WEEKS = 8
_REPORTS_A_WEEK = 8

_Row = dict[str, object]


class _ExampleRegion(NamedTuple):
    """A real region, with the made-up figures around which its example rows vary."""

    name: str
    latitude: float
    longitude: float
    celsius: float
    aedes_a_week: int
    """How many of a week's reports are of Aedes aegypti."""
    cases_a_week: int
    trap_catch: int | None = None


# These bundled regions adjoin and are warm all year, so that the map has scores at any date. The
# reports alone make no level high on any day of the week, so the tutorial's first alert is its own.
_REGIONS = (
    _ExampleRegion("Ceará, Brazil", -5.2, -39.3, 28, aedes_a_week=5, cases_a_week=12),
    _ExampleRegion("Piauí, Brazil", -6.8, -42.3, 28, aedes_a_week=3, cases_a_week=2),
    _ExampleRegion("Paraíba, Brazil", -7.2, -36.2, 25, aedes_a_week=1, cases_a_week=0),
    _ExampleRegion(
        "Pernambuco, Brazil", -8.4, -37.1, 26, aedes_a_week=2, cases_a_week=1, trap_catch=5
    ),
    _ExampleRegion(
        "Rio Grande do Norte, Brazil",
        -5.6,
        -36.6,
        27,
        aedes_a_week=4,
        cases_a_week=4,
        trap_catch=40,
    ),
)


def example_tables(today: date) -> dict[str, str]:
    """Returns each table's CSV text by its file name. Only the dates depend on `today`."""
    week_starts = [today - timedelta(weeks=weeks) for weeks in range(_WEEKS, 0, -1)]
    tables = {
        "reports": _report_rows,
        "traps": _trap_rows,
        "cases": _case_rows,
        "temperatures": _temperature_rows,
    }
    texts = {}
    for name, rows_of in tables.items():
        random = Random(name)
        texts[f"{name}.csv"] = _as_csv(
            row
            for start in week_starts
            for region in _REGIONS
            for row in rows_of(region, start, random)
        )
    return texts


def _report_rows(region: _ExampleRegion, week_start: date, random: Random) -> Iterator[_Row]:
    """Yields one week's made-up reports in a region: some of Aedes aegypti, two of a harmless
    mosquito, and the rest of Culex."""
    for number in range(_REPORTS_A_WEEK):
        culex_name = random.choice(("Culex quinquefasciatus", "Culex"))
        other_name = culex_name if number < _REPORTS_A_WEEK - 2 else "Toxorhynchites"
        yield {
            "report_id": f"example-{random.randrange(10**9):09}",
            "date": week_start + timedelta(random.randrange(7)),
            "latitude": round(region.latitude + random.uniform(-0.15, 0.15), 4),
            "longitude": round(region.longitude + random.uniform(-0.15, 0.15), 4),
            "reporter": f"volunteer {100 * _REGIONS.index(region) + random.randrange(1, 40)}",
            "label": "Aedes aegypti" if number < region.aedes_a_week else other_name,
        }


def _trap_rows(region: _ExampleRegion, week_start: date, random: Random) -> Iterator[_Row]:
    """Yields one week's made-up catches of a region's three traps, if it has traps."""
    if region.trap_catch is None:
        return
    for place in ("market", "school", "clinic"):
        yield {
            "region": region.name,
            "trap": f"{place} {_REGIONS.index(region)}",
            "date": week_start + timedelta(6),
            "taxon": "Aedes aegypti",
            "count": round(region.trap_catch * random.uniform(0.6, 1.4)),
            "nights": 1,
        }


def _case_rows(region: _ExampleRegion, week_start: date, random: Random) -> Iterator[_Row]:
    """Yields the row with one week's made-up dengue cases in a region."""
    yield {
        "region": region.name,
        "week_start": week_start,
        "disease": "dengue",
        "cases": round(region.cases_a_week * random.uniform(0.6, 1.4)),
        "origin": "local" if region.cases_a_week > 1 else "imported",
    }


def _temperature_rows(region: _ExampleRegion, week_start: date, random: Random) -> Iterator[_Row]:
    """Yields the row with one week's made-up temperature in a region."""
    yield {
        "region": region.name,
        "week_start": week_start,
        "temperature": round(region.celsius + random.uniform(-1, 1), 1),
    }


def _as_csv(rows: Iterable[_Row]) -> str:
    first, *others = rows
    text = io.StringIO()
    writer = csv.DictWriter(text, list(first))
    writer.writeheader()
    writer.writerows([first, *others])
    # Without the byte order mark, Excel garbles the accents.
    return "\ufeff" + text.getvalue()
