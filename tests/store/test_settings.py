"""The store keeps the settings that it was last given, and a change of them is no news."""

import json
import tomllib
from datetime import date, timedelta

import pytest

import bitesurv
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import SETTINGS
from bitesurv.store.settings import settings_for_call
from tests.intake.server import serving
from tests.nights import contents
from tests.store.commands import HEADER, NORTH, SOUTH, ask, command
from tests.store.privacy.test_forget import everything_in
from tests.surveillance.stores import write_squares

STRICT = (
    '[surveillance]\nmin_reporters = 5\n[report]\nlanguage = "es"\n[downloads]\nenabled = false\n'
)
HEXAGONS = "[surveillance.regions]\nh3_resolution = 6\n"
MONTHS = '[surveillance]\nperiod = "month"\n'
SECRET = "/hook-s3cret"


class Operator:
    """Works on one store from the command line, with a webhook that notes what it hears."""

    def __init__(self, folder, hook, heard):
        self.folder, self.store, self.heard = folder, folder / "store", heard
        self.webhook = f'[alerts]\nwebhook_url = "{hook.url}{SECRET}"\n'

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def config(self, text="", name="settings.toml"):
        return "--config", self.write(name, self.webhook + text)

    def history(self):
        """Enough Aedes in the north for a high level."""
        days = (date(2024, 6, 3) + timedelta(n % 28) for n in range(60))
        rows = (f"h{n},,{NORTH},{day},p{n % 9},aedes\n" for n, day in enumerate(days))
        return self.write("history.csv", HEADER + "".join(rows))

    def find(self):
        return self.write("find.csv", f"{HEADER}f,,{SOUTH},2024-06-28,ann,Aedes aegypti")

    def __call__(self, *arguments, status=0):
        return command(*arguments, "--store", self.store, status=status)

    def settings(self):
        return tomllib.loads(self("settings"))

    def run_ids(self):
        return [id_ for (id_,) in ask(self.store, "select run_id from runs order by night")]

    def news(self):
        """What the webhook has heard since this was last asked."""
        news = [(notice["event"], notice["kind"]) for notice in self.heard]
        self.heard.clear()
        return news


@pytest.fixture
def operator(tmp_path):
    heard = []
    with serving(lambda request: (heard.append(json.loads(request.body)), request.reply())) as hook:
        yield Operator(tmp_path, hook, heard)


def test_a_run_without_config_has_the_stores_settings_and_sends_its_alerts(operator):
    operator("run", operator.history(), *operator.config(STRICT))
    operator.news()
    assert "Settings changed" not in operator("run", operator.find())
    assert operator.news() == [("raised", "introduced")]
    assert "Undelivered alerts: 0" in operator("status")
    last = json.loads(ask(operator.store, "select settings from runs where night = 2")[0][0])
    assert (last["surveillance"]["min_reporters"], last["downloads"]["enabled"]) == (5, False)
    assert 'lang="es"' in (operator.store / "report/index.html").read_text("utf-8")

    bitesurv.run(operator.find(), operator.store)
    assert operator.settings()["report"]["language"] == "es"
    assert SECRET not in operator("settings")
    stored = map(everything_in, contents(operator.store))
    assert not any(SECRET.encode() in part for part in stored)


def test_config_replaces_them_and_says_what_changed_and_undo_keeps_them(operator):
    operator("run", operator.history(), *operator.config(STRICT))
    titled = operator.write("other.toml", '[report]\ntitle = "Ours"')
    before = contents(operator.store)
    assert 'language: "es" -> "en"' in operator(
        "run", operator.find(), "--dry-run", "--config", titled
    )
    assert contents(operator.store) == before
    printed = operator("run", operator.find(), "--config", titled)
    for change in ("min_reporters: 5 -> 3", "enabled: false -> true", "webhook_url: removed"):
        assert change in printed
    assert "The store keeps its own" in operator(
        "undo", operator.run_ids()[1], *operator.config(STRICT)
    )
    assert (
        operator.settings()["report"] | {"title": "Ours", "language": "en"}
        == operator.settings()["report"]
    )
    assert "<title>Ours" in (operator.store / "report/index.html").read_text("utf-8")


