"""What the night's benchmarks share: real photos, and a timed night."""

import hashlib
import io
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
import psutil
from PIL import Image

from bitesurv.clock import utc_now
from bitesurv.intake import read_inputs
from bitesurv.models.ensemble import Ensemble as Model
from bitesurv.models.model_set import ModelSet
from bitesurv.night.context import Night
from bitesurv.night.read import Inputs
from bitesurv.pipeline import record_night
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.runs import logged_run
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.splits import was_trained_on

DATA = Path(os.environ.get("BITESURV_TEST_DATA", "../shared")).resolve()


def tool(name, *arguments):
    command = [sys.executable, DATA / "tools" / name, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def unseen_photos(name, count):
    """One a group, of those that the default model never saw: it is surer of the others."""
    rows = [r for r in read_labels(DATA / "photos" / name) if r.setting in (None, "citizen")]
    rows = [row for row in rows if row.label != "unusable"]
    examples, _ = load_examples(rows)
    seen = was_trained_on(Model.load(name), examples)
    groups = {
        e.group: row.path for row, e, was in zip(rows, examples, seen, strict=True) if not was
    }
    return random.Random(0).sample(sorted(groups.values()), count)


def phone_batch(folder, count=144):
    """An even mix of insects and bites, as 12-megapixel JPEGs."""
    if not folder.exists():
        sets = (unseen_photos(name, count // 2) for name in ("insects", "bites"))
        tool("make_phone_batch.py", folder, *(p for pair in zip(*sets, strict=True) for p in pair))
    return folder


def many_phone_photos(work, count):
    """Any insects and bites will do where one night is only compared with another."""
    folder = work / f"phone-{count}"
    if not folder.exists():
        sets = [read_labels(DATA / "photos" / name) for name in ("insects", "bites")]
        paths = [[row.path for row in rows if row.setting in (None, "citizen")] for rows in sets]
        chosen = (path for each in paths for path in random.Random(0).sample(each, count // 2))
        tool("make_phone_batch.py", folder, *chosen)
    return folder


def timed_night(inbox, store, pool, settings=None):
    """Seconds from reading the input to the night's commit, and its tally."""
    settings = settings or Settings()
    opened, models = open_store(store, create=True), ModelSet.load(settings.models)
    began = time.perf_counter()
    with logged_run(opened, settings, utc_now()) as run:
        inputs = Inputs(models, read_inputs([str(inbox)], None, settings.intake))
        tally = record_night(Night(opened, settings, models, pool, run), inputs)
    return time.perf_counter() - began, tally


def decoding_alone(paths):
    """CPU seconds to read and hash the files, and decode each at the scale of a working copy."""
    pillow_heif.register_heif_opener(thumbnails=False, decode_threads=1)
    began = time.process_time()
    for path in paths:
        content = path.read_bytes()
        hashlib.sha256(content).digest()
        with Image.open(io.BytesIO(content)) as image:
            image.draft(None, [480 * side // max(image.size) for side in image.size])
            image.load()
    return time.process_time() - began


def cpu_seconds():
    """What this process has used so far, and what all below it have: the workers, and Ray."""
    below = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            below += sum(process.cpu_times()[:2])
    return np.array([time.process_time(), below])


@dataclass
class Peak:
    gigabytes: float = 0


@contextmanager
def peak_memory(every_s=2):
    """Of this process and all below it together, with shared pages counted once."""
    peak, done = Peak(), threading.Event()

    def watch():
        while not done.wait(every_s):
            total = 0
            for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            peak.gigabytes = max(peak.gigabytes, total / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()
