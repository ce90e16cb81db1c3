"""What `forget` reaches beyond a person's rows: undone runs, alerts, stale tables and inboxes."""

import json
from unittest import mock

import pytest

import bitesurv
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import REVIEWS, UNDONE
from tests.demo.nights import drawing
from tests.nights import contents, review
from tests.store.commands import HEADER, NORTH, SOUTH, ask, command, night
from tests.store.privacy.test_forget import everything_in

HOME = "41.456789,2.056789"
ANONYMOUS = "report_id,photo,lat,lon,date,label\n"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def sheet(tmp_path):
    def write(*rows, header=HEADER):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(header + "\n".join(rows))
        return path

    return write


def undo_last(store):
    command("undo", ask(store, "select arg_max(run_id, night) from runs")[0][0], "--store", store)


def holds(store, text):
    return any(text.encode() in everything_in(path) for path in contents(store))


def test_a_forgotten_row_stays_out_of_a_sheet_without_reporters(store, sheet):
    night(store, sheet(f"1,,{NORTH},2024-06-03,ann,tick"))
    command("forget", "--reporter", "ann", "--store", store)
    rows = (f"1,,{NORTH},2024-06-03,culex", f"1,,{SOUTH},2024-06-03,tick")
    night(store, sheet(*rows, header=ANONYMOUS), sheet(f"1,,{NORTH},2024-06-03,bob,aedes"))
    assert ask(store, "select label from encounters order by all") == [("aedes",), ("tick",)]


@pytest.mark.parametrize("story", ["as it is", "undone", "sent later", "sent before its sheet"])
def test_a_forgotten_photo_stays_out_when_its_sheet_has_left_the_inbox(store, tmp_path, story):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "a.jpg").write_bytes(drawing(1))
    night(store, inbox)
    (inbox / "sheet.csv").write_text(f"{HEADER}1,a.jpg,{NORTH},2024-06-03,ann,")
    night(store, inbox)
    if story == "undone":
        undo_last(store)
    command("forget", "--reporter", "ann", "--store", store)
    if story.startswith("sent"):
        (inbox / "b.jpg").write_bytes(drawing(2))
        if story == "sent before its sheet":
            night(store, inbox)
        (inbox / "sheet.csv").write_text(f"{HEADER}2,b.jpg,{NORTH},2024-06-04,ann,")
        night(store, inbox)
    (inbox / "sheet.csv").unlink()
    night(store, inbox)
    assert (ask(store, "from photos"), list(store.glob("working/*/*"))) == ([], [])


@pytest.mark.parametrize("request_", [("--reporter", "Ann"), ("--report", "her-id")])
def test_forget_works_after_the_run_was_undone(store, sheet, request_):
    hers = sheet(f"her-id,,{HOME},2024-06-03,ann,tick", f"2,,{NORTH},2024-06-03,bob,tick")
    night(store, hers)
    review(
        store, *ask(store, "select submission_id from photos where report_id != '2'")[0], "reject"
    )
    undo_last(store)
    assert not holds(store, "her-id")
    command("forget", "--reporter", "anne", "--store", store, status=2)
    assert "Reports forgotten: 1" in command("forget", *request_, "--store", store)
    assert [len(open_store(store).read(table)) for table in (REVIEWS, UNDONE)] == [0, 1]
    anonymous = sheet(f"her-id,,{HOME},2024-06-03,tick", header=ANONYMOUS)
    night(store, hers, anonymous, sheet(f"her-id,,{SOUTH},2024-06-03,ann,tick"))
    assert ask(store, "select report_id from photos") == [("2",)]


@pytest.mark.parametrize("reporters", [("bob", "ann"), ("", "")])
def test_an_undone_reports_review_waits_for_it_and_lands_on_no_stranger(store, sheet, reporters):
    his = sheet(f"1,,{NORTH},2024-06-03,{reporters[0]},culex")
    night(store, his)
    review(store, *ask(store, "select submission_id from photos")[0], "reject")
    undo_last(store)
    night(store, sheet(f"1,,{SOUTH},2024-07-01,{reporters[1]},aedes"))
    night(store, his)
    reviewed = ask(store, "select expert_label, reviewed from photos order by all")
    assert reviewed == [("aedes", False), ("culex", True)]