def test_report_changes_them_without_input_and_settings_prints_a_file_that_changes_nothing(
    operator,
):
    operator("run", operator.history(), *operator.config())
    operator.write(
        "cases.csv", "lat,lon,date,disease,cases,origin\n5.5,10.5,2024-06-25,dengue,2,local"
    )
    printed = operator(
        "report", *operator.config(f'{STRICT}[surveillance.tables]\ncases = "cases.csv"')
    )
    assert "surveillance.min_reporters: 3 -> 5" in printed
    assert ask(operator.store, "select count(*) from alerts where kind = 'local_cases'") == [(1,)]
    copy = operator.write("copy.toml", operator("settings"))
    assert "No setting has changed" in operator("report", "--config", copy)
    operator.news()
    operator("alerts", "send")
    assert operator.news() == [("raised", "local_cases")]

    (operator.folder / "cases.csv").unlink()
    assert "keeps the cases that it last read" in operator("run", operator.history())
    assert operator.news() == []
    assert "new settings" in operator("status")


@pytest.mark.parametrize("loss", ["file", "address", "token"])
def test_a_missing_secret_fails_the_night_that_has_an_alert_to_send(operator, monkeypatch, loss):
    monkeypatch.setenv("HOOK_TOKEN", "abc")
    _, file = config = operator.config('webhook_token_env = "HOOK_TOKEN"')
    operator("run", operator.history(), *config)
    original = file.read_text()
    if loss == "file":
        file.unlink()
    elif loss == "address":  # the file now serves another programme
        file.write_text(original.replace(SECRET, "/theirs"))
    else:
        monkeypatch.delenv("HOOK_TOKEN")
    operator.news()
    assert "the next one can't be sent" in operator("run", operator.history())
    printed = operator("run", operator.find(), status=1)
    assert ("HOOK_TOKEN" if loss == "token" else "address is missing") in printed
    assert "can't be sent from here" in operator("status")
    assert operator.news() == []

    file.write_text(original)
    monkeypatch.setenv("HOOK_TOKEN", "abc")
    operator("run", operator.history())
    assert operator.news() == [("raised", "introduced")]


def test_a_password_in_a_mirrors_address_is_refused_and_not_shown(operator):
    config = operator.config('[downloads.mirrors]\n"https://a.org" = "http://me:hunter2@b.org"')
    printed = operator("run", operator.history(), *config, status=2)
    assert "no login" in printed
    assert "hunter2" not in printed


def store_values(store, values):
    open_store(store).commit({SETTINGS: SETTINGS.rows([{"settings": json.dumps(values)}])})


def test_a_retired_key_is_passed_over_and_a_refused_value_names_its_cure(operator):
    operator("run", operator.history())
    store_values(operator.store, {"gone": {}, "surveillance": {"gone": 1, "min_reporters": 5}})
    for arguments in (["status"], ["check"], ["report"], ["run", operator.find()]):
        operator(*arguments, status=None)
    assert operator.settings()["surveillance"]["min_reporters"] == 5

    store_values(operator.store, {"surveillance": {"min_reporters": 0}})
    assert "report --config" in operator("report", status=2)
    assert "min_reporters: 0 -> 5" in operator("report", *operator.config(STRICT))


def test_another_commands_config_holds_for_that_call_and_only_for_its_own_keys(operator):
    operator("run", operator.history(), *operator.config(STRICT))
    store, notes = open_store(operator.store), []
    own = operator.write("server.toml", "[server]\nworkers = 1\n[report]\ntitle = 'A'")
    settings = settings_for_call(store, own, notes.append)
    assert (settings.server.workers, settings.report.language) == (1, "es")
    assert "server.workers: 2 -> 1" in notes[0]
    assert operator.settings()["server"]["workers"] == 2


