"""The log of runs, `undo` and `status`."""

import hashlib
import json
import sys

import pytest
from PIL import ImageFilter

from bitesurv.clock import utc_now
from bitesurv.errors import InputError
from bitesurv.maintenance.status import store_status
from bitesurv.store.opening import open_store
from bitesurv.store.record.reference_schemas import CASES
from bitesurv.store.record.schemas import RUNS
from bitesurv.store.runs import KILLED
from bitesurv.store.working_copies import expire_working_copies
from tests.demo.nights import drawing, models
from tests.intake.server import serving
from tests.nights import finish, picture, start
from tests.store.commands import HEADER, NORTH, SOUTH, ask, command, night, tables

KILLED_WHILE_READING = """
import os
from bitesurv.night import read
from bitesurv.cli.main import main

read.read_inputs = lambda *_, **__: os.kill(os.getpid(), 9)
main()
"""


def sheet(folder, name, *rows):
    (folder / name).write_text(HEADER + "\n".join(rows))
    return folder / name


def without_alerts(store):
    return tables(store) | {"alerts": ask(store, "from alerts where status != 'retracted'")}


def test_runs_names_its_inputs_and_holds_those_that_failed(small_store, inbox, tmp_path):
    command("run", tmp_path / "absent.csv", "--store", small_store, status=2)
    killing = [sys.executable, "-c", KILLED_WHILE_READING]
    finish(start("run", inbox / "june.csv", "--store", small_store, command=killing), status=-9)
    assert [run["error"] for run in store_status(str(small_store), 1).runs] == [KILLED]
    assert "absent.csv does not exist" in command("status", "--store", small_store)
    (folder := tmp_path / "phone").mkdir()
    (folder / "a.jpg").write_bytes(drawing(8))
    outcome = night(small_store, folder)

    runs = ask(small_store, "select status, night, inputs, finished_at from runs")
    assert [run[:2] for run in runs] == [
        *(("finished", 1), ("finished", 2), ("failed", None), ("failed", None), ("finished", 3))
    ]
    assert {given["role"]: given["sha256"] for given in runs[0][2]} == {
        role: hashlib.sha256((inbox / name).read_bytes()).hexdigest()
        for role, name in {
            "submissions": "june.csv",
            "regions": "regions.geojson",
            "cases": "cases.csv",
        }.items()
    }
    listing = f"{hashlib.sha256(drawing(8)).hexdigest()}  a.jpg\n".encode()
    assert runs[-1][2] == [
        {"role": "submissions", "path": str(folder), "sha256": hashlib.sha256(listing).hexdigest()}
    ]
    assert runs[-1][3] == outcome.published.built_at
    before = ask(small_store, "from runs")
    command("report", "--store", small_store)
    assert ask(small_store, "from runs") == before


def test_the_summary_counts_reports_and_calls_no_labelled_row_rejected(small_store, tmp_path):
    rows = [f"h0,,{NORTH},2024-06-03,p0,aedes", f"h1,,{NORTH},2024-06-04,p1,tick"]
    rows += [f"h2,,{SOUTH},2024-07-01,p2,tick", f"n,,{SOUTH},2024-07-01,p2,tick"]
    arguments = ("run", sheet(tmp_path, "t.csv", *rows), "--store", small_store)
    for output in (command(*arguments, "--dry-run"), command(*arguments)):
        assert "Reports: 4 (1 new, 1 corrected, 1 unchanged, 1 ambiguous)" in output
        assert "rejected" not in output
    assert (
        "Rejected"
        not in (small_store / "report/index.html")
        .read_text()
        .partition("The night's submissions")[2]
    )


def test_undo_takes_back_rows_tables_photos_and_alerts(small_store, tmp_path):
    expected, copies = without_alerts(small_store), set(small_store.glob("working/*/*"))
    (tmp_path / "new.jpg").write_bytes(drawing(9))
    rows = [f"w{n},,{SOUTH},2024-06-05,q{n},Aedes aegypti" for n in range(30)]
    rows += [f"h1,,{NORTH},2024-06-04,p1,tick", f"1,new.jpg,{NORTH},2024-06-03,ann,"]
    (tmp_path / "cases.csv").write_text("region,date,disease,cases\nSouth,2024-05,dengue,900\n")
    with serving(lambda request: (heard.append(json.loads(request.body)), request.reply())) as hook:
        heard, options = [], {"cases": tmp_path / "cases.csv", "alerts": {"webhook_url": hook.url}}
        wrong = night(small_store, sheet(tmp_path, "wrong.csv", *rows), **options).run_id
        raised = {alert for (alert,) in ask(small_store, "select alert_id from alerts")}
        raised -= {alert[0] for alert in expected["alerts"]}
        (tmp_path / "hook.toml").write_text(f"[alerts]\nwebhook_url = '{hook.url}'")
        output = command("undo", wrong, "--store", small_store, "--config", tmp_path / "hook.toml")

    assert "30 reports removed, and 2 more put back as they were" in output
    assert len(raised) > 1
    assert {notice["alert_id"] for notice in heard if notice["event"] == "retracted"} == raised
    assert without_alerts(small_store) | {"alerts": []} == expected | {"alerts": []}
    assert open_store(small_store).read(CASES)["cases"].to_pylist() == [3]
    assert set(small_store.glob("working/*/*")) == copies
    assert "undone already" in command("undo", wrong, "--store", small_store)
    command("check", "--store", small_store)
    assert night(small_store, tmp_path / "wrong.csv").tally.reports["new"] == 30


