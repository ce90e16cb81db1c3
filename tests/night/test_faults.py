"""Whole nights through the command, disturbed. Each must end with an undisturbed night's rows."""

import os
import re
import shutil
import signal
import sys
import tomllib
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import duckdb
import fsspec
import psutil
import pytest

from bitesurv.filesystems.layout import LEASES
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import INSPECTIONS, RUNS
from tests.nights import finish, outcomes, start, write_inbox, write_settings
from tests.servers import RAY, RayCluster, kill_tree, wait_until

JOB = Path(__file__).parents[2] / "jobs" / "nightly.py"

# Kills the driver just before or just after it creates the manifest that names a table.
KILLED_IN_A_COMMIT = """
import os, sys
from bitesurv.cli.main import main
from bitesurv.filesystems.disk import DiskFiles

create, table, moment = DiskFiles.create, sys.argv.pop(1), sys.argv.pop(1)
def dying(files, path, content):
    fatal = f"record/{table}/".encode() in content
    if not fatal or moment == "after":
        create(files, path, content)
    if fatal:
        os.kill(os.getpid(), 9)
DiskFiles.create = dying
main()
"""


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """An inbox, settings, and the rows of an undisturbed night."""
    folder = tmp_path_factory.mktemp("night")
    inbox, settings = write_inbox(folder / "inbox", 60), write_settings(folder / "settings.toml")
    finish(start("run", inbox, "--store", folder / "store", "--config", settings))
    rows = outcomes(folder / "store")
    assert len(rows) == 73
    assert {"classified", "duplicate", "rejected"} <= {
        *sum(outcomes(folder / "store", "status"), ())
    }
    return inbox, settings, rows


def under_way(store, process):
    def has_inspected():
        assert process.poll() is None, process.stdout.read()
        return len(open_store(store, create=True).read(INSPECTIONS, ["sha256"]))

    wait_until(has_inspected)