@pytest.mark.parametrize(
    "change", [HEXAGONS, MONTHS, '[report]\nlanguage = "pt"\n[surveillance]\nmin_reporters = 50']
)
def test_a_change_of_settings_sends_nothing_but_that_nights_news(operator, change):
    operator("run", operator.history(), *operator.config())
    assert operator.news() == [("raised", "high_risk")]
    operator("run", operator.find(), *operator.config(change))
    assert operator.news() == [("raised", "introduced")]
    operator("report", *operator.config())
    operator("run", operator.history())
    assert operator.news() == []
    statuses = "select status, count(*) filter (status = 'open') from alerts group by all"
    assert dict(ask(operator.store, statuses)).keys() <= {"open", "past"}
    assert dict(ask(operator.store, statuses))["open"] == 2


def test_a_new_case_is_sent_on_a_night_with_new_regions_and_an_old_one_is_not(operator):
    tables = '[surveillance.tables]\ncases = "cases.csv"\n'
    cases = f"lat,lon,date,disease,cases,origin\n{NORTH},2024-06-25,dengue,2,local\n"
    operator.write("cases.csv", cases)
    operator("run", operator.history(), *operator.config(tables))
    operator.news()
    operator.write("cases.csv", f"{cases}{SOUTH},2024-06-26,dengue,3,local")
    operator("run", operator.history(), *operator.config(tables + HEXAGONS))
    assert [notice["message"][:9] for notice in operator.heard] == ["3 locally"]


def test_those_who_had_an_alert_hear_of_its_retraction_after_new_regions(operator):
    operator("run", operator.history(), *operator.config())
    operator("run", operator.find())
    alert_id = operator.heard[-1]["alert_id"]
    operator.news()
    operator("report", *operator.config(HEXAGONS))
    operator("undo", operator.run_ids()[1])
    assert [(each["event"], each["alert_id"]) for each in operator.heard] == [
        ("retracted", alert_id)
    ]


def test_an_alert_that_was_still_to_be_sent_survives_new_regions(operator):
    operator("run", operator.history())
    operator("run", operator.history(), *operator.config(HEXAGONS))
    assert operator.news() == [("raised", "high_risk")]


def test_undoing_the_regions_retracts_only_what_that_run_brought(operator):
    operator("run", operator.history(), *operator.config())
    operator.news()
    operator("run", operator.find(), "--regions", write_squares(operator.folder / "r.geojson"))
    assert operator.news() == [("raised", "introduced")]
    operator("undo", operator.run_ids()[1])
    assert operator.news() == [("retracted", "introduced")]


def test_an_undo_that_would_leave_a_table_without_its_regions_is_refused(operator):
    operator("run", operator.history(), "--regions", write_squares(operator.folder / "r.geojson"))
    operator.write("traps.csv", "region,trap,date,taxon,count\nNorth,T1,2024-06-25,aedes,40")
    operator("run", operator.find(), *operator.config('[surveillance.tables]\ntraps = "traps.csv"'))
    first, second = operator.run_ids()
    before = contents(operator.store)
    assert "traps without its regions" in operator("undo", first, status=2)
    assert contents(operator.store) == before
    operator("undo", first, second)
    assert ask(operator.store, "from trap_counts") == []


def test_regions_on_the_command_line_are_not_taken_back_by_the_settings_file(operator):
    write_squares(operator.folder / "old.geojson", ["Old"])
    operator(
        "run", operator.history(), *operator.config('[surveillance.regions]\nfile = "old.geojson"')
    )
    operator("run", operator.history(), "--regions", write_squares(operator.folder / "new.geojson"))
    operator("run", operator.history())
    assert ask(operator.store, "select distinct region from encounters") == [("North",)]
