from datetime import date, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bitesurv.errors import InputError
from bitesurv.intake import read_inputs
from bitesurv.settings import Settings
from bitesurv.tabular import When, read_table
from bitesurv.tabular.dates import parse_when
from bitesurv.tabular.spans import SPAN, spans

MMWR = {"surveillance": {"period": "mmwr_week"}}
MMWR_53 = date(2025, 12, 28), date(2026, 1, 3)
MMWR_8 = date(2025, 2, 16), date(2025, 2, 22)
ISO_8 = date(2025, 2, 17), date(2025, 2, 23)


@pytest.fixture
def days(tmp_path):
    def days(text, settings):
        (tmp_path / "t.csv").write_text(text)
        table = read_table(tmp_path / "t.csv", SPAN, Settings(**settings).intake)
        found = spans(table)
        table.raise_problems()
        return found[0]

    return days


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)))
@example(date(2021, 1, 3))
def test_an_mmwr_week_is_numbered_by_its_wednesday(day):
    sunday = day - timedelta(days=int(day.strftime("%w")))
    wednesday = sunday + timedelta(days=3)
    text = f"{wednesday.year}-W{(wednesday.timetuple().tm_yday + 6) // 7}"
    assert parse_when(text, True, "mmwr") == When(sunday, sunday + timedelta(days=6))


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)))
def test_an_iso_week_is_the_standard_librarys(day):
    assert parse_when(day.strftime("%G-W%V"), True, "iso").first == day - timedelta(day.weekday())


@pytest.mark.parametrize(
    ("numbers", "years"),
    [("mmwr", [2003, 2008, 2014, 2020, 2025]), ("iso", [2004, 2009, 2015, 2020, 2026])],
)
def test_the_years_with_53_weeks(numbers, years):
    assert [y for y in range(2000, 2030) if parse_when(f"{y}-W53", True, numbers)] == years
    assert parse_when("2025-W00", True, numbers) is None


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("year,week\n2025,53", MMWR, MMWR_53),
        ("year,week\n2025,Week 08", MMWR, MMWR_8),
        ("year,week\n2025,2025-W53", MMWR, MMWR_53),
        ("date\n2025-W53", MMWR, MMWR_53),
        ('date\n"Week 53, 2025"', MMWR, MMWR_53),
        ("date\n2025-W08/2025-W53", MMWR, (MMWR_8[0], MMWR_53[1])),
        ("date,until\n2025-W08,2025-W53", MMWR, (MMWR_8[0], MMWR_53[1])),
        ("year,week\n2025,8", {}, ISO_8),
        ("year,week\n2025.0,8.0", {}, ISO_8),
        ("year,month\n2025.0,2.0", {}, (date(2025, 2, 1), date(2025, 2, 28))),
        ("year,week\n2025,", {}, (date(2025, 1, 1), date(2025, 12, 31))),
        ("week\n2025-08", {}, ISO_8),
        ("week_start\n2025-02-17", {}, ISO_8),
        ("year,ISO week\n2025,8", MMWR, ISO_8),
        ("iso_year,week\n2025,8", MMWR, ISO_8),
        ("year,week\n2025,8", MMWR | {"intake": {"week_numbers": "iso"}}, ISO_8),
        ("year,week\n2025,8", {"intake": {"week_numbers": "mmwr"}}, MMWR_8),
        ("MMWR Year,week\n2025,53", {}, MMWR_53),
        ("year,mmwr_year,mmwr_week\n2026,2025,53", {}, MMWR_53),
        ("epiweek\n202553", {}, MMWR_53),
        ("year,MMWR Wk\n2025,53", {"intake": {"columns": {"week": "MMWR Wk"}}}, MMWR_53),
        ("year,iso_week,mmwr_week\n2025,8,8", MMWR, MMWR_8),
        ("year,iso_week,mmwr_week\n2025,8,8", {}, ISO_8),
    ],
)
def test_the_header_decides_and_then_the_settings(days, text, settings, expected):
    assert days(text, settings) == expected


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("year,week\n2025,53", {}, "'53' is no week of that year, counted in ISO weeks"),
        ("year,week\n2026,53", MMWR, "'53' is no week of that year, counted in MMWR weeks"),
        ("year,week\n2025,8\n2025,NA", {}, "row 3: week: '' is empty, unlike others"),
        ("week\n53", MMWR, "a year with one of its MMWR weeks"),
        ("iso_year,epiweek\n2025,8", {}, "one is ISO and the other MMWR"),
    ],
)
def test_faults_are_named(days, text, settings, message):
    with pytest.raises(InputError, match=message):
        days(text, settings)


def test_reports_follow_the_period(tmp_path):
    (tmp_path / "t.csv").write_text("label,lat,lon,date\naedes,5,10,2025-W53\n")
    [report] = read_inputs([str(tmp_path / "t.csv")], None, Settings(**MMWR).intake).submissions
    assert (report.observed_on, report.observed_until) == MMWR_53
