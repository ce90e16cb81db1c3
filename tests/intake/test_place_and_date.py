from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.intake.submission import Submission, final_place_and_date, local_date
from bitesurv.photos.exif import Capture

CAMERA = Capture(-33.87, 151.21, datetime(2020, 5, 6, 7))


def settled(capture=CAMERA, **fields):
    return final_place_and_date(Submission("table", None, "a.jpg", None, **fields), capture)


@pytest.mark.parametrize(
    ("moment", "place", "day"),
    [
        ("2019-07-01T22:30Z", (41.39, 2.17), 2),  # Barcelona, in summer time
        ("2019-01-01T22:30Z", (41.39, 2.17), 1),
        ("2019-07-02T03:00Z", (41.88, -87.63), 1),
        ("2019-07-02T05:00+05:30", (41.88, -87.63), 1),
        ("2019-07-01T11:00Z", (1.87, -157.43), 2),  # Kiritimati, east of the date line's bend
        ("2019-07-01T23:30", (-33.87, 151.21), 1),
        ("2019-07-01T23:30-05:00", (None, None), 1),
    ],
)
def test_the_date_is_that_of_the_place(moment, place, day):
    assert local_date(datetime.fromisoformat(moment), *place).day == day


# A test that ran a network leaves the process flushing subnormal numbers to zero.
@given(st.floats(-90, 90, allow_subnormal=False), st.floats(-180, 180, allow_subnormal=False))
def test_every_place_has_a_date(latitude, longitude):
    day = local_date(datetime.fromisoformat("2019-07-02T00:00Z"), latitude, longitude)
    assert day in (date(2019, 7, 1), date(2019, 7, 2))


def test_the_table_wins_over_the_camera():
    row = settled(latitude=1.0, longitude=2.0, uncertainty_m=3e4, observed_on=date(2019, 1, 1))
    assert (row.latitude, row.uncertainty_m, row.observed_on) == (1, 3e4, date(2019, 1, 1))


def test_the_cameras_place_fixes_the_tables_time():
    row = settled(observed_at=datetime.fromisoformat("2019-07-01T20:00Z"))
    assert (row.latitude, row.observed_on) == (-33.87, date(2019, 7, 2))


def test_what_cannot_be_true_is_named_and_gives_way():
    row = settled(latitude=0.0, longitude=0.0, observed_on=date(2150, 1, 1))
    assert (row.latitude, row.observed_on, len(row.problems)) == (-33.87, date(2020, 5, 6), 2)
    for year in (1970, 2150):
        row = settled(Capture(taken_at=datetime(year, 1, 1)))
        assert row.observed_on is None
        assert str(year) in row.problems[0]


def test_the_cameras_error_and_problems_count_only_where_the_table_has_no_value():
    assert settled(Capture(1, 2, uncertainty_m=35), uncertainty_m=5).uncertainty_m == 35
    assert settled(Capture(1, 2, uncertainty_m=35), latitude=3, longitude=4).uncertainty_m is None
    unclear = Capture(place_problem="no place", date_problem="no date")
    assert settled(unclear).problems == ("no place", "no date")
    assert settled(unclear, latitude=3, longitude=4, observed_on=date(2019, 1, 1)).problems == ()
