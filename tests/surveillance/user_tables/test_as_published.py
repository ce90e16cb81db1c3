"""Tables as agencies, laboratories and weather services publish them."""

from datetime import date

import pytest

from bitesurv.errors import InputError
from tests.intake.test_forms import zipped

CHICAGO = "41.9,-87.9"
ILLINOIS = "Illinois, United States of America"
POOLS = "trap,date,species,count,lat,lon"


def column(read, name):
    return [row[name] for row in read.rows]


@pytest.mark.parametrize(
    "text",
    [
        f"LATITUDE,LONGITUDE,DATE,TAVG,TMAX,TMIN\n{CHICAGO},2023-07-01,,30,20\n",
        f"-BEGIN HEADER-\nLAT,LON,YEAR,MO,DY,T2M\n{CHICAGO},2023,7,1,25\n{CHICAGO},2023,7,2,-999\n",
        f"lat,lon,YEAR,DOY,Tavg\n{CHICAGO},2023,182,25\n{CHICAGO},2023,183,M\n",
        f"latitude,longitude,elevation\n{CHICAGO},200\n\n"
        "time,temperature_2m_mean (°F)\n2023-07-01,77\n",
        f"lat,lon,date,temperature,unit\n{CHICAGO},2023-07-01,250,tenths of C\n",
    ],
)
def test_temperatures_of_weather_services(tables, text):
    day = date(2023, 7, 1)
    read = tables.read("temperatures", text)
    span = {"first_day": day, "last_day": day, "is_normal": False}
    assert read.rows == [{"region": ILLINOIS, "celsius": 25} | span]
    assert "mean 25.0 °C" in read.said


def test_a_winter_in_fahrenheit_is_refused_until_its_unit_is_given(tables):
    text = "lat,lon,date,TAVG\n" + "".join(f"{CHICAGO},2023-01-{d:02},32\n" for d in range(1, 9))
    assert column(tables.read_as_advised("temperatures", text, "January"), "celsius") == [0] * 8
    assert tables.read("temperatures", text, fixed={"unit": "C"}).rows[0]["celsius"] == 32
    assert (
        tables.read("temperatures", text.replace(CHICAGO, "-31.9,116.5")).rows[0]["celsius"] == 32
    )


@pytest.mark.parametrize(
    ("name", "text", "options", "words"),
    [
        (
            "temperatures",
            f"lat,lon,date,TAVG\n{CHICAGO},2023-07-01,\n",
            {},
            "nothing is under 'TAVG'",
        ),
        ("cases", "region,date,disease,cases\nSoria,2019,measles,1\n", {}, "no usable row"),
        ("ranges", "region,taxon,source\nSoria,aedes,survey\n", {}, 'status = "established"'),
        ("effort", "region,date,effort\nSoria,2019,1\n", {"columns": {"efort": "a"}}, "`efort`"),
        ("effort", "region,date,effort\nSoria,2019,1\n", {"columns": {"date": "d"}}, "'d', which"),
        ("effort", "region,date,effort\nSoria,2019,1\n", {"only": {"region": "x"}}, "no row with"),
        ("effort", "region,date,effort\nSoria,2019,1\n", {"fixed": {"date": 2020}}, "has it too"),
    ],
)
def test_refusals(tables, name, text, options, words):
    with pytest.raises(InputError, match=words):
        tables.read(name, text, **options)


def test_a_status_under_an_unknown_header_is_never_taken_for_established(tables):
    text = "region,Species,County_Status\nSoria,Ixodes,Reported\nLugo,Ixodes,No records\n"
    read = tables.read_as_advised("ranges", text, "'County_Status' looks like one")
    assert column(read, "status") == ["no_data", "introduced"]


def test_ecdcs_wordings_and_the_users_own(tables):
    words = ["Anticipated Absent", "Obs. absent", "Confirmed Absent", "Ausente"]
    places = ["Soria", "Lugo", "Teruel", "Huesca"]
    text = "region,status\n" + "".join(map("{},{}\n".format, places, words))
    options = {"fixed": {"taxon": "Aedes albopictus"}, "values": {"status": {"ausente": "absent"}}}
    assert column(tables.read("ranges", text, **options), "status") == ["absent"] * 4


