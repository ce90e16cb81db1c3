from datetime import date, timedelta
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.settings.tables import TableSource
from bitesurv.surveillance.regions.gazetteer import Gazetteer, Place
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.surveillance.user_tables import precedence
from bitesurv.surveillance.user_tables.reference_data import READERS
from bitesurv.surveillance.user_tables.table_reader import TableReader
from bitesurv.taxonomy import Diseases, Taxonomy
from tests.surveillance.stores import report

SORIA, MADRID = "Soria, Spain", "Madrid, Spain"
DAY = date(2019, 8, 1)


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer(world_regions(), Settings().surveillance.regions)


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, gazetteer, notes):
    diseases = Diseases((), Taxonomy.bundled())
    reader = TableReader(gazetteer, diseases, Settings().intake, notes.append)

    def read(name, *lines):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return READERS[name](reader, TableSource(file=tmp_path / "t.csv")).to_pylist()

    return read


@pytest.mark.parametrize(
    ("area", "own", "expected"),
    [
        ("circulates", "absent", [False]),
        ("absent", "circulates", [True]),
        ("circulates", "unknown", []),
        ("circulates", "", [True]),
    ],
)
def test_a_regions_word_on_a_pathogen_wins(read, area, own, expected):
    for lines in permutations([f"Spain,dengue,{area}", f"Soria,dengue,{own}"]):
        rows = read("pathogens", "region,disease,status", *lines)
        assert [row["circulates"] for row in rows if row["region"] == SORIA] == expected
        assert [row["circulates"] for row in rows if row["region"] == MADRID] == [area != "absent"]


@pytest.mark.parametrize(
    ("area", "own", "genus", "species"),
    [
        ("Ae. aegypti,established", "Ae. aegypti,absent", None, "absent"),
        ("Ae. aegypti,absent", "Ae. aegypti,introduced", None, "introduced"),
        ("Ae. aegypti,established", "Ae. aegypti,unknown", None, "no_data"),
        ("Ae. aegypti,established", "Ae. aegypti,", None, "established"),
        ("Aedes,established", "Ae. aegypti,absent", "established", "absent"),
        ("Ae. aegypti,established", "Aedes,absent", "absent", "absent"),
        ("Ae. aegypti,established", "Aedes,unknown", "no_data", "no_data"),
        ("Ae. aegypti,established", "Aedes,introduced", "introduced", "introduced"),
        ("Ae. aegypti,absent", "Aedes,established", "established", "absent"),
        ("Ae. aegypti,established", "Aedes unlistedus,absent", None, "established"),
        ("Ae. aegypti,established", "Aedes unlistedus,introduced", "introduced", "established"),
        ("Aedes,established", "Aedes unlistedus,introduced", "established", None),
        ("Aedes unlistedus,established", "Aedes,absent", "absent", None),
    ],
)
def test_a_regions_word_on_a_taxon_wins(read, area, own, genus, species):
    for lines in permutations([f"Spain,{area}", f"Soria,{own}"]):
        rows = [r for r in read("ranges", "region,taxon,status", *lines) if r["region"] == SORIA]
        expected = {"Aedes": genus, "Aedes aegypti": species}
        assert [(row["taxon"], row["status"], row["known"]) for row in rows] == [
            (taxon, status, status in ("established", "introduced"))
            for taxon, status in expected.items()
            if status
        ]


@pytest.mark.parametrize("place", ["Spain", "Soria"])
@pytest.mark.parametrize(
    ("name", "column", "subject"), [("pathogens", "disease", "zika"), ("ranges", "taxon", "Culex")]
)
def test_equal_rows_that_contradict_are_both_named(read, place, name, column, subject):
    lines = [f"{place},{subject},{status}" for status in ("present", "unknown", "absent")]
    assert read(name, f"region,{column},status", *lines[:2], lines[0])
    with pytest.raises(InputError, match=f"row 4: .*{place}.* for {subject} in row 2"):
        read(name, f"region,{column},status", *lines)


