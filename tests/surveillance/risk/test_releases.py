import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.sql_graph.relations import Relations

REPORTS = st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(0, 5))
COLUMNS = pa.schema(
    {"kind": pa.string(), **dict.fromkeys(("region_number", "period", "person"), pa.int64())}
)


def released(reports, min_reporters=3, window=4):
    rows = [dict(zip(COLUMNS.names, ("bite", *report), strict=True)) for report in set(reports)]
    with Relations() as relations:
        relations.set_variables(min_reporters=min_reporters, window_periods=window)
        relations.put("reporting_people", pa.Table.from_pylist(rows, COLUMNS))
        small = {"region_number": [0, 1], "has_true_counts": [False, False]}
        relations.put("regions", pa.table(small))
        query = "select region_number, period, released_in from release_batches order by all"
        return relations.execute(query).fetchall()


def test_periods_wait_for_a_third_person_but_not_for_a_whole_window():
    periods = {0: [1], 4: [2], 5: [2, 3], 7: [1], 8: [1, 2]}
    reports = [(0, period, person) for period, people in periods.items() for person in people]
    assert released(reports) == [(0, 4, 7), (0, 5, 7), (0, 7, 7)]


@given(st.lists(REPORTS, max_size=40), st.integers(1, 4), st.integers(1, 5))
def test_a_batch_is_released_as_soon_as_it_has_enough_people(reports, min_reporters, window):
    expected, waiting = [], set()
    for region, now in sorted({report[:2] for report in reports}):
        waiting = {row for row in waiting if row[0] == region and row[1] > now - window}
        waiting |= {report for report in reports if report[:2] == (region, now)}
        if len({row[2] for row in waiting}) >= min_reporters:
            expected += {(region, row[1], now) for row in waiting}
            waiting = set()
    assert released(reports, min_reporters, window) == sorted(expected)
