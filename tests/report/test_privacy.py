"""Two stores that differ only in what must stay hidden have to give the very same file."""

import re

import pytest

from tests.surveillance.stores import Programme, report, reports, week


def page(folder, rows, names=("North", "Middle", "South"), **settings):
    folder.mkdir()
    programme = Programme(folder, names).night(rows, **settings)
    programme.publish()
    text = programme.report_path.read_text(encoding="utf-8")
    return re.sub(r"_[0-9a-f]{32}", "", text)  # Folium's random names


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
    ],
)
def test_small_cells_leave_no_trace(tmp_path, one, other):
    assert page(tmp_path / "one", one) == page(tmp_path / "other", other)


def test_a_third_reporter_does_show(tmp_path):
    two, three = (crowd(0) + reports(region=1, aedes=count) for count in (2, 3))
    assert page(tmp_path / "two", two) != page(tmp_path / "three", three)


def test_a_small_hexagon_with_one_reporter_is_not_drawn(tmp_path):
    import h3

    rows = [*crowd(0), report(region=1)]
    text = page(tmp_path / "h3", rows, None, surveillance={"regions": {"h3_resolution": 8}})
    assert h3.latlng_to_cell(5.5, 10.5, 8) in text
    assert h3.latlng_to_cell(4.5, 10.5, 8) not in text
