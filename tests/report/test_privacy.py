"""Two stores that differ only in what must stay hidden have to give the very same file."""

import re
from copy import deepcopy
from datetime import timedelta
from functools import partial

import h3
import pytest

from tests.report.stores import bites, published, sites
from tests.surveillance.stores import BATCHED, report, reports, week

CELLS = {"names": None, "surveillance": {"regions": {"h3_resolution": 9}}}
AEGYPTI = {"expert_species": "Aedes aegypti"}


def page(folder, *nights, **settings):
    text = published(folder, *nights, **settings).report_path.read_text(encoding="utf-8")
    return re.sub(r"_[0-9a-f]{32}", "", text)  # Folium's random names


def cell(region):
    return h3.latlng_to_cell(5.5 - region, 10.5, 9)


def crowd(*weeks):
    return [row for number in weeks for row in reports(week(number), aedes=12, culex=8)]


def by(person, count, label, **columns):
    return [report(label, reporter=person, **columns) for _ in range(count)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param(
            crowd(0, 1) + by("ana", 1, "aedes", region=1),
            crowd(0, 1)
            + by("ana", 30, "tick", region=1)
            + by("ben", 1, "culex", region=1, latitude=4.9),
            id="a small region beside the totals",
        ),
        pytest.param(
            [*crowd(0, 1), report("aedes", week(2))],
            crowd(0, 1) + reports(week(2), culex=2),
            id="the newest week in a large window",
        ),
        pytest.param(
            [*crowd(0, 3), report("aedes", week(1)), *reports(week(2), culex=2)],
            [*crowd(0, 3), *reports(week(1), culex=2), report("aedes", week(2))],
            id="small weeks between overlapping windows",
        ),
        pytest.param(
            crowd(0) + bites(week(0), 0, 5) + bites(week(0), 1, 2) + sites(week(0), 2, 2),
            crowd(0)
            + bites(week(0), 0, 5)
            + bites(week(0), 2, 40, reporter="ana")
            + sites(week(0), 0, 1),
            id="bites and sites of fewer than three people",
        ),
        pytest.param(
            crowd(0) + bites(week(0), 0, 1) + bites(week(1), 0, 2),
            crowd(0) + bites(week(0), 0, 2) + bites(week(1), 0, 1),
            id="the weeks within a batch of bites",
        ),
        pytest.param(
            [*crowd(0), report(on=week(0), region=1, **AEGYPTI)],
            [*crowd(0), report(on=week(0) + timedelta(4), region=1, **AEGYPTI)],
            id="the day of a first record",
        ),
    ],
)
def test_small_cells_leave_no_trace(tmp_path, one, other):
    small = {"surveillance": BATCHED}
    assert page(tmp_path / "one", one, **small) == page(tmp_path / "other", other, **small)


def test_a_village_holds_back_its_reports_beside_a_town_that_does_not(tmp_path):
    def with_reports(name, region, **counts):
        tables = {"populations": "region,population\nNorth,20000\nMiddle,19999\n"}
        return page(
            tmp_path / name, crowd(0, 1) + reports(week(1), region, **counts), tables=tables
        )

    assert with_reports("a", 1, aedes=1) == with_reports("b", 1, culex=2)
    assert with_reports("c", 0, aedes=1) != with_reports("d", 0, culex=2)


def test_a_third_reporter_does_show(tmp_path):
    two, three = (crowd(0) + reports(region=1, aedes=count) for count in (2, 3))
    small = {"surveillance": BATCHED}
    assert page(tmp_path / "two", two, **small) != page(tmp_path / "three", three, **small)


@pytest.mark.parametrize(
    "sent",
    [
        pytest.param(lambda at: reports(region=at, culex=2), id="insects"),
        pytest.param(lambda at: by("ana", 9, "aedes", region=at, **AEGYPTI), id="a new species"),
        pytest.param(lambda at: [report(on=None, region=at, **AEGYPTI)], id="a record off the map"),
        pytest.param(lambda at: [report(region=at, absent=True, **AEGYPTI)], id="an absence"),
        pytest.param(
            lambda at: bites(week(0), at, 2) + sites(week(0), at, 2), id="bites and sites"
        ),
    ],
)
def test_the_next_nights_file_does_not_say_which_small_area_they_were_in(tmp_path, sent):
    one, other = (page(tmp_path / str(at), crowd(0), sent(at), **CELLS) for at in (1, -3))
    assert one == other
    assert cell(0) in one


@pytest.mark.parametrize("sent", [report, partial(report, None, reported="bite")])
def test_late_reports_in_a_small_area_wait_for_three_people(tmp_path, sent):
    def after(name, *nights):
        people = ("ana", "ana", "ana", "di", "ed", "flo")
        first = [sent(region=at, reporter=person) for at in (0, 1) for person in people]
        return page(tmp_path / name, first, *nights, **CELLS)

    def ana_twice_and(at, *others):
        return [[sent(region=at, reporter=person)] for person in ("ana", "ana", *others)]

    assert after("a", *ana_twice_and(0, "ben")) == after("b", *ana_twice_and(1, "ben"))
    assert after("c", *ana_twice_and(0, "ben", "cy")) != after("d", *ana_twice_and(1, "ben", "cy"))


def test_three_peoples_records_name_a_small_area(tmp_path):
    found = [report(on=week(number), region=1, **AEGYPTI) for number in (0, 5, 10)]
    assert cell(1) in page(tmp_path, crowd(0), found, **CELLS)


def test_a_lone_record_does_not_overrule_the_ranges_of_a_small_area(tmp_path):
    listed = "".join(f"{cell(at)},Aedes aegypti,absent\n" for at in (1, 2))
    settings = CELLS | {"tables": {"ranges": f"region,taxon,status\n{listed}"}}
    one, other = (
        page(tmp_path / str(at), crowd(0), [report(region=at, **AEGYPTI)], **deepcopy(settings))
        for at in (1, 2)
    )
    assert one == other
