"""The outlook on Spain's weekly reports of the tiger mosquito, May to November.

python -m benchmarks.surveillance.outlook
"""

import os
from pathlib import Path

from bitesurv.surveillance.backtest.outlook_skill import outlook_skill
from tests.surveillance.spain import outlook_trials, read

YEARS = range(2018, 2023)
# Mosquito Alert had validated 41% of a week's reports by its end, and 92% a week later.
LATE = (0.92, 0.41)


def main():
    weeks = read(Path(os.environ["BITESURV_TEST_DATA"]), "province_weeks_2014_2022")
    cases = {"2018 to 2022": (YEARS,), "with late reports": (YEARS, LATE)}
    for name, case in (cases | {year: ([year],) for year in YEARS}).items():
        history, trials = outlook_trials(weeks, *case)
        skill = outlook_skill([], history, trials)
        print(
            f"{name}: {skill.forecasts:,} forecasts; score {skill.score:.2f}; over that of",
            *(f"{simple} {share:.3f};" for simple, share in skill.against.items()),
            f"intervals hold {skill.coverage:.1%};",
            f"expected over observed {trials.expected.sum() / trials.observed.sum():.2f}",
        )


if __name__ == "__main__":
    main()
