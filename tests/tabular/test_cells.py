from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Table, When
from bitesurv.tabular.dates import parse_when
from bitesurv.tabular.numbers import parse_degrees, parse_number

DAYS = st.dates(date(1960, 1, 1), date(2026, 1, 1))


def column(*cells, separator=",", **settings):
    table = Table("t.csv", "table", "text", {"x": "X"}, IntakeSettings(**settings), separator)
    table.rows += range(2, len(cells) + 2)
    table.cells("x").extend(cells)
    return table


@given(
    DAYS,
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
            *("%A, %d %B %Y", "%Y:%m:%d 23:59:00", "%Y-%m-%d 7:02:39 PM CDT", "%Y年%m月%d日"),
        ]
    ),
    st.booleans(),
)
def test_a_plain_spelling_gives_its_day_in_either_order(day, spelling, day_first):
    assert parse_when(day.strftime(spelling), day_first) == When(day, day)


@given(
    st.lists(DAYS, min_size=1, max_size=4), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
)
def test_a_column_of_dates_is_read_rightly_or_refused(days, spelling):
    table = column(*(day.strftime(spelling) for day in days))
    if any(day.day > 12 for day in days) or all(day.day == day.month for day in days):
        assert [when.first for when in table.dates("x")] == days
    else:
        with pytest.raises(InputError, match=r"row \d: X .* ambiguous.*date_order"):
            table.dates("x")


@given(
    st.datetimes(datetime(2002, 1, 1), datetime(2026, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S%z", "%a %b %d %Y %H:%M:%S GMT%z", "%Y/%m/%d %I:%M:%S %p %z"]
    ),
)
def test_a_time_with_an_offset_keeps_its_instant(moment, quarters, spelling):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    for text in (moment.strftime(spelling), moment.isoformat(), str(int(moment.timestamp()))):
        assert parse_when(text, True).instant == moment


@given(st.text("0123456789-/.:TZ+ WmayNS°'e,²", max_size=24) | st.text(max_size=12))
def test_no_text_crashes_a_reader(text):
    when = parse_when(text, True)
    assert when is None or when.first <= when.last
    for number in (parse_number(text, ","), parse_degrees(text, "NS")):
        assert number is None or number - number == 0


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2023", "2023-01-01", "2023-12-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("May 2023", "2023-05-01", "2023-05-31"),
        ("2020-W53", "2020-12-28", "2021-01-03"),
        ("2007-11-13/15", "2007-11-13", "2007-11-15"),
        ("2007/2008", "2007-01-01", "2008-12-31"),
        ("2023-08-23T08:17/2023-08-24T08:17", "2023-08-23", "2023-08-24"),
        ("2023-08-23T08:17/09:30", "2023-08-23", "2023-08-23"),
        ("1 May 2023 to 3 May 2023", "2023-05-01", "2023-05-03"),
        ("3 de agosto de 2023", "2023-08-03", "2023-08-03"),
        ("1. März 2023", "2023-03-01", "2023-03-01"),
        ("August 21st, 2023", "2023-08-21", "2023-08-21"),
        ("43466.75", "2019-01-01", "2019-01-01"),
    ],
)
def test_spans(text, first, last):
    assert parse_when(text, True) == When(date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize(
    "text",
    ["2023-02-30", "19-08-14", "May-19", "3 May", "12", "2023-05-03/2023-05-01", "0019-01-01"],
)
def test_no_date_is_made_up(text):
    table = column(text)
    assert table.dates("x") == [None]
    assert [(p.row, p.message) for p in table.problems] == [(2, f"X: {text!r} is not a date")]


def test_utc_by_name_is_an_instant():
    instant = parse_when("2019-08-14 00:02:39 UTC", True).instant
    assert instant == datetime(2019, 8, 14, 0, 2, 39, tzinfo=UTC)


def test_a_column_that_mixes_orders_needs_the_setting():
    cells = "13/01/2024", "01/14/2024", "01/02/2024"
    with pytest.raises(InputError, match=r"row 4.*mixes both"):
        column(*cells).dates("x")
    whens = column(*cells, date_order="month_first").dates("x")
    assert [when and when.first for when in whens] == [None, date(2024, 1, 14), date(2024, 1, 2)]


@given(st.integers(0, 89), st.integers(0, 59), st.integers(0, 599), st.booleans())
def test_every_spelling_of_a_latitude_agrees(degrees, minutes, tenths, south):
    seconds = tenths / 10
    size = degrees + minutes / 60 + seconds / 3600
    sign, letter = ("-", "S") if south else ("", "N")
    for text in (
        f"{sign}{size:.8f}",
        f"{sign}{size:.8f}".replace(".", ",").replace("-", "\u2212"),
        f"{size:.8f}° {letter}",
        f"{degrees}°{minutes}'{seconds}\"{letter}",
        f"{letter} {degrees}° {minutes}\u2032 {seconds}\u2033",
        f"{degrees} deg {minutes}' {seconds}\" {letter}",
        f"{sign}{degrees}° {minutes + seconds / 60:.7f}'",
    ):
        assert parse_degrees(text, "NS") == pytest.approx(-size if south else size, abs=1e-7), text


@pytest.mark.parametrize(
    "text", ["91", "41.3 E", "-41 N", "41°75'", "41.367.123", "41 23", "4_1", "inf", "True"]
)
def test_a_bad_latitude_is_named(text):
    table = column(text)
    assert table.latitudes("x") == [None]
    assert repr(text) in table.problems[0].message


@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=4), st.sampled_from(",.\u202f'"))
def test_counts_are_read_rightly_or_refused(counts, mark):
    table = column(*(f"{count:,}".replace(",", mark) for count in counts), separator=";")
    settled = any(count >= 10**6 or (count > 999 and count % 1000) for count in counts)
    if settled or mark not in ",." or max(counts) < 1000:
        assert table.numbers("x", low=0, whole=True) == counts
    else:
        with pytest.raises(InputError, match="decimal_mark"):
            table.numbers("x", low=0, whole=True)


def test_decimal_marks():
    assert column("1.234").numbers("x") == [1.234]
    assert column("1,234", "2,5", separator=";").numbers("x") == [1.234, 2.5]
    assert column("21,125", separator=";").numbers("x", -90, 60) == [21.125]
    assert column("1,234", decimal_mark=".").numbers("x") == [1234]
    assert column(1.234, None, float("nan"), separator=None).numbers("x") == [1.234, None, None]
    for table in (column("1,234"), column("1.234", separator=";")):
        with pytest.raises(InputError, match="ambiguous"):
            table.numbers("x")


def test_a_strict_table_lists_its_bad_cells():
    table = column("3", "NA", "ca. 4", "-1")
    assert table.numbers("x", low=0) == [3, None, None, None]
    with pytest.raises(InputError, match=r"row 4: X: 'ca. 4' is not a number from 0 up\n  row 5"):
        table.raise_problems()


def test_namibia_is_text_but_no_id():
    assert column("NA", "007").text("x") == ["NA", "007"]
    assert column("NA", "007", 12.0).ids("x") == [None, "007", "12"]
