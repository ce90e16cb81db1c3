"""Real tables load through settings alone, and their printed totals are DuckDB's sums."""

import duckdb
import pytest

from bitesurv.settings import Settings
from bitesurv.surveillance.user_tables.reference_data import read_reference

CHICAGO = {"region": "Illinois"}
OPEN_DENGUE = {"date": "calendar_start_date", "until": "calendar_end_date", "cases": "dengue_total"}
DENGAI_CITIES = {"region": {"sj": "Puerto Rico, Puerto Rico", "iq": "Loreto"}}
COUNTRIES = "ne_admin0_50m.parquet"


def cases(total, where="true"):
    return f"select format('{{:,}} cases of', sum({total})::bigint) from t where {where}"


@pytest.mark.parametrize(
    ("name", "file", "options", "regions", "query"),
    [
        (
            "traps",
            "traps/chicago_wnv_pools_2007_2019.csv.gz",
            {"fixed": CHICAGO},
            None,
            "select format('{:,} specimens in {:,} trap nights; {:,} of {:,} pools positive', "
            'sum("Mosquito number")::bigint, count(distinct (Trap, "Trap type", Date::date)), '
            "count(*) filter (\"WNV Present\" = 'positive'), count(*)) from t",
        ),
        (
            "temperatures",
            "traps/chicago_weather_2007_2014.csv.gz",
            {"fixed": CHICAGO | {"unit": "F"}},
            None,
            "select format('mean {:.1f} °C', "
            "(avg(coalesce(try_cast(Tavg as double), (Tmin + Tmax) / 2)) - 32) / 1.8) from t",
        ),
        (
            "cases",
            "cases/italy_wnv_province_bulletin.csv.gz",
            {"columns": {"date": "data"}, "fixed": {"disease": "WNV"}, "only": {"host": "humans"}},
            None,
            cases("try_cast(new_cases as int)", "host = 'humans'"),
        ),
        (
            "cases",
            "cases/italy_dengue_monthly.csv",
            {"fixed": {"disease": "dengue", "region": "Italy"}},
            COUNTRIES,
            cases("cases"),
        ),
        (
            "cases",
            "cases/dengai_weekly.csv.gz",
            {"columns": {"region": "city", "cases": "total_cases"}, "values": DENGAI_CITIES}
            | {"fixed": {"disease": "dengue"}},
            None,
            cases("total_cases"),
        ),
        (
            "temperatures",
            "cases/dengai_weekly.csv.gz",
            {"columns": {"region": "city", "temperature": "reanalysis_air_temp_k"}}
            | {"values": DENGAI_CITIES},
            None,
            "select format('mean {:.1f} °C', avg(reanalysis_air_temp_k) - 273.15) from t",
        ),
        (
            "cases",
            "cases/us_lyme_county_year.csv.gz",
            {"columns": {"region": "stname"}}
            | {"values": {"region": {"Massachussetts": "Massachusetts"}}}
            | {"fixed": {"disease": "lyme", "area": "United States of America"}},
            None,
            "select format('{:,} cases of', sum(value)::bigint) "
            "from (unpivot t on columns('(?i)^cases'))",
        ),
        (
            "cases",
            "cases/opendengue_national.parquet",
            {"columns": OPEN_DENGUE | {"region": "adm_0_name"}, "fixed": {"disease": "dengue"}}
            | {"only": {"adm_0_name": ["BRAZIL", "PERU", "THAILAND"]}},
            COUNTRIES,
            cases("dengue_total", "adm_0_name in ('BRAZIL', 'PERU', 'THAILAND')"),
        ),
        (
            "cases",
            "cases/opendengue_temporal_non_americas.parquet",
            {"columns": OPEN_DENGUE | {"region": "adm_0_name"}, "fixed": {"disease": "dengue"}}
            | {"only": {"adm_0_name": "JAPAN", "S_res": "Admin1"}},
            COUNTRIES,
            cases("dengue_total", "adm_0_name = 'JAPAN' and S_res = 'Admin1'"),
        ),
    ],
)
def test_total(test_data, name, file, options, regions, query):
    folder, said = test_data / "surveillance", []
    settings = Settings(surveillance={"tables": {name: {"file": folder / file} | options}})
    read_reference(settings, regions and folder / "boundaries" / regions, summarise=said.append)
    [(total,)] = duckdb.execute(f"with t as (from '{folder / file}') {query}").fetchall()
    assert f"Total        {total}" in said[-1]
