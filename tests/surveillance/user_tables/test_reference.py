from datetime import date
from pathlib import Path

import pytest

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.store.record.reference_schemas import CASES
from bitesurv.surveillance.user_tables.reference_data import read_reference


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        settings = {"surveillance": {"tables": {name: tmp_path / "table.csv"}}}
        tables = read_reference(Settings.model_validate(settings), None)
        [rows] = [rows for table, rows in tables.items() if table.name == name]
        return [tuple(row.values()) for row in rows.to_pylist()]

    return read


AUGUST = date(2019, 8, 1), date(2019, 8, 31)


@pytest.mark.parametrize(
    "text",
    [
        'region,date,disease,cases\n"Málaga, Spain",2019-08,west_nile,1200\n',
        "\ufeffCases by month\r\n\r\nProvince;Year;Month;Disease;Cases\r\n"
        "MALAGA;2019;August;WNV;1.200\r\n",
        "lat\tlon\tfrom\tto\tdisease\tcount\n36.8\t-4.5\t1 Aug 2019\t31/08/2019\tWest Nile\t1200\n",
        "region,year,month,disease,cases\nmálaga,2019,8,west nile,1200\nMadrid,2019,8,dengue,NA\n",
    ],
)
def test_cases_as_people_save_them(read, text):
    assert read("cases", text) == [("Málaga, Spain", *AUGUST, "west_nile", 1200, None)]


def test_fahrenheit_is_converted_only_when_it_is_named(read):
    assert read("temperatures", "region,date,temp (°F)\nMadrid,2019-08,77\n") == [
        ("Madrid, Spain", *AUGUST, 25, False)
    ]
    with pytest.raises(InputError, match="row 2: temp: 77 is no temperature in C"):
        read("temperatures", "region,date,temp\nMadrid,2019-08,77\n")


def test_a_row_of_totals_is_skipped(read):
    assert read("populations", "region,population\nSoria,9\nTotal,9\n") == [("Soria, Spain", 9)]
    assert len(read("effort", "region,date,effort\nSoria,2019,9\nTotal,,9\n")) == 1


def test_a_taxon_with_a_no_break_space_is_the_same_name(read):
    assert read("taxa", "taxon,rank,parent\nAedes\xa0novus,species,Aedes\n")[0][0] == "Aedes novus"


def test_a_wider_area_stands_for_its_regions(read):
    assert len(read("pathogens", "region,disease\nSpain,west_nile\n")) == 52


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("populations", "region,population\nBarcelonna,5\n", "Is it 'Barcelona, Spain'"),
        ("populations", "region,population\nCórdoba,5\n", "could be 'Córdoba, Argentina' or"),
        ("populations", "region,population\nSpain,5\n", "is a wider area"),
        (
            "populations",
            "region,population\nMadrid,5\nmadrid,6\n",
            "row 3: .*more than one population: see row 2",
        ),
        ("populations", "place,population\nMadrid,5\n", "needs a column `region`"),
        ("cases", "region,date,disease,cases\nMadrid,,dengue,1\n", "date: '' is empty"),
        ("cases", "region,disease,cases\nMadrid,dengue,1\n", "needs a column `date`"),
        ("cases", "region,date,disease,cases\nMadrid,01/02/2019,dengue,1\n", "date_order"),
        ("cases", "region,year,week,disease,cases\nMadrid,2019,60,dengue,1\n", "no week of"),
        ("ranges", "region,taxon,status\nMadrid,aedes,perhaps\n", "'perhaps' is none of"),
        ("traps", "region,trap,date,taxon,count\nMadrid,T,2019-08-01,,4\n", "count is above 0"),
        ("diseases", "disease,taxon\ndengue,mosquito bite\n", "is not in the table of taxa"),
        ("diseases", "disease,taxon\ndengue,aedes\nDengue,Aedes\n", "listed twice"),
        ("diseases", "disease,taxon,min_c,best_c,max_c\nx,aedes,20,10,30\n", "must lie between"),
        ("diseases", "disease,taxon\n", "names no vector"),
    ],
)
def test_faults_are_named(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_a_table_stays_until_it_is_replaced_or_removed(programme):
    programme.night([], tables={"cases": "region,date,disease,cases\nNorth,2019,dengue,1\n"})
    assert read_reference(programme.settings, None, programme.store) == {}
    notes = []
    assert read_reference(Settings(), None, programme.store, notes.append) == {}
    assert notes == ["Using the tables of an earlier run: cases."]
    removed = Settings(surveillance={"tables": {"cases": False}})
    assert len(read_reference(removed, None, programme.store)[CASES]) == 0


def test_new_regions_never_strand_a_stored_table(programme):
    programme.night([], tables={"cases": "region,date,disease,cases\nNorth,2019,dengue,1\n"})
    with pytest.raises(InputError, match=r"'North'.*`cases = false`"):
        read_reference(Settings(), Path("world"), programme.store)