def test_what_a_later_run_gave_too_stays_until_that_is_undone(small_store, inbox):
    [(first,), (second,)] = ask(small_store, "select run_id from runs")
    encounters = "select encounter_id, label, labelled_by from encounters order by all"
    expected = ask(small_store, encounters)
    assert f"Run {second} gave 33 of its reports again" in command(
        "undo", first, "--store", small_store
    )
    assert ask(small_store, encounters) == expected
    command("undo", second, "--store", small_store)
    assert ask(small_store, "from photos") == []
    night(small_store, inbox / "june.csv")
    assert ask(small_store, encounters) == expected  # the review holds again


def test_an_alert_does_not_outlive_its_run_on_a_weaker_signal(small_store, tmp_path):
    wrong = night(small_store, sheet(tmp_path, "a.csv", f"x,,{SOUTH},2024-06-05,q,Aedes aegypti"))
    night(small_store, sheet(tmp_path, "b.csv", f"y,,{SOUTH},2019-06-05,q,Aedes aegypti"))
    status = "select status from alerts where taxon = 'Aedes aegypti'"
    assert ask(small_store, status) == [("open",)]
    command("undo", wrong.run_id, "--store", small_store)
    assert ask(small_store, status) == [("retracted",)]


def test_a_users_table_returns_to_what_the_standing_runs_gave(small_store, inbox, tmp_path):
    def given(cases):
        (tmp_path / "cases.csv").write_text(
            f"region,date,disease,cases\nNorth,2024-05,dengue,{cases}"
        )
        return night(small_store, inbox / "june.csv", cases=cases and tmp_path / "cases.csv").run_id

    runs = [given(cases) for cases in (4, 4, 5, False)]
    for index, expected in ((0, []), (3, [5]), (2, [4]), (1, [3])):
        command("undo", runs[index], "--store", small_store)
        assert open_store(small_store).read(CASES)["cases"].to_pylist() == expected


def test_a_reclassification_can_be_undone(small_store):
    expected = tables(small_store)
    strict = {"models": models() | {"irrelevant_from": 0.4}, "photos": {"min_side": 140}}
    run_id = night(small_store, reclassify=True, **strict).run_id
    assert tables(small_store)["photos"] != expected["photos"]
    command("undo", run_id, "--store", small_store)
    assert tables(small_store) == expected
    expire_working_copies(open_store(small_store), utc_now())
    assert len(list(small_store.glob("working/*/*"))) == 2


def test_a_run_that_added_nothing_has_nothing_to_undo(small_store, tmp_path):
    with pytest.raises(InputError):
        night(small_store, tmp_path / "absent.csv")
    failed = store_status(str(small_store), 1).runs[0]["run_id"]
    assert "nothing to undo" in command("undo", failed, "--store", small_store, status=2)


def test_status_shows_the_feeds_age_undelivered_alerts_and_drift(small_store, tmp_path):
    usual = {"status": "finished", "new_photos": 200, "new_rejected": 10, "new_uncertain": 20}
    rows = [usual | {"run_id": f"r{n}", "night": n} for n in range(3, 8)]
    open_store(small_store).commit({RUNS: RUNS.rows(rows)})
    (folder := tmp_path / "phone").mkdir()
    for seed in range(10):
        picture(seed + 20).filter(ImageFilter.GaussianBlur(6 * (seed < 6))).save(
            folder / f"{seed}.jpg"
        )
    night(small_store, folder)

    status = json.loads(command("status", "--store", small_store, "--format", "json"))
    rejected = status["drift"]["rejected"]
    assert (rejected["share"], rejected["usual"], rejected["is_unusual"]) == (0.6, 0.05, True)
    assert not status["drift"]["uncertain"]["is_unusual"]
    assert (status["feed"]["newest_observation"], status["feed"]["is_stale"]) == (
        "2024-06-06",
        True,
    )
    assert [(status["undelivered_alerts"],)] == ask(small_store, "select count(*) from alerts")
    assert "Rejected: 60% of the last 10 new photos, usually 5%. That is unusual" in command(
        "status", "--store", small_store
    )
