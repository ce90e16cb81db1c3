"""A store that release 0.2.0 made, with `make_format_1.py`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from bitesurv.filesystems.layout import DATABASE
from bitesurv.server.review.queue import QueueRequest, next_photos
from bitesurv.settings import Settings
from bitesurv.store.opening import read_store, require_store
from bitesurv.store.record.manifest import FORMAT_VERSION
from tests.intake.server import serving
from tests.nights import contents, finish, flip_a_bit, start
from tests.store.commands import HEADER, SOUTH, as_released, ask, command, night

NIGHTS = (["history.csv"], ["june.csv", "phone"], ["june.csv", "inaturalist.csv", "archive.zip"])

# Kills the process just before its Nth change to the store.
KILLED = """
import os, sys
from bitesurv.filesystems.disk import DiskFiles
from bitesurv.store.opening import open_store

left = int(sys.argv[2])
def dying(change):
    def counted(*arguments):
        global left
        left -= 1
        return change(*arguments) if left else os.kill(os.getpid(), 9)
    return counted
for name in ("write", "create", "delete"):
    setattr(DiskFiles, name, dying(getattr(DiskFiles, name)))
open_store(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return tmp_path / "store"


def format_of(store):
    return require_store(store).snapshot().manifest.format_version


def test_it_opens_whole_and_its_inputs_add_and_send_nothing(old, tmp_path):
    original = shutil.copytree(old, tmp_path / "original")
    expected = as_released(old)
    assert {("duplicate",), ("rejected",)} < set(ask(old, "select status from photos"))
    assert ask(old, "select count(delivered_at), count(*) from alerts") == [(4, 4)]
    command("report", "--store", old)
    assert format_of(old) == FORMAT_VERSION
    assert as_released(old, original) == expected
    assert ask(old, "select distinct box, insects from photos") == [(None, None)]
    assert "Nothing is damaged" in command("check", "--store", old)

    alerts = ask(old, "from alerts order by all")
    without_reporters = "select * exclude (reporter) from photos order by all"
    photos, pseudonyms = ask(old, without_reporters), set(ask(old, "select reporter from photos"))
    heard = []
    with serving(lambda request: (heard.append(json.loads(request.body)), request.reply())) as hook:
        for names in NIGHTS * 2:
            inputs = (old.parent / "inbox" / name for name in names)
            tally = night(old, *inputs, alerts={"webhook_url": hook.url}).tally
            assert (tally.new, tally.reports["unchanged"]) == (0, sum(tally.reports.values()))
    # Its last `forget` retracted an alert, and no run had followed to send that.
    assert [notice["event"] for notice in heard] == ["retracted"]
    assert ask(old, without_reporters) == photos
    assert ask(old, "from alerts order by all") == alerts
    # "Ann Lee" and "ann lee" were two people.
    now = set(ask(old, "select reporter from photos"))
    assert (now < pseudonyms, len(pseudonyms - now)) == (True, 1)


def test_its_people_are_known_in_any_spelling(old):
    [(bo,)] = ask(old, "select reporter from photos where report_id = '2'")
    table = old.parent / "later.csv"
    for ids, names in (("ab", ("BO MCKAY", "dan devries")), ("cd", ("Bo McKay", "Dan deVries"))):
        table.write_text(
            HEADER
            + "".join(
                f"{n},,{SOUTH},2024-07-01,{who},tick\n" for n, who in zip(ids, names, strict=True)
            )
        )
        night(old, table)
    assert ask(old, "select reporter from photos where report_id in ('a', 'c', 'd')") == [(bo,)] * 2
    assert "Reports forgotten: 4" in command("forget", "--reporter=bomckay", "--store", old)
    assert "Reports forgotten: 4" in command("forget", "--reporter=ANN LEE", "--store", old)
    table.write_text(
        f"{HEADER}e,,{SOUTH},2024-07-02,DANDEVRIES,tick\nf,,{SOUTH},2024-07-02,Bo McKay,tick"
    )
    assert night(old, table).tally.total == 0


def test_commands_that_only_read_leave_it_as_it_is(old):
    before = contents(old)
    for arguments in (["check"], ["sql", "from risk"], ["alerts", "list"]):
        command(*arguments, "--store", old)
    command("forget", "--reporter=nobody", "--store", old, status=2)
    assert "0 new, 0 corrected" in command(
        "run", old.parent / "inbox/june.csv", "--dry-run", "--store", old
    )
    status = json.loads(command("status", "--store", old, "--format=json"))
    assert (len(status["runs"]), status["undelivered_alerts"]) == (3, 1)
    found = next_photos(read_store(old), Settings(), QueueRequest(among="found", search=".jpg"))
    assert {(item.box, item.insects) for item in found.items} == {(None, None)}
    assert contents(old) == before


def test_one_of_its_runs_can_be_undone(old):
    [(run_id,)] = ask(old, "select run_id from runs where night = 1")
    assert "44 reports removed" in command("undo", run_id, "--store", old)
    assert ask(old, "select status from alerts where kind = 'high_risk'") == [("retracted",)] * 2


def test_damage_that_it_had_is_named_and_gets_no_checksum(old):
    [part] = old.glob("record/cases/*")
    flip_a_bit(part, 0.999)
    assert part.name in command("report", "--store", old, status=1)
    assert format_of(old) == 1


def test_a_kill_at_any_step_loses_nothing(old, tmp_path):
    expected, formats = as_released(old), set()
    copies = len(list(old.glob("working/*/*")))
    for step in (2, *range(copies + 1, copies + 7)):
        store = shutil.copytree(old, tmp_path / str(step))
        finish(start(store, step, command=[sys.executable, "-c", KILLED]), status=-9)
        formats.add(format_of(store))
        (store / DATABASE).unlink()
        command("report", "--store", store)
        assert as_released(store, old) == expected
        command("check", "--store", store)
    assert formats == {1, FORMAT_VERSION}


def test_a_spelling_that_forget_could_not_guess_goes_when_it_is_next_seen(old):
    table = old.parent / "later.csv"
    table.write_text(f"{HEADER}a,,{SOUTH},2024-07-01,bo mckay,tick")
    night(old, table)
    assert "Reports forgotten: 1" in command("forget", "--reporter=bo mckay", "--store", old)
    night(old, old.parent / "inbox/june.csv")
    assert ask(old, "from photos where file = 'c.jpg' or observed_on = '2024-05-09'") == []
    command("check", "--store", old)
