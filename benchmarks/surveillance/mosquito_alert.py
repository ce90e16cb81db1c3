"""Mosquito Alert's validated reports: their alerts, and how they agree with Spain's first
detections of the tiger mosquito, by province and year.

    python -m benchmarks.surveillance.mosquito_alert
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bitesurv.cli.commands.backtest import print_backtest
from bitesurv.night.publish import publish
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.published import published_tables
from bitesurv.store.record.schemas import SUBMISSIONS
from bitesurv.surveillance.backtest.comparison import BacktestOptions, run_backtest
from bitesurv.surveillance.user_tables.reference_data import read_reference

YEARS = range(2014, 2020)  # later years are fragments
PROVINCES = (  # in the order of their official numbers, as the bundled regions spell them
    "Álava,Albacete,Alicante,Almería,Ávila,Badajoz,Baleares,Barcelona,Burgos,Cáceres,Cádiz,"
    "Castellón,Ciudad Real,Córdoba,La Coruña,Cuenca,Gerona,Granada,Guadalajara,Gipuzkoa,Huelva,"
    "Huesca,Jaén,León,Lérida,La Rioja,Lugo,Madrid,Málaga,Murcia,Navarra,Orense,Asturias,Palencia,"
    "Las Palmas,Pontevedra,Salamanca,Santa Cruz de Tenerife,Cantabria,Segovia,Sevilla,Soria,"
    "Tarragona,Teruel,Toledo,Valencia,Valladolid,Bizkaia,Zamora,Zaragoza,Ceuta,Melilla"
)


def validated_reports(data):
    """An adult without an expert's score is unknown, and no negative. Dates are Madrid's."""
    rows = pd.read_parquet(data / "surveillance/reports/mosquito_alert.parquet")
    rows = rows[(rows["type"] == "adult") & rows["latest_version"].fillna(True)]
    rows = rows[rows["creation_time"].dt.year.isin(YEARS) & rows["lat"].notna()]
    rows = rows[rows["tiger_certainty"].isin([-2, -1, 1, 2])]
    for row in rows.itertuples():
        tiger = row.tiger_certainty > 0
        yield {
            "submission_id": str(row.Index),
            "report": row.Index,
            "version": row.Index,
            "platform": "mosquito_alert",
            "report_id": row.report_id,
            "latitude": row.lat,
            "longitude": row.lon,
            "observed_on": row.creation_time.tz_convert("Europe/Madrid").date(),
            "expert_label": "aedes" if tiger else "other_insect",
            "expert_species": "Aedes albopictus" if tiger else None,
            "revision": 0,
            "night": 1,
        }


def official_first_years(data):
    rows = pd.read_csv(
        data / "surveillance/cases/spain_albopictus_first_detection_year.csv.gz"
    ).dropna()
    years = rows.groupby(rows["NATCODE"] // 100_000 % 100)["year_detec"].min()
    names = enumerate(PROVINCES.split(","), start=1)
    return pd.Series({f"{name}, Spain": years.get(number, np.inf) for number, name in names})


def main():
    data = Path(os.environ["BITESURV_TEST_DATA"])
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder, create=True)
        history = SUBMISSIONS.rows(validated_reports(data))
        store.commit({SUBMISSIONS: history} | read_reference(Settings(), None))
        print(f"{len(history):,} validated adults")
        print_backtest(run_backtest(store, None, BacktestOptions()))
        publish(store)
        with published_tables(store) as tables:
            counts = tables.sql(
                "select region, year(observed_on) as year, count_if(label = 'aedes') as tigers "
                "from encounters group by all"
            ).df()

    official = official_first_years(data)
    tigers = counts.pivot(index="region", columns="year", values="tigers").reindex(official.index)
    for year in YEARS:
        seen = np.select(
            [tigers[year] > 0, tigers[year] == 0], ["tiger", "others only"], "no report"
        )
        known = np.where(official <= year, "detected", "not detected")
        print(
            year,
            pd.Series(zip(known.tolist(), seen.tolist(), strict=True))
            .value_counts()
            .sort_index()
            .to_dict(),
        )
    first = (tigers > 0).idxmax(axis=1).where((tigers > 0).any(axis=1), np.inf)
    new = official.between(YEARS[0], YEARS[-1])
    print("\nProvinces first detected in these years, and the first validated report:")
    print(
        pd.DataFrame({"official": official, "reports": first})[new | (first < official)].to_string()
    )


if __name__ == "__main__":
    main()
