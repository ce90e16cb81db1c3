"""A store that release 0.5.0 made, with `make_format_2.py`."""

import shutil
import tomllib
from pathlib import Path

import pytest

from bitesurv.server.review.queue import QueueRequest, next_photos
from bitesurv.settings import Settings
from bitesurv.store.opening import read_store, require_store
from bitesurv.store.record.manifest import FORMAT_VERSION
from bitesurv.store.settings import WEBHOOK_VARIABLE
from tests.intake.feeds.platforms import INaturalist
from tests.nights import contents
from tests.store.commands import HEADER, NORTH, SOUTH, as_released, ask, command
from tests.store.privacy.test_forget import everything_in
from tests.store.proxied_feed import WEBHOOK, platform_and_webhook


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    return tmp_path / "store"


def test_it_opens_whole_keeps_its_last_settings_and_sends_nothing_again(old, monkeypatch):
    original = shutil.copytree(old, old.with_name("original"))
    expected, untouched = as_released(old), contents(old)
    assert all(expected[name] for name in ("alerts", "trap_counts", "risk"))
    assert ask(old, "select count(*) from photos where reviewed") == [(1,)]
    settings = tomllib.loads(command("settings", "--store", old))
    assert (settings["surveillance"]["min_reporters"], settings["report"]["language"]) == (5, "es")
    assert contents(old) == untouched

    command("report", "--store", old)
    assert require_store(old).snapshot().manifest.format_version == FORMAT_VERSION
    assert as_released(old, original) == expected
    assert 'lang="es"' in (old / "report/index.html").read_text("utf-8")
    assert not any(b"hunter2" in everything_in(path) for path in contents(old))

    monkeypatch.setenv(WEBHOOK_VARIABLE, WEBHOOK)
    with platform_and_webhook(INaturalist()) as (api, heard):
        printed = command("run", old.parent / "inputs/june.csv", "--store", old)
    assert api.asked
    assert "(0 new, 0 corrected, " in printed
    assert heard == []
    # The night was run with today's models.
    assert as_released(old, original) | {"model_accuracy": expected["model_accuracy"]} == expected
    command("check", "--store", old)


def test_its_photos_can_be_reviewed_before_the_next_run(old):
    decided = next_photos(read_store(old), Settings(), QueueRequest(among="decided"))
    assert [item.review.action for item in decided.items] == ["label"]


def test_a_new_alert_waits_until_the_webhooks_address_is_given(old, monkeypatch):
    sheet = old.parent / "july.csv"
    sheet.write_text(f"{HEADER}n1,,{NORTH},2021-06-29,zoe,Aedes aegypti")
    with platform_and_webhook(INaturalist()) as (_, heard):
        assert WEBHOOK_VARIABLE in command("run", sheet, "--store", old, status=1)
        monkeypatch.setenv(WEBHOOK_VARIABLE, WEBHOOK)
        command("alerts", "send", "--store", old)
    assert [notice["taxon"] for notice in heard] == ["Aedes aegypti"]


def test_whom_it_forgot_stays_out_also_under_a_new_login(old):
    with platform_and_webhook(INaturalist()) as (api, _):
        command("run", "--store", old)
        api.wait(days=3)
        api.add(11, user={"id": 1, "login": "renamed"})
        command("run", "--store", old)
    assert ask(old, "from photos where report_id in ('1', '6', '11') and file = ''") == []


def test_a_run_that_it_undid_leaves_no_review_for_a_stranger_and_can_be_forgotten(old):
    assert "kept out from now on" in command("forget", "--reporter", "eve", "--store", old)
    sheet = old.parent / "july.csv"
    sheet.write_text(f"{HEADER}9,,{SOUTH},2021-06-01,zoe,tick\n10,,{SOUTH},2021-06-01,Eve,tick")
    with platform_and_webhook(INaturalist()):
        command("run", sheet, "--store", old)
    later = "select report_id, reviewed from photos where report_id in ('9', '10')"
    assert ask(old, later) == [("9", False)]
