"""`bitesurv init` writes a folder that works as it is, and replaces nothing."""

import re
import resource
import shlex
import stat
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from bitesurv.settings import load_settings
from bitesurv.starter.examples import example_tables
from tests.store.commands import ask, command

COMMENTED_EXAMPLE = re.compile(r"(?:^# (?:\[[\w.]+\]|\w+ = .*)\n)+", re.MULTILINE)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    folder = tmp_path / "my work"
    folder.mkdir()
    monkeypatch.chdir(folder)


def printed_commands(output):
    return [shlex.split(line)[1:] for line in output.splitlines() if line.startswith("bitesurv ")]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_first_command_maps_the_examples_in_their_own_store():
    examples, own = printed_commands(command("init", "Ann's programme"))
    command(*examples)
    store = "Ann's programme/examples/store"
    latest = ask(
        store,
        "select level, temperature_factor, pathogen_factor from risk where disease = 'dengue' "
        "and score is not null qualify period_start = max(period_start) over ()",
    )
    levels, temperature_factors, pathogen_factors = zip(*latest, strict=True)
    assert len(set(levels)) > 1
    assert min(temperature_factors) > 1
    assert max(pathogen_factors) > 1
    assert ask(store, "from trap_counts")
    assert ask(store, "from risk where disease = 'dengue' and circulates")
    assert "made up" in Path(store, "report/index.html").read_text()

    assert not Path("Ann's programme/store").exists()
    assert "Reports: 0 " in command(*own)


def test_the_examples_lie_in_the_past_and_differ_only_in_their_dates():
    tables, later = example_tables(date(2024, 3, 1)), example_tables(date(2031, 7, 9))
    day = re.compile(r"\d{4}-\d\d-\d\d")
    for name, text in tables.items():
        assert "2024-01-01" < min(day.findall(text)) < max(day.findall(text)) < "2024-03-01"
        assert day.sub("", text) == day.sub("", later[name])


def test_each_commented_example_is_valid_and_changes_a_setting():
    command("init", ".")
    path = Path("settings.toml")
    text, as_written = path.read_text(), load_settings(path)
    examples = COMMENTED_EXAMPLE.findall(text)
    assert len(examples) >= 10

    def uncommented(match):
        return re.sub(r"(?m)^# ", "", match[0])

    for match in COMMENTED_EXAMPLE.finditer(text):
        path.write_text(text[: match.start()] + uncommented(match) + text[match.end() :])
        assert load_settings(path) != as_written, match[0]
    path.write_text(COMMENTED_EXAMPLE.sub(uncommented, text))
    assert load_settings(path).alerts.mail


def test_only_the_owner_can_read_the_settings():
    command("init", "new/programme")
    assert stat.S_IMODE(Path("new/programme/settings.toml").stat().st_mode) == 0o600


def test_a_second_call_changes_nothing():
    first = command("init", "programme")
    Path("programme/settings.toml").write_text("# mine")
    before = contents()
    second = command("init", "programme")
    assert contents() == before
    assert all(f"Kept {path}," in second for path in before)
    assert printed_commands(second) == printed_commands(first)


@pytest.mark.parametrize("name", ["settings.toml", "inbox", "examples", "examples/traps.csv"])
def test_a_link_that_leads_nowhere_is_kept(tmp_path, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).symlink_to(tmp_path / "nowhere")
    assert f"Kept {name}," in command("init", ".")
    assert Path(name).is_symlink()
    assert not (tmp_path / "nowhere").exists()


def test_a_folder_named_like_an_option_gets_commands_that_work():
    examples, _ = printed_commands(command("init", "--", "-a"))
    assert "Reports: 320 " in command(*examples, "--dry-run")


@pytest.mark.parametrize(
    ("folder", "message"),
    [("file", "is not a folder"), ("file/below", "Can't write"), ("s3://a/b", "on a disk")],
)
def test_what_can_be_no_folder_is_refused(folder, message):
    Path("file").write_text("mine")
    assert message in command("init", folder, status=2)
    assert contents() == {Path("file"): b"mine"}


def test_a_failed_write_leaves_no_half_file():
    ended = subprocess.run(
        [sys.executable, "-B", "-m", "bitesurv", "init", "."],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 2
    assert "Can't write" in ended.stderr
    assert list(contents()) == [Path("settings.toml")]


def test_no_heavy_library_is_imported():
    arguments = [sys.executable, "-X", "importtime", "-m", "bitesurv", "init", "."]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert not re.findall(r"\| +(numpy|pandas|pyarrow|duckdb)\n", imports)
