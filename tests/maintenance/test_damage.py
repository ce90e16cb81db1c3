"""Damage is found and named, and a backup is the way back."""

import re
import shutil
import subprocess

import pytest

from bitesurv.errors import DamagedError, InputError
from bitesurv.maintenance.check import check_store
from tests.nights import HARMS, contents, flip_a_bit
from tests.store.commands import command, night, tables


def paths_in(store):
    return sorted(path.relative_to(store) for path in contents(store))


@pytest.mark.parametrize("harm", HARMS)
def test_each_harmed_file_gives_the_right_tables_or_its_name(small_store, inbox, tmp_path, harm):
    expected, paths, stopped = tables(small_store), paths_in(small_store), set()
    assert {"record", "working", "report", "pseudonyms.key"} < {path.parts[0] for path in paths}
    for number, path in enumerate(paths):
        store = shutil.copytree(small_store, tmp_path / str(number))
        HARMS[harm](store / path)
        faults = check_store(str(store)).faults
        assert path.name in " ".join(faults) or (path.name, faults) == ("night.lock", [])
        for work in (lambda _: None, lambda store: night(store, inbox / "june.csv")):
            try:
                work(store)
                assert tables(store) == expected, path
            except (DamagedError, InputError) as error:
                stopped.add((path, str(error)))
        if faults and not check_store(str(store)).faults:
            assert tables(store) == expected, path  # the night has mended it
    assert all(path.name in message for path, message in stopped)
    assert not [message for _, message in stopped if re.search("run (it )?again", message, re.I)]
    assert {"submissions", "verdicts", "manifests"} < {path.parent.name for path, _ in stopped}


def test_no_bit_of_a_manifest_or_a_part_flips_unseen(small_store):
    for path in (*small_store.glob("record/manifests/*"), *small_store.glob("record/reviews/*")):
        content = path.read_bytes()
        for share in (n / 40 for n in range(40)):
            flip_a_bit(path, share)
            assert path.name in " ".join(check_store(str(small_store)).faults)
            path.write_bytes(content)


@pytest.mark.parametrize(
    "lost", [["record/manifests"], ["record/manifests", "record/latest.json"], ["record"]]
)
def test_a_store_without_its_manifests_is_not_taken_for_a_new_one(small_store, inbox, lost):
    for path in (small_store / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    before = contents(small_store)
    for arguments in (
        ["run", inbox / "june.csv"],
        ["forget", "--reporter=ann"],
        ["report"],
        ["demo"],
    ):
        output = command(*arguments, "--store", small_store, status=1)
        assert "record/manifests" in output
        assert "backup" in output
    assert contents(small_store) == before


def test_the_way_back_that_a_lost_manifests_message_gives_works(small_store):
    expected, [manifest] = tables(small_store), small_store.glob("record/manifests/*")
    manifest.unlink()
    output = command("check", "--store", small_store, status=1)
    target, source = re.search(r"(\S+) is missing. Copy (\S+) to that name", output).groups()
    (small_store / "record/manifests").mkdir(exist_ok=True)
    shutil.copy(source, target)
    command("check", "--store", small_store)
    command("report", "--store", small_store)
    assert tables(small_store) == expected


def test_stray_files_are_no_damage_and_stay(small_store, inbox):
    folders = [small_store, *(path for path in small_store.rglob("*") if path.is_dir())]
    strays = [folder / name for folder in folders for name in ("desktop.ini", "0.parquet", "z.jpg")]
    for stray in strays:
        stray.write_text("mine")
    night(small_store, inbox / "june.csv")
    command("forget", "--store", small_store, "--reporter", "ann")
    assert "Nothing is damaged" in command("check", "--store", small_store)
    assert {stray.read_text() for stray in strays} == {"mine"}


def test_a_backup_as_the_docs_make_it_restores_the_store(small_store, inbox, tmp_path):
    expected, backup = tables(small_store), tmp_path / "backup"
    subprocess.run(
        ["flock", small_store / "night.lock", "cp", "-a", small_store, backup], check=True
    )
    command("check", "--store", backup)

    [part] = small_store.glob("record/verdicts/*")
    flip_a_bit(part)
    assert part.name in command("check", "--store", small_store, status=1)
    shutil.copy(backup / part.relative_to(small_store), part)
    command("check", "--store", small_store)

    shutil.rmtree(small_store)
    subprocess.run(["cp", "-a", backup, small_store], check=True)
    assert night(small_store, inbox / "june.csv").tally.new == 0
    assert tables(small_store) == expected