def at_work(processes):
    """Of Ray's processes, only a worker that has taken a task has loaded the HEIC decoder."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            is_worker = any("pillow_heif" in each.path for each in process.memory_maps())
            found += [process] if is_worker and process.status() == psutil.STATUS_RUNNING else []
    return found


def test_a_private_ray_stays_on_loopback_and_outlives_a_killed_worker(night, store, tmp_path):
    inbox, _, expected = night
    settings = write_settings(tmp_path / "ray.toml", max_photos_without_ray=0)
    process = start("run", inbox, "--store", store, "--config", settings)
    under_way(store, process)
    process.send_signal(signal.SIGSTOP)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    hosts = {ip_address(c.laddr.ip) for each in family for c in each.net_connections("tcp")}
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: at_work(family[1:]))[0].kill()
    finish(process)

    assert hosts
    assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
    assert outcomes(store) == expected
    assert not psutil.wait_procs(family, timeout=30)[1]


def test_ctrl_c_stops_cleanly_and_the_next_run_carries_on(night, store):
    inbox, settings, expected = night
    arguments = ("run", inbox, "--store", store, "--config", settings)
    process = start(*arguments, start_new_session=True)
    under_way(store, process)
    os.killpg(process.pid, signal.SIGINT)
    output = finish(process, status=1)
    assert "Left to do" in output.splitlines()[-1]

    saved = len(open_store(store).read(INSPECTIONS, ["sha256"]))
    left = re.search(r"Inspecting photos: \d+ of (\d+)", finish(start(*arguments)))
    assert (int(left[1]) if left else 0) <= 73 - saved
    assert outcomes(store) == expected


def test_a_driver_killed_inside_its_commits_loses_and_doubles_nothing(night, store):
    inbox, settings, expected = night
    arguments = ("run", inbox, "--store", store, "--config", settings)
    for table in ("pending_predictions", "verdicts"):
        for moment in ("before", "after"):
            command = [sys.executable, "-c", KILLED_IN_A_COMMIT, table, moment]
            finish(start(*arguments, command=command), status=-9)
    finish(start(*arguments))

    assert outcomes(store) == expected
    on_disk = {path.relative_to(store).as_posix() for path in store.rglob("*.parquet")}
    assert on_disk == open_store(store).snapshot().manifest.paths


def test_two_nights_at_once_take_turns_beside_an_analyst(night, store):
    inbox, settings, expected = night
    shutil.copytree(inbox.parent / "store", store)
    more = write_inbox(store.parent / "more", 5, first=500)
    with duckdb.connect(store / "bitesurv.duckdb", read_only=True) as analyst:
        for process in [start("run", more, "--store", store, "--config", settings) for _ in "ab"]:
            finish(process)
        assert analyst.execute("select count(*) from photos").fetchall() == [(len(expected),)]
    assert sorted(open_store(store).read(RUNS)["new_submissions"].to_pylist()) == [0, 7, 73]
    with duckdb.connect(store / "bitesurv.duckdb", read_only=True) as analyst:
        assert analyst.execute("select count(*) from photos").fetchall() == [(len(expected) + 7,)]


def test_a_full_disk_keeps_the_last_tables(night, small_disk, tmp_path):
    inbox, settings, expected = night
    store, first = small_disk / "store", tmp_path / "first"
    first.mkdir()
    shutil.copy(inbox / "00001.jpg", first)
    finish(start("run", first, "--store", store, "--config", settings))
    published = {
        name: (store / name).read_bytes() for name in ("bitesurv.duckdb", "report/index.html")
    }

    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 300_000))
    output = finish(start("run", inbox, "--store", store, "--config", settings), status=1)
    assert "No space left" in output
    assert "Left to do: inspecting photos" in output
    assert published == {name: (store / name).read_bytes() for name in published}

    (small_disk / "filler").unlink()
    finish(start("run", inbox, "--store", store, "--config", settings))
    assert outcomes(store) == expected


def test_a_night_on_s3_outlasts_its_server_going_away(night, s3_server, s3_bucket):
    inbox, settings, expected = night
    fsspec.filesystem("s3").put(str(inbox), f"{s3_bucket}/inbox", recursive=True)
    store = f"{s3_bucket}/store"
    arguments = ("run", f"{s3_bucket}/inbox", "--store", store, "--config", settings)
    process = start(*arguments, env=os.environ | {"AWS_MAX_ATTEMPTS": "1"})
    under_way(store, process)
    s3_server.stop()
    try:
        output = finish(process, status=1)
    finally:
        s3_server.start()
    assert "s3://" in output
    assert "Left to do" in output

    files = open_store(store).files
    files.delete(files.walk(LEASES))  # in place of waiting a minute for it to run out
    finish(start(*arguments))
    assert outcomes(store) == expected
    counted = finish(start("sql", "--store", store, "select count(*) from photos", "--format=csv"))
    assert counted.split()[-1] == str(len(expected))


@pytest.fixture(scope="module")
def cluster():
    with RayCluster(dashboard=True) as running:
        running.nodes = [running.add_node(), running.add_node()]
        yield running


def test_a_night_through_ray_job_submit(night, cluster, store, tmp_path):
    inbox, settings, expected = night
    job = tmp_path / "job.toml"
    job.write_text(f"inputs = ['{inbox}']\nstore = 'store'\nconfig = '{settings}'")
    submit = [*RAY, "job", "submit", f"--address={cluster.dashboard}", "--", sys.executable]
    finish(start(JOB, job, command=submit, env=cluster.environment))
    assert outcomes(store) == expected

    stranger = start(
        JOB, job, command=submit, env=cluster.environment | {"RAY_AUTH_TOKEN": "0" * 64}
    )
    assert "authentication" in finish(stranger, status=1).lower()


def test_a_night_on_a_cluster_outlives_a_lost_node(night, cluster, store):
    inbox, settings, expected = night
    arguments = ("run", inbox, "--store", store, "--config", settings, "--address", cluster.address)
    process = start(*arguments, env=cluster.environment)
    node = cluster.nodes[-1]
    family = node.children
    wait_until(lambda: at_work(family(recursive=True)))
    kill_tree(node)
    finish(process)
    assert outcomes(store) == expected


def test_the_shipped_jobs_name_only_options_that_run_has():
    options = finish(start("run", "--help", env=os.environ | {"COLUMNS": "200", "NO_COLOR": "1"}))
    for job in (JOB.with_suffix(".toml"), JOB.parents[1] / "deploy/kuberay/nightly.toml"):
        keys = set(tomllib.loads(job.read_text().replace("\n# ", "\n"))) - {"inputs"}
        assert all(f"--{key.replace('_', '-')}" in options for key in keys)
