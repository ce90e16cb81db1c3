"""How the night grows: python -m benchmarks.night.scale {photos,driver,history,nodes,kills} WORK

The photos are drawings, under the demo's small models. That leaves bookkeeping a larger share of
the time than real photos would, so any part that grows too fast shows sooner. `history` and `nodes`
then do the same with phone photos, under the default models.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.night.common import cpu_seconds, many_phone_photos, peak_memory, timed_night
from bitesurv.executor.pool import Pool
from bitesurv.night.publish import publish
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import INSPECTIONS, KNOWN_FILES, SUBMISSIONS, VERDICTS
from tests.demo.nights import models
from tests.nights import finish, outcomes, start, write_inbox, write_settings
from tests.servers import RayCluster

PART = 1000  # files in a folder: 832 drawings, 167 copies and a broken one, or near that


def drawings(work, count, first=0):
    inbox = work / f"drawings-{first}-{count}"
    if not inbox.exists():
        starts = range(first, first + count, PART)
        folders = [inbox / str(number) for number in starts]
        with ProcessPoolExecutor() as processes:
            list(
                processes.map(
                    write_inbox, folders, [min(count, PART) * 5 // 6] * len(starts), starts
                )
            )
    return inbox


def warmed(pool, work, scratch, *, phone=False):
    """A night to time, on workers that have loaded their models."""
    settings = Settings() if phone else Settings(models=models())
    few = many_phone_photos(work, 40) if phone else drawings(work, 100, first=10**7)
    timed_night(few, tempfile.mkdtemp(dir=scratch), pool, settings)
    return lambda inbox, store: timed_night(inbox, scratch / store, pool, settings)


def workloads(work, drawn):
    return {"drawings": drawings(work, drawn), "phone": many_phone_photos(work, 1000)}


def photos(work, scratch):
    inboxes = [drawings(work, count) for count in (10_000, 100_000)]
    with peak_memory() as peak, Pool(None, 0) as pool:
        night = warmed(pool, work, scratch)
        for inbox in inboxes:
            seconds, tally = night(inbox, inbox.name)
            print(
                f"{tally.total:,} photos: {seconds:.0f} s, {peak.gigabytes:.2f} GB", tally.statuses
            )


def driver(work, scratch):
    """One process hands out all the work, so its time for a photo caps a cluster of any size."""
    with Pool(None, 0) as pool:
        night, inbox = warmed(pool, work, scratch), drawings(work, 10_000)
        before = cpu_seconds()
        _, tally = night(inbox, "store")
        each = (cpu_seconds() - before)[0] / tally.total
    print(f"the driver: {1000 * each:.2f} ms of CPU a photo, or {1 / each:,.0f} photos a second")


def history(work, scratch):
    inboxes = workloads(work, 1000)
    with Pool(None, 0) as pool:
        warmed(pool, work, scratch)(drawings(work, 1000, first=10**6), "history")
        multiply(open_store(scratch / "history"), 1_000_000)
        for kind, inbox in inboxes.items():
            night = warmed(pool, work, scratch, phone=kind == "phone")
            shutil.copytree(scratch / "history", scratch / f"full-{kind}", copy_function=os.link)
            empty, full = (night(inbox, f"{store}-{kind}")[0] for store in ("empty", "full"))
            print(f"{kind}: {empty:.1f} s on an empty store, {full:.1f} s on a million")
    for store in ("empty", "full"):
        began = time.perf_counter()
        publish(open_store(scratch / f"{store}-phone"))
        print(f"publishing the {store} store: {time.perf_counter() - began:.1f} s")


def multiply(store, total, a_night=50_000):
    """A synthetic history: real rows over again, with random identities and hashes."""
    rng = np.random.default_rng(0)
    models_of = {
        table: store.read(table) for table in (KNOWN_FILES, INSPECTIONS, SUBMISSIONS, VERDICTS)
    }
    models_of[VERDICTS] = models_of[VERDICTS].filter(pc.field("status") == "classified")
    for first in range(0, total, a_night):
        shas = [rng.bytes(32).hex() for _ in range(a_night)]
        fresh = {
            "sha256": shas,
            "stamp": [sha[:32] for sha in shas],
            "submission_id": [sha[:24] for sha in shas],
            "name": [sha[:20] for sha in shas],
            "report": range(first, first + a_night),
            "version": range(first, first + a_night),
            "file": [f"{sha[:12]}.jpg" for sha in shas],
            "hashes": [rng.bytes(16) for _ in shas],
            "fingerprint": [rng.bytes(128) for _ in shas],
        }
        commit = {}
        for table, rows in models_of.items():
            rows = rows.take(rng.integers(len(rows), size=a_night))
            commit[table] = pa.table({n: fresh.get(n, rows[n]) for n in table.schema.names})
        store.commit(commit)


def nodes(work, scratch):
    inboxes = workloads(work, 3000)
    with RayCluster() as cluster:
        os.environ.update(cluster.environment)
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], start=1):
            cluster.add_node(core)
            with Pool(cluster.address, 0) as pool:
                for kind, inbox in inboxes.items():
                    night = warmed(pool, work, scratch, phone=kind == "phone")
                    seconds, tally = night(inbox, f"{kind}-on-{count}")
                    print(f"{kind}, {count} one-core nodes: {tally.total / seconds:.1f} a second")


def kills(work, scratch):
    arguments = ("run", drawings(work, 200), "--config", write_settings(scratch / "settings.toml"))
    began = time.perf_counter()
    finish(start(*arguments, "--store", scratch / "undisturbed"))
    seconds, expected = time.perf_counter() - began, outcomes(scratch / "undisturbed")
    rng, killed, nights = random.Random(0), 0, 0
    while killed < 20:
        # Not through a pipe, which Ray's two agents would hold for a minute after the kill.
        process = start(*arguments, "--store", scratch / "store", stdout=subprocess.DEVNULL)
        time.sleep(rng.uniform(0.1, 0.8) * seconds)
        process.kill()
        process.wait()
        killed += process.returncode == -9
        assert process.returncode in (0, -9)
        if process.returncode == 0 or killed % 4 == 0:
            finish(start(*arguments, "--store", scratch / "store"))
            assert outcomes(scratch / "store") == expected
            shutil.rmtree(scratch / "store")
            nights += 1
            print(f"after {killed} kills, night {nights} has the undisturbed rows", flush=True)
    print(
        f"{killed} kills in {nights} nights of {len(expected)} rows: none lost, doubled or changed"
    )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (photos, driver, history, nodes, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("work", type=Path)
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=chosen.work) as folder:
        measures[chosen.measure](chosen.work.resolve(), Path(folder).resolve())
