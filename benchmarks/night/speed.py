"""Phone photos a second, beside the plain pipeline: python -m benchmarks.night.speed WORK

With IMAGEDEDUP_PYTHON set to a Python that has imagededup, that is timed too.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.night.common import peak_memory, phone_batch, timed_night, tool
from bitesurv.executor.pool import Pool
from bitesurv.night.publish import publish
from bitesurv.store.opening import open_store
from tests.nights import finish, outcomes, start

IMAGEDEDUP = """
import sys, time
from imagededup.methods import PHash
began = time.perf_counter()
print(len(PHash(verbose=False).encode_images(sys.argv[1])) / (time.perf_counter() - began))
"""


def main(work, scratch):
    photos = phone_batch(work / "phone")
    plain = float(tool("plain_pipeline.py", photos).split()[-1])
    print(f"plain pipeline: {plain:.2f} photos a second")
    if python := os.environ.get("IMAGEDEDUP_PYTHON"):
        hashing = subprocess.run(
            [python, "-c", IMAGEDEDUP, photos], check=True, capture_output=True
        )
        print(f"imagededup, hashing only: {float(hashing.stdout.split()[-1]):.2f} photos a second")

    few = scratch / "few"
    few.mkdir()
    for photo in sorted(photos.iterdir())[:20]:
        shutil.copy(photo, few)
    with peak_memory() as peak, Pool(None, max_photos_without_ray=0) as pool:
        timed_night(photos, scratch / "warm", pool)  # starts Ray and loads the models
        seconds, tally = timed_night(photos, scratch / "store", pool)
    rate = tally.total / seconds
    classified = tally.statuses["classified"] + tally.statuses["uncertain"]
    print(f"bitesurv on Ray: {rate:.2f} photos a second, {rate / plain:.2f} times as many")
    print(f"reached a classifier: {classified / tally.total:.0%}; memory: {peak.gigabytes:.2f} GB")
    print("decided by:", dict(Counter(model for (model,) in outcomes(scratch / "store", "model"))))
    began = time.perf_counter()
    publish(open_store(scratch / "store"))
    print(f"publishing: {time.perf_counter() - began:.1f} s")

    began = time.perf_counter()
    finish(start("run", few, "--store", scratch / "small"))
    print(f"a whole night of 20 photos, through the command: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
