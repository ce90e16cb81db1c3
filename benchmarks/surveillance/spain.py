"""The score against Spain's traps and surveys, and under altered reports.

    python -m benchmarks.surveillance.spain

The score's constants were chosen on the years up to 2021, so 2022 is the test.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from tests.surveillance import spain

RESAMPLES, BLOCK_WEEKS = 2_000, 4
NO_FEED = "Palmas|Tenerife|Ceuta|Melilla"
RIVALS = ["score", "with_effort", "share_score", "raw_count"]


def print_correlations(names, correlate, resample):
    """Each predictor's, and the score's lead over it, with 95% bootstrap intervals."""
    random = np.random.default_rng(0)
    observed = correlate(None)
    drawn = np.array([correlate(resample(random)) for _ in range(RESAMPLES)])
    own, lead = (np.nanquantile(x, [0.025, 0.975], axis=0).T for x in (drawn, drawn[:, :1] - drawn))
    for name, value, ends, leads in zip(names, observed, own, lead, strict=True):
        print(
            f"  {name:17} {value:5.2f} ({ends[0]:.2f} to {ends[1]:.2f}); the score leads by "
            f"{observed[0] - value:.2f} ({leads[0]:.2f} to {leads[1]:.2f})"
        )


def with_last(columns):
    return np.corrcoef(columns, rowvar=False)[-1, :-1]


def within(rows, names=(*RIVALS, "seasonal_average")):
    """Ranks within each province and year, pooled. Resamples keep four weeks together."""
    rows = rows.dropna(subset=[*names, "next_two_weeks"])
    seasons = [
        season[[*names, "next_two_weeks"]].to_numpy()
        for _, season in rows.groupby(["region", rows["week"].dt.year])
    ]

    def blocks(random):
        for size in map(len, seasons):
            starts = random.integers(size, size=(-(-size // BLOCK_WEEKS), 1))
            yield ((starts + np.arange(BLOCK_WEEKS)) % size).ravel()[:size]

    def correlate(chosen):
        parts = [x[rows] for x, rows in zip(seasons, chosen, strict=True)] if chosen else seasons
        return with_last(np.vstack([stats.rankdata(x, axis=0) / len(x) for x in parts]))

    print(f"{len(rows)} weeks of {len(seasons)} province-seasons")
    print_correlations(names, correlate, blocks)


def between(rows, provinces, year):
    """Season means, where no score counts as 0, against the share of people in colonised towns."""
    rows = spain.in_season(rows[~rows["region"].str.contains(NO_FEED)], year)
    means = rows[RIVALS].fillna(0).groupby(rows["region"]).mean()
    values = means.join(provinces.set_index("region")[f"colonised_share_{year}"]).to_numpy()
    print(f"{len(values)} provinces")
    print_correlations(
        RIVALS,
        lambda rows: with_last(stats.rankdata(values if rows is None else values[rows], axis=0)),
        lambda random: random.integers(len(values), size=len(values)),
    )


def first_years(data, weeks, traps):
    """Each trapped year as a programme's first, with and without monthly normal temperatures."""
    normals = pd.read_csv(data / "surveillance/outlook/spain_monthly_normals_2012_2021.csv")
    seasons = []
    for year in (2020, 2021, 2022):
        own = weeks[weeks["week"].dt.year == year]
        rows = spain.scored(own, normals=normals).assign(no_normals=spain.scored(own)["score"])
        seasons.append(spain.in_season(rows.merge(traps), year))
        print(f"\n{year} as a first year, with normals: ", end="")
        within(seasons[-1], ("score", "no_normals"))
    print("\nThe three first years together: ", end="")
    within(pd.concat(seasons), ("score", "no_normals"))


def main():
    data = Path(os.environ["BITESURV_TEST_DATA"])
    weeks, traps = (
        spain.read(data, "province_weeks_2014_2022"),
        spain.read(data, "trap_index_weekly"),
    )
    rows = spain.scored(weeks).assign(
        with_effort=spain.scored(weeks, with_effort=True)["score"],
        raw_count=weeks.groupby("region")["albopictus"].rolling(4, 1).sum().droplevel(0),
        # Of the country's reports in earlier years. That of other years' traps does worse.
        seasonal_average=weeks.groupby("week")["season_factor"].transform("median"),
    )
    trapped = rows.merge(traps)
    for years in ((2020, 2021), (2022,)):
        print(f"\nWithin a province's season, {years}: ", end="")
        within(spain.in_season(trapped, *years))
        print(f"Between provinces, {years[-1]}: ", end="")
        between(rows, spain.read(data, "provinces"), years[-1])
    first_years(data, weeks, traps)

    for years in (range(2014, 2020), range(2020, 2023), range(2020, 2022), range(2022, 2023)):
        season = spain.in_season(rows, *years)
        levels = spain.catches_by_level(season, data).assign(share=spain.level_shares(season))
        print(f"\n{years[0]} to {years[-1]}, {season['score'].count()} scores\n{levels.round(2)}")
        print(f"With a caution: {season['caution'].count() / season['score'].count():.0%}")

    medians = {
        "reports alone": spain.altered_medians(weeks),
        "with effort": spain.altered_medians(weeks, with_effort=True),
    }
    print(f"\nMedian scores\n{pd.DataFrame(medians).round(3)}")


if __name__ == "__main__":
    main()