def test_after_a_killed_forget_nothing_shows_the_rows_and_report_finishes_it(
    store, sheet, tmp_path
):
    (tmp_path / "a.jpg").write_bytes(drawing(1))
    night(store, sheet(f"1,a.jpg,{NORTH},2024-06-03,ann,tick", f"2,,{SOUTH},2024-06-03,bob,tick"))
    with (
        mock.patch("bitesurv.maintenance.removal.publish", side_effect=SystemExit(9)),
        mock.patch("bitesurv.maintenance.removal.finish_erasure"),
    ):
        command("forget", "--reporter", "ann", "--store", store, status=9)
    extract = ("extract", "--format", "parquet", "--out", tmp_path / "x")
    for arguments in (["check"], ["sql", "from photos"], extract):
        assert "out of date" in command(*arguments, "--store", store, status=1)
    assert "out of date" in command("status", "--store", store)
    with pytest.raises(bitesurv.IncompleteError, match="forget"):
        bitesurv.open(store).table("photos")

    command("report", "--store", store)
    assert ask(store, "select report_id from photos") == [("2",)]
    assert list(store.glob("working/*/*")) == []
    assert "older" not in command("check", "--store", store)


def test_check_and_status_tell_new_reviews_from_a_night_that_was_cut_short(store, sheet):
    night(store, sheet(f"1,,{NORTH},2024-06-03,ann,tick"))
    review(store, *ask(store, "select submission_id from photos")[0], "reject")
    assert "lack the latest reviews" in command("check", "--store", store)
    with (
        mock.patch("bitesurv.pipeline.publish", side_effect=MemoryError),
        pytest.raises(MemoryError),
    ):
        night(store, sheet(f"2,,{NORTH},2024-06-03,ann,tick"))
    assert "has not finished" in command("check", "--store", store, status=1)
    status = json.loads(command("status", "--store", store, "--format", "json"))
    assert "out of date" in status["tables_behind"]


@pytest.fixture
def fine_cells(tmp_path):
    """Settings under which any Aedes aegypti is new to its cell, which has 0.1 km²."""
    (tmp_path / "ranges.csv").write_text("lat,lon,taxon,status\n40,-3,Aedes aegypti,established")
    (tmp_path / "s.toml").write_text(
        '[surveillance.regions]\nh3_resolution = 9\n[surveillance.tables]\nranges = "ranges.csv"'
    )
    return tmp_path / "s.toml"


@pytest.mark.parametrize("meanwhile", ["nothing", "undo", "other regions"])
def test_a_small_areas_alert_goes_with_its_only_reporter(store, sheet, fine_cells, meanwhile):
    command(
        "run",
        sheet(f"1,,{SOUTH},2024-06-03,bob,Aedes aegypti"),
        "--store",
        store,
        "--config",
        fine_cells,
    )
    command("run", sheet(f"2,,{HOME},2024-06-10,ann,Aedes aegypti"), "--store", store)
    [(his,), (hers,)] = ask(store, "select region from alerts order by period_start")
    if meanwhile == "undo":
        undo_last(store)
    elif meanwhile == "other regions":
        fine_cells.write_text(fine_cells.read_text().replace("= 9", "= 2"))
        command("report", "--store", store, "--config", fine_cells)
    command("forget", "--reporter", "ann", "--store", store)
    assert (holds(store, his), holds(store, hers)) == (True, False)


def test_an_alert_that_others_still_raise_loses_her_week_and_is_not_sent_again(
    store, sheet, fine_cells
):
    rows = (f"1,,{HOME},2024-06-03,ann,Aedes aegypti", f"2,,{HOME},2024-06-17,bob,Aedes aegypti")
    command("run", sheet(*rows), "--store", store, "--config", fine_cells)
    [(first_id,)] = ask(store, "select alert_id from alerts")
    command("alerts", "acknowledge", first_id, "--store", store, "--by", "Rae")
    command("forget", "--reporter", "ann", "--store", store)
    assert ask(store, "select period_start::text, status from alerts") == [
        ("2024-06-17", "acknowledged")
    ]
    assert not holds(store, first_id)
