import json
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
import pytest
from typer.testing import CliRunner

from bitesurv.cli.main import app
from bitesurv.errors import InputError
from bitesurv.settings.surveillance import ScoreSettings
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.backtest.comparison import BacktestOptions, run_backtest
from bitesurv.surveillance.backtest.past import ARRIVAL_COLUMNS, past_of
from bitesurv.surveillance.backtest.replay import replay
from bitesurv.surveillance.workspace import Workspace
from tests.surveillance.chicago import chicago_settings
from tests.surveillance.stores import copy_of, photo, report, reports, week


def test_the_score_beats_both_baselines_on_chicagos_traps(test_data, tmp_path):
    settings = chicago_settings(test_data, tmp_path, 2019)
    found = run_backtest(None, settings, BacktestOptions(fit_until=date(2015, 12, 31))).comparison
    skill = {name: value.spearman for name, value in found.skill.items()}
    assert skill["score"] > max(skill["persistence"], skill["seasonal_average"], 0.67)
    assert list(found.by_year) == [2016, 2017, 2018, 2019]


def test_a_replay_knows_only_what_had_arrived(programme):
    def friday(number):
        return datetime.combine(week(number) + timedelta(days=4), time())

    mistaken = [photo("aedes") for _ in range(40)]
    programme.night(mistaken, at=friday(0))
    programme.night(reports(culex=60) + reports(week(1), culex=20), at=friday(1))
    programme.review(mistaken, label="culex", reviewed_at=friday(1))
    with Workspace() as workspace:
        load_record(workspace, programme.store)
        history = replay(workspace, "dengue")
        assert workspace.value("select max(score) from risk where disease = 'dengue'") < 0.05
    first, second = history.scores(ScoreSettings())[1]
    assert first > 0.5 > 0.05 > second
    events = [(x["taxon"], x["event"]) for x in history.alerts.to_pylist()]
    assert [event for taxon, event in events if taxon == "aedes"] == ["raised", "retracted"]


def test_the_command_compares_with_cases(programme):
    aedes = (10 + 9 * np.sin(np.arange(40) / 4)).round().astype(int)
    rows = [row for n, x in enumerate(aedes) for row in reports(week(n), aedes=x, culex=20 - x)]
    cases = "".join(f"North,{week(n + 4)},dengue,{x}\n" for n, x in enumerate(aedes))
    programme.night(rows, tables={"cases": f"region,date,disease,cases\n{cases}"})
    command = ["backtest", "--store", programme.store.files.url()]
    result = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    score, persistence = result["comparison"]["skill"].values()
    assert score["low"] < score["spearman"] < score["high"]
    assert score["spearman"] > persistence["spearman"]
    assert result["region_years"] == 2
    assert "per region-year" in CliRunner().invoke(app, command).stdout
    with pytest.raises(InputError, match="--disease dengue --against cases"):
        run_backtest(programme.store, None, BacktestOptions(disease="malaria"))


def test_the_outcomes_on_offer_are_those_that_the_traps_table_counts(programme):
    """Most Aedes carry dengue first, but this one does not."""
    traps = "region,trap,date,taxon,count,positive\nSouth,A,2019-06-04,Aedes hensilli,9,yes\n"
    programme.night(reports(aedes=5), tables={"traps": traps})
    with pytest.raises(InputError, match=r"outcome: --disease chikungunya --against traps\.$"):
        run_backtest(programme.store, None, BacktestOptions(disease="malaria"))


def test_the_past_has_the_encounters_that_the_rows_of_that_time_give(programme):
    times = [datetime(2019, 6, day) for day in (4, 11, 18, 25)]
    kept, reviewed, corrected, grows = photo(), photo(), report(), photo("culex")
    programme.night(
        [kept, reviewed, corrected, grows, photo(), report(version_of="x")], at=times[0]
    )
    programme.night([copy_of(kept), corrected | {"expert_label": "tick"}, report()], at=times[1])
    programme.review([reviewed], label="anopheles", reviewed_at=times[2])
    second_photo = photo(report_id=grows["report_id"], verdict={"confidence": 0.99})
    programme.night([second_photo, report("culex", version_of="x"), photo()], at=times[3])

    with Workspace() as quick, Workspace() as plain:
        for workspace in (quick, plain):
            load_record(workspace, programme.store)
        whole = {name: plain.table(f"from {name}") for name in ARRIVAL_COLUMNS}
        query, seen = "from encounters order by encounter_id", []
        with past_of(quick) as past:
            assert len(past.unchanging_encounters) == 3
            for cutoff in (at + timedelta(days=1) for at in times):
                past.go_to(cutoff)
                for name, column in ARRIVAL_COLUMNS.items():
                    plain.put(name, whole[name].filter(pc.field(column) < cutoff))
                seen.append(plain.rows(query))
                assert quick.rows(query) == seen[-1]
        assert quick.rows(query) == seen[-1]
    assert all(one != other for one, other in pairwise(seen))
