"""The store minds only its own files, keeps them from other users, and outlasts a bad disk."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

from bitesurv.filesystems.layout import OWN_FOLDERS
from tests.demo.nights import drawing
from tests.nights import contents, finish, start, write_settings
from tests.store.commands import HEADER, NORTH, ask, command, night, tables

KILLED_WHILE_PUBLISHING = """
import os
from bitesurv.night import publish
from bitesurv.cli.main import main

publish._sha256 = lambda path: os.kill(os.getpid(), 9)
main()
"""


def put(path, content="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


@pytest.mark.parametrize("mine", ["scratch/notes.txt", "report/index.html", "working/a/b.jpg", "x"])
def test_a_folder_of_the_users_is_refused_and_left_alone(inbox, tmp_path, mine):
    before = {put(tmp_path / mine): b"mine"}
    for arguments in (["run", inbox / "june.csv"], ["forget", "--reporter=x"], ["demo"], ["check"]):
        assert "is no store" in command(*arguments, "--store", tmp_path, status=2)
    assert contents(tmp_path) == before


def test_a_folder_with_only_a_systems_clutter_is_empty(tmp_path):
    put(tmp_path / "store/desktop.ini")
    table = put(tmp_path / "t.csv", f"{HEADER}1,,{NORTH},2024-06-03,ann,tick")
    assert night(tmp_path / "store", table).tally.total == 1


def test_a_refused_first_night_makes_no_store(inbox, tmp_path):
    command("run", tmp_path / "absent.csv", "--store", tmp_path / "new", status=2)
    command("run", inbox / "june.csv", "--regions=absent", "--store", tmp_path / "new", status=2)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("folder", OWN_FOLDERS)
def test_an_input_in_one_of_the_stores_folders_is_refused(small_store, inbox, tmp_path, folder):
    table = put(small_store / folder / "mine/t.csv", f"{HEADER}1,,{NORTH},2024-06-03,ann,tick")
    (tmp_path / "link").symlink_to(table.parent)
    before = contents(small_store)
    for arguments in (
        [table],
        [tmp_path / "link"],
        [table, "--dry-run"],
        [inbox / "june.csv", "--photo-root", table.parent],
    ):
        assert f"own folder `{folder}`" in command(
            "run", *arguments, "--store", small_store, status=2
        )
    assert "the store itself" in command("run", small_store, "--store", small_store, status=2)
    assert contents(small_store) == before


def test_a_refused_forget_or_undo_changes_nothing(small_store):
    before = contents(small_store)
    command("forget", "--reporter=ann", "--reporter=nobody", "--store", small_store, status=2)
    command("undo", "no-such-run", "--store", small_store, status=2)
    assert contents(small_store) == before


def open_to_others(store, bits=stat.S_IRWXG | stat.S_IRWXO):
    return {
        path.relative_to(store).as_posix()
        for path in store.rglob("*")
        if path.stat().st_mode & bits
    }


def test_a_new_store_is_closed_to_others_apart_from_its_report(small_programme):
    assert open_to_others(small_programme / "store") == {"report", "report/index.html"}


def test_new_files_are_open_to_whoever_may_read_the_record(small_store, inbox):
    subprocess.run(["chmod", "-R", "g+rX", small_store / "record"], check=True)
    night(small_store, inbox / "june.csv")
    readable = open_to_others(small_store, stat.S_IRGRP)
    assert {
        "bitesurv.duckdb",
        *(f"record/runs/{p.name}" for p in small_store.glob("record/runs/*")),
    } < readable
    assert not {"pseudonyms.key", "working"} & readable


def test_a_kill_while_publishing_leaves_no_places_that_forget_misses(small_store, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    options = {"command": [sys.executable, "-c", KILLED_WHILE_PUBLISHING]}
    options["env"] = os.environ | {"TMPDIR": str(temporary)}
    finish(start("report", "--store", small_store, **options), status=-9)
    assert list(temporary.iterdir()) == []
    assert len(list(small_store.rglob("*.duckdb"))) == 2
    command("forget", "--store", small_store, "--reporter=ann")
    assert list((small_store / "scratch").iterdir()) == []


def fill(disk, leaving=0):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - leaving))


@pytest.mark.parametrize("fault", ["full", "nearly full", "read-only"])
def test_each_command_ends_cleanly_on_a_bad_disk(small_store, inbox, small_disk, fault):
    store = shutil.copytree(small_store, small_disk / "store")
    expected, [(alert_id, *_), *_] = tables(store), ask(store, "from alerts")
    [(run_id,)] = ask(store, "select max(run_id) from runs where night = 2")
    if fault == "read-only":
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    else:
        fill(small_disk, leaving=400_000 if fault == "nearly full" else 0)
    for arguments in (
        ["status"],
        ["check"],
        ["sql", "from risk"],
        ["alerts", "list"],
    ):
        command(*arguments, "--store", store)
    command("run", inbox / "june.csv", "--dry-run", "--store", store)
    for arguments in (
        ["run", inbox / "june.csv", "--store", store],
        ["run", inbox / "june.csv", "--store", small_disk / "new"],
        ["report", "--store", store],
        ["alerts", "acknowledge", alert_id, "--store", store],
        ["undo", run_id, "--store", store],
        ["forget", "--reporter=ann", "--store", store],
    ):
        assert tables(store) == expected
        output = command(*arguments, status=1)
        assert "No space left" in output or "Read-only file system" in output


def test_a_full_temporary_folder_ends_cleanly_and_only_ray_needs_it(
    small_store, small_disk, tmp_path
):
    fill(small_disk, leaving=4096)  # with none, Python would choose another folder
    environment = os.environ | {"TMPDIR": str(small_disk)}
    (tmp_path / "new.jpg").write_bytes(drawing(7))
    arguments = ("run", tmp_path / "new.jpg", "--store", small_store, "--config")
    settings = write_settings(tmp_path / "ray.toml", max_photos_without_ray=0)
    output = finish(start(*arguments, settings, env=environment), status=1)
    assert f"No space left in the temporary folder {small_disk}" in output.splitlines()[-1]
    finish(start(*arguments, write_settings(tmp_path / "plain.toml"), env=environment))
