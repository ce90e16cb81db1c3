"""Small real nights on drawings, classified by the demo's models."""

import atexit
import io
import shutil
import tempfile
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
from PIL import Image

from bitesurv.demo.drawings import draw
from bitesurv.demo.job import TASKS, write_models
from bitesurv.night.context import Job, Progress
from bitesurv.pipeline import run_night
from bitesurv.settings import Settings
from tests.workers import kept_pool


@cache
def models():
    folder = Path(tempfile.mkdtemp(prefix="bitesurv-models-"))
    atexit.register(shutil.rmtree, folder)
    write_models(folder, seed=0)
    return {task: str(folder / task) for task in TASKS} | {"find_insects": False}


def drawing(seed, label="aedes", side=None):
    image = Image.fromarray(draw("insect", label, np.random.default_rng(seed)))
    buffer = io.BytesIO()
    (image.resize((side, side)) if side else image).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def night(store, *inputs, server=None, mirrors=None, chosen=None, tables=None, **downloads):
    """Photos are fetched from the test's own `server` or not at all. `chosen` replaces models."""
    downloads |= {"enabled": bool(server), "backoff_s": 0, "requests_per_second": 1000}
    if server:
        downloads |= {"allowed_hosts": [server.host], "mirrors": mirrors or {}}
    settings = Settings(
        surveillance={"tables": tables or {}},
        models=models() | (chosen or {}),
        downloads=downloads,
        night={"max_photos_without_ray": 999},
    )
    return run_night(Job(list(map(str, inputs)), str(store), settings), Progress(), kept_pool())


def query(store, sql):
    with duckdb.connect(str(store / "bitesurv.duckdb"), read_only=True) as database:
        return database.execute(sql).fetchall()
