"""The scan for clusters on Mosquito Alert's real places: how often it finds one that is not there,
and how often one that was planted.

    python -m benchmarks.surveillance.clusters

Each run takes the twelve weeks up to a random day from July to October, and shuffles their dates.
A planted cluster has the last seven days, and lies within about 500 m of a random report.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.surveillance.mosquito_alert import validated_reports
from bitesurv.surveillance.workspace import Workspace

RUNS = {0: 2100, 5: 300, 10: 300, 20: 300}


def shuffled_weeks(reports, planted, random):
    days = pd.to_datetime(reports["observed_on"])
    last_day = random.choice(days[days.dt.month.between(7, 10) & (days.dt.year > 2014)])
    rows = reports.assign(age=(last_day - days).dt.days).query("0 <= age < 84")
    rows = rows.assign(age=random.permutation(rows["age"]), is_planted=False)
    added = rows.iloc[[random.integers(len(rows))] * planted]
    added = added.assign(age=random.integers(7, size=planted), is_planted=True, label="aedes")
    added[["latitude", "longitude"]] += random.uniform(-0.004, 0.004, (planted, 2))
    rows = pd.concat([rows, added], ignore_index=True).assign(region="")
    return rows.assign(person=rows.index, draw=rows.index)


def main():
    reports = pd.DataFrame(validated_reports(Path(os.environ["BITESURV_TEST_DATA"])))
    # The other insects stand in for a second vector, so that two labels are scanned.
    reports = reports.rename(columns={"expert_label": "label"})
    random = np.random.default_rng(0)
    with Workspace() as workspace:
        for planted, runs in RUNS.items():
            found, sizes = 0, []
            for _ in range(runs):
                rows = shuffled_weeks(reports, planted, random)
                workspace.put("scanned_finds", pa.Table.from_pandas(rows))
                found += workspace.value(
                    "select count(*) > 0 from scanned_clusters as c join scanned_finds as f "
                    "using (label) where p_value < 0.05 and (is_planted or ?) and "
                    "km_between(c.latitude, c.longitude, f.latitude, f.longitude) "
                    "<= radius_km + 0.001",
                    not planted,
                )
                sizes.append(len(rows))
            print(
                f"{planted} planted among a median of {np.median(sizes):.0f} reports: "
                f"a significant cluster in {found} of {runs} runs ({found / runs:.1%})"
            )


if __name__ == "__main__":
    main()
