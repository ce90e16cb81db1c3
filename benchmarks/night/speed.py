"""What a photo costs a night: python -m benchmarks.night.speed WORK [KIND...]

Each kind of photo is timed beside reading, hashing and decoding it alone. `plain` stands for the
plain pipeline on the phone photos, and for imagededup if IMAGEDEDUP_PYTHON is a Python that has it.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.night import inboxes
from benchmarks.night.common import (
    cpu_seconds,
    decoding_alone,
    peak_memory,
    phone_batch,
    timed_night,
    tool,
)
from bitesurv.executor.pool import Pool, batched
from bitesurv.night.publish import publish
from bitesurv.store.opening import open_store
from tests.nights import finish, outcomes, start

IMAGEDEDUP = """
import sys, time
from imagededup.methods import PHash
began = time.perf_counter()
print(len(PHash(verbose=False).encode_images(sys.argv[1])) / (time.perf_counter() - began))
"""
KINDS = {
    "phone": phone_batch,
    "feed": inboxes.feed_photos,
    "frames": inboxes.small_insects,
    "heic": inboxes.heic_photos,
}


def night(kind, photos, scratch, pool):
    """Prints what a photo costs a night on warm workers, and returns the photos a second."""
    # This night starts Ray and loads the models. Watching memory would slow the timed one.
    with peak_memory(every_s=0.2) as peak:
        timed_night(photos, scratch / f"warm-{kind}", pool)
    # All cores decode at once, as they do in the night.
    batches = pool.map(decoding_alone, batched(sorted(photos.iterdir()), 4))
    alone, store = sum(seconds for _, seconds in batches), scratch / kind
    before = cpu_seconds()
    seconds, tally = timed_night(photos, store, pool)
    used = sum(cpu_seconds() - before)
    held, each = seconds * pool.backend.cores, 1000 / tally.total
    classified = tally.statuses["classified"] + tally.statuses["uncertain"]
    close_ups = len(list(store.glob("working/*/*.close-up-1.jpg")))
    print(f"{kind}, {tally.total} photos on Ray: {tally.total / seconds:.1f} a second")
    print(f"  reading, hashing and decoding alone: {alone * each:.1f} ms of CPU a photo")
    print(f"  the night: {held * each:.1f} ms of a core, {held / alone:.2f} times that")
    print(f"  without its waiting: {used * each:.1f} ms of CPU, {used / alone:.2f} times that")
    print(f"  reached a classifier: {classified}; with a close-up from the original: {close_ups}")
    print("  decided by:", dict(Counter(model for (model,) in outcomes(store, "model"))))
    print(f"  memory of all processes: {peak.gigabytes:.2f} GB")
    return tally.total / seconds


def plain_pipeline(photos, rate):
    plain = float(tool("plain_pipeline.py", photos).split()[-1])
    print(f"plain pipeline: {plain:.2f} photos a second; bitesurv is {rate / plain:.2f} times that")
    if python := os.environ.get("IMAGEDEDUP_PYTHON"):
        hashing = subprocess.run(
            [python, "-c", IMAGEDEDUP, photos], check=True, capture_output=True
        )
        print(f"imagededup, hashing only: {float(hashing.stdout.split()[-1]):.2f} photos a second")


def around_the_night(photos, scratch):
    began = time.perf_counter()
    publish(open_store(scratch / "phone"))
    print(f"publishing the phone photos: {time.perf_counter() - began:.1f} s")

    few = scratch / "few"
    few.mkdir()
    for photo in sorted(photos.iterdir())[:20]:
        shutil.copy(photo, few)
    began = time.perf_counter()
    finish(start("run", few, "--store", scratch / "small"))
    print(f"a whole night of 20 of them, through the command: {time.perf_counter() - began:.1f} s")


def main(work, chosen, scratch):
    wanted = {*chosen, "phone"} if "plain" in chosen else chosen
    folders = {kind: make(work / kind) for kind, make in KINDS.items() if kind in wanted}
    with Pool(None, max_photos_without_ray=0) as pool:
        rates = {kind: night(kind, photos, scratch, pool) for kind, photos in folders.items()}
    if "plain" in chosen:
        plain_pipeline(folders["phone"], rates["phone"])
        around_the_night(folders["phone"], scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(KINDS)} and plain; by default all")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(given.work.resolve(), given.kinds or [*KINDS, "plain"], Path(folder))
