"""Whatever happens to a table's columns, the result is the clean one's or a message names them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitesurv.errors import InputError

PLACES = {"region": ["Soria", "Soria", "Lugo"]}
DAYS = {"year": [2023] * 3, "month": [7, 7, 8], "day": [3, 4, 3]}
CLEAN = {
    "temperatures": PLACES | DAYS | {"temperature": [20, 21, 22]},
    "effort": PLACES | {"year": [2023] * 3, "week": [30, 31, 30], "effort": [1.5, 2, 3]},
    "cases": PLACES
    | {"date": ["2023-07-03", "2023-07-05", "2023-08-03"], "disease": ["dengue", "zika", "WNV"]}
    | {"cases": [1, 2, 3], "imported": ["local", "imported", "local"]},
    "populations": {"region": ["Soria", "Teruel", "Lugo"], "population": [9, 13, 32]},
    "pathogens": PLACES | {"disease": ["dengue", "WNV", "zika"], "status": ["no", "yes", "no"]},
    "ranges": PLACES
    | {"taxon": ["aedes", "culex", "aedes"], "status": ["absent", "established", "introduced"]},
    "traps": PLACES
    | {"trap": ["A", "B", "C"], "date": ["2023-07-03"] * 3, "taxon": ["aedes"] * 3}
    | {"count": [5, 6, 7], "positive": ["pos", "neg", "neg"], "disease": ["zika"] * 3},
}
# Without these a table says less, but still something. It must then say what it made of that.
SAYS_WHEN_DROPPED = {
    "month": "",
    "day": "",
    "week": "",
    "imported": "",
    "status": "With no `status`",
    "positive": "no pool has a result",
    "disease": "first disease",
}
ADDED = {
    "notes": ["seen twice", "", "x"],
    "checked": ["yes", "no", "yes"],
    "updated": ["2024-01-05"] * 3,
    "serial": [1, 2, 3],
    "Year of entry": [2024] * 3,
    "total": [50, 60, 70],
}


def as_csv(columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


@pytest.mark.parametrize("name", CLEAN)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(data=st.data())
def test_renamed_added_and_dropped_columns(tables, name, data):
    clean = CLEAN[name]
    changed = data.draw(st.sampled_from([None, *clean]))
    header = data.draw(st.sampled_from([None, "Spalte 7", f"{changed}_2023", f"my {changed}"]))
    added = {each: ADDED[each] for each in data.draw(st.sets(st.sampled_from(sorted(ADDED))))}
    columns = {header if each == changed else each: cells for each, cells in clean.items()} | added
    order = data.draw(st.permutations(sorted(filter(None, columns))))
    is_dropped = changed and not header
    try:
        read = tables.read(name, as_csv({each: columns[each] for each in order}))
    except InputError as error:
        # A list of the whole header names every column, so it does not count.
        causes = str(error).partition("Its header has")[0]
        assert changed
        assert is_dropped or f"`{changed}`" in causes or repr(header) in causes
        return
    if is_dropped:
        assert SAYS_WHEN_DROPPED[changed] in read.said
    else:
        assert read.rows == tables.read(name, as_csv(clean)).rows
    assert all(repr(each) in read.said.partition("Not read")[2] for each in added)