def test_results_and_their_virus_under_unknown_headers(tables):
    text = f"{POOLS},target,outcome\n" + "".join(
        f"{trap},2023-08-01,Cx stigmatosoma,50,{CHICAGO},WNV,{result}\n"
        for trap, result in enumerate(["Confirmed", "Confirmed", "Negative"])
    )
    read = tables.read_as_advised("traps", text, "(?s)'outcome'.*'target'")
    assert "150 specimens in 3 trap nights; 2 of 3 pools positive for west_nile" in read.said
    assert set(column(read, "taxon")) == {"Culex"}


def test_a_row_of_totals_is_skipped_with_a_note(tables):
    read = tables.read("traps", f"{POOLS}\nT,2023-08-01,culex,4,{CHICAGO}\nTotal,,,4,,\n")
    assert column(read, "specimens") == [4]
    assert "Row 3 is skipped: it is a total." in read.said


def test_a_point_wins_over_a_countys_name(tables):
    read = tables.read("traps", f"county,{POOLS}\nSuffolk,T,2023-08-01,culex,4,40.87,-72.85\n")
    assert column(read, "region") == ["New York, United States of America"]
    assert "names 'Suffolk, United Kingdom'" in read.said


@pytest.mark.parametrize(
    ("header", "rows", "nights"),
    [
        ("site,lat,lon", ["A,41.90,-87.9", "A,41.91,-87.9", "A,41.91001,-87.9"], 2),
        ("site,trap_no,region", ["A,1,Soria", "A,2,Soria", "B,1,Soria"], 3),
        ("trap,set_date,num_trap,region", ["A,2023-07-29,2,Soria"], 6),
    ],
)
def test_trap_nights(tables, header, rows, nights):
    text = "\n".join(
        [f"date,genus,species,count,{header}", *(f"2023-08-01,Culex,pipiens,5,{r}" for r in rows)]
    )
    read = tables.read("traps", text)
    assert f" in {nights} trap nights" in read.said
    assert set(column(read, "species")) == {"Culex pipiens"}


@pytest.mark.parametrize("pool", ["pool_id", "batch"])
def test_a_pool_that_is_tested_for_three_viruses_is_one_catch(programme, pool):
    rows = [
        f"North,T,2019-08-01,Cx tarsalis,50,{number},{virus},{result}"
        for number, result in ((1, "negative"), (2, "positive"))
        for virus in ("SLEV", "WNV", "WEEV")
    ]
    text = "\n".join([f"region,trap,date,species,count,{pool},virus,result", *rows])
    ask = programme.night([], tables={"traps": text}).tables()
    assert ask("select vectors, pools, positive_pools from trap_counts") == [(100, 2, 1)]


def test_weekly_dates_stand_for_their_weeks(tables):
    text = "region,disease,{},cases\n" + "".join(
        f"Soria,dengue,2023-03-{d},7\n" for d in (12, 19, 26)
    )
    for read in (
        tables.read("cases", text.format("data_iniSE"), columns={"date": "data_iniSE"}),
        tables.read_as_advised("cases", text.format("date"), "all Sundays"),
    ):
        assert [day.day for day in column(read, "last_day")] == [18, 25, 1]


def test_a_year_never_stands_for_weeks_under_an_unknown_header(tables):
    text = "region,disease,year,kw,cases\nSoria,dengue,2023,31,1\nSoria,dengue,2023,32,2\n"
    read = tables.read_as_advised("cases", text, "'kw'")
    assert column(read, "first_day") == [date(2023, 7, 31), date(2023, 8, 7)]


def test_cases_zipped_by_year_by_origin_and_among_animals(tables):
    wide = zipped({"README.txt": "About", "a/lyme.csv": "region,Cases2001,cases2002\nSoria,3,4\n"})
    read = tables.read("cases", wide, fixed={"disease": "lyme"})
    assert [(row["first_day"].year, row["cases"]) for row in read.rows] == [(2001, 3), (2002, 4)]
    split = "region,year,disease,cases,local_cases,imported_cases\nSoria,2023,dengue,9,1,6\n"
    rows = tables.read("cases", split).rows
    assert [(row["imported"], row["cases"]) for row in rows] == [(False, 1), (True, 6), (None, 2)]
    hosts = "region,year,disease,cases,host\nSoria,2023,WNV,2,humans\nSoria,2023,WNV,30,birds\n"
    read = tables.read_as_advised("cases", hosts, "'host'")
    assert "1 of 2 used; 2023-01-01 to 2023-12-31; Soria, Spain" in read.said
    assert column(read, "cases") == [2]
