"""The score against Chicago's West Nile traps, citywide.

python -m benchmarks.surveillance.chicago
"""

import os
import tempfile
from datetime import date
from pathlib import Path

from bitesurv.cli.commands.backtest import print_backtest
from bitesurv.surveillance.backtest.comparison import BacktestOptions, run_backtest
from tests.surveillance.chicago import chicago_settings


def main():
    data = Path(os.environ["BITESURV_TEST_DATA"])
    trials = {
        "Fitted on 2007 to 2015, tested on 2016 to 2019": (2015, 2019, {}),
        "The same by the dates of testing": (2015, 2019, {"own_weeks": False}),
        "Fitted on 2007 to 2010, tested on 2011 to 2014": (2010, 2014, {}),
        "The same with temperature": (2010, 2014, {"temperature": True}),
    }
    for title, (fit_until, last_year, options) in trials.items():
        with tempfile.TemporaryDirectory() as folder:
            settings = chicago_settings(data, Path(folder), last_year, **options)
            print(f"\n== {title}\n")
            print_backtest(
                run_backtest(None, settings, BacktestOptions(fit_until=date(fit_until, 12, 31)))
            )


if __name__ == "__main__":
    main()