def test_presence_at_one_point_is_presence_in_the_region(read):
    rows = read("ranges", "lat,lon,taxon,status", "41.7,-2.5,Culex,no", "41.6,-2.6,Culex,yes")
    assert [(row["region"], row["status"]) for row in rows] == [(SORIA, "established")]


def test_an_areas_temperatures_fill_the_days_left(read, notes):
    lines = "Spain,2019-08,30", "Soria,2019-08-10,20", "Soria,2019-08-11,NA"
    rows = read("temperatures", "region,date,temp", *lines)
    assert sorted(
        (row["first_day"].day, row["last_day"].day, row["celsius"])
        for row in rows
        if row["region"] == SORIA
    ) == [(1, 9, 30), (10, 10, 20), (11, 31, 30)]
    assert notes == []
    assert len(read("temperatures", "region,date,temp", lines[1], "Soria,2019-08-10,22")) == 2
    assert "rows 2 and 3 give 'Soria, Spain' two temperatures" in notes[0]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "area"]), st.integers(0, 20), st.integers(0, 9)))
)
def test_each_day_has_its_own_temperatures_or_else_the_areas(spans):
    places = {"a": Place("a"), "b": Place("b"), "area": Place("area", ("a", "b", "c"))}
    readings = [
        precedence.TemperatureRow(
            row, places[name], DAY + timedelta(at), DAY + timedelta(at + more), row
        )
        for row, (name, at, more) in enumerate(spans)
    ]
    table = precedence.temperatures(readings, are_normals=False).drop_columns("is_normal")
    rows = [tuple(row.values()) for row in table.to_pylist()]
    given_rows = [(reading.place.name, *reading[2:]) for reading in readings]
    for day in (DAY + timedelta(number) for number in range(-1, 31)):

        def on(rows, place, day=day):
            return sorted(
                c for name, first, last, c in rows if name == place and first <= day <= last
            )

        for region in "abc":
            assert on(rows, region) == (on(given_rows, region) or on(given_rows, "area"))


def test_a_cold_region_stays_cold_in_a_warm_country(programme):
    programme.regions = None
    text = "region,date,temperature\nSpain,2019,28\nSoria,2019-06,2\n"
    ask = programme.night(
        [report(latitude=41.7, longitude=-2.5)], tables={"temperatures": text}
    ).tables()
    assert ask(
        "select region, suitable_days > 0, days from suitability join regions using (region_number)"
        " where disease = 'dengue' and period = period_of(date '2019-06-12')"
        f" and region in ('{SORIA}', '{MADRID}') order by region"
    ) == [(MADRID, True, 7), (SORIA, False, 7)]


@pytest.mark.parametrize(
    ("name", "header", "total", "own"),
    [
        ("cases", "date,disease,cases", "2019,dengue,9", "2019,dengue,4"),
        ("effort", "date,effort", "2019,9", "2019,4"),
        ("populations", "population", "9", "4"),
        ("traps", "trap,date,taxon,count", ",,,9", "T1,2019-08-01,Culex,4"),
    ],
)
def test_a_total_beside_its_regions_is_not_counted(read, notes, name, header, total, own):
    header, total, own = f"region,{header}", f"Spain,{total}", f"Soria,{own}"
    assert read(name, header, total, own) == read(name, header, own) != []
    assert "left out the totals of wider areas" in notes[0]
    assert "row 2 ('Spain')" in notes[0]
    with pytest.raises(InputError, match="'Portugal' is a wider area"):
        read(name, header, total.replace("Spain", "Portugal"), own)


def test_a_trap_in_a_wider_area_is_placed_by_its_point(read):
    [row] = read("traps", "region,lat,lon,trap,date,taxon,count", "Spain,41.7,-2.5,T,2019,Culex,4")
    assert row["region"] == SORIA


def test_a_country_is_never_taken_for_its_namesake(read):
    with pytest.raises(InputError, match="could be 'Mali, Guinea' or 'all of Mali'"):
        read("pathogens", "region,disease", "Mali,malaria")
    rows = read("pathogens", "region,disease", "All of Mali,malaria")
    assert {row["region"].rpartition(", ")[2] for row in rows} == {"Mali"}
