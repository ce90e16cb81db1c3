"""Publishing a large store: by default a million photos, in 1,500 regions over five years.

python -m benchmarks.surveillance.scale FOLDER [--encounters N] [--shape SHAPE]

A folder that has a store already is only published again.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from bitesurv.filesystems.layout import DATABASE, REPORT
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import REVIEWS, RUNS, SUBMISSIONS, VERDICTS
from bitesurv.surveillance.user_tables.reference_data import read_reference
from bitesurv.taxonomy import Taxonomy

NIGHT = 1_000_000  # encounters
NOW = datetime(2025, 1, 1)
COLUMNS, ROWS, SIDE = 50, 30, 0.4  # a grid of regions over Europe, each with 80 vertices
TAXA = Taxonomy.bundled().labels["insect"]


def write_regions(path):
    import geopandas as gpd
    import shapely

    x, y = (np.indices((COLUMNS, ROWS)).reshape(2, -1).T * SIDE + [0, 40]).T
    squares = shapely.segmentize(shapely.box(x, y, x + SIDE, y + SIDE), SIDE / 20)
    wavy = shapely.transform(squares, lambda xy: xy + 0.02 * np.sin(23 * xy[:, ::-1]))
    columns = {"name": [f"Region {n}" for n in range(len(x))], "country": (x // 2).astype(str)}
    gpd.GeoDataFrame(columns, geometry=wavy, crs=4326).to_parquet(path)


def filled(table, size, **columns):
    nulls = {field.name: pa.nulls(size, field.type) for field in table.schema}
    return pa.table(nulls | columns).cast(table.schema)


def hashes(random, size, length):
    text = random.bytes(size * length // 2).hex()
    return pa.array(text[start : start + length] for start in range(0, len(text), length))


def photos(random, size, night):
    """One photo a report, which the model labelled."""

    def constant(value):
        return pa.repeat(value, size)

    sha256, numbers = hashes(random, size, 64), 4 * NIGHT * (night - 1) + np.arange(size)
    x, y = random.uniform(0, [COLUMNS * SIDE, ROWS * SIDE], (size, 2)).T
    aedes = random.random(size) < 0.7 * (1 - y / y.max())
    label = np.where(aedes, 0, random.choice(6, size, p=[0, 0.1, 0.5, 0.1, 0.15, 0.15]))
    day_of_year = random.normal(200, 70, size).astype(int) % 365
    submissions = filled(
        SUBMISSIONS,
        size,
        submission_id=hashes(random, size, 32),
        report=numbers,
        version=numbers,
        platform=constant("table"),
        report_id=hashes(random, size, 12),
        file=hashes(random, size, 16),
        sha256=sha256,
        latitude=40 + y,
        longitude=x,
        observed_on=np.datetime64("2020-01-01") + 365 * random.integers(5, size=size) + day_of_year,
        reporter=hashes(random, size, 16).take(random.integers(size // 5, size=size)),
        absent=constant(False),
        revision=constant(0),
        night=constant(night),
        run_id=constant(f"run{night}"),
        received_at=constant(NOW),
    )
    classes = pa.array(TAXA).take(np.tile(np.arange(6), size))
    chances = pa.array(random.dirichlet(np.ones(6), size).ravel().astype("float32"))
    predictions = pa.StructArray.from_arrays(
        [pa.repeat("insects@1", 6 * size), classes, chances], ["model", "class", "probability"]
    )
    verdicts = filled(
        VERDICTS,
        size,
        sha256=sha256,
        status=pa.array(["classified", "uncertain"]).take((random.random(size) < 0.1) * 1),
        subject=constant("insect"),
        label=pa.array(TAXA).take(label),
        confidence=random.random(size),
        model=constant("insects@1"),
        models_version=constant("v1"),
        predictions=pa.ListArray.from_arrays(np.arange(0, 6 * size + 1, 6), predictions),
    )
    return [{SUBMISSIONS: submissions, VERDICTS: verdicts}]


def labels(random, size, night):
    """Experts' labels, with no photos."""
    [rows] = photos(random, size, night)
    label = rows[VERDICTS]["label"]
    cells = {"file": "", "sha256": None, "rejection": "no_photo", "expert_subject": "insect"}
    return [{SUBMISSIONS: with_columns(rows[SUBMISSIONS], expert_label=label, **cells)}]


def busy(random, size, night):
    """Of the reports, 30% have two photos, 20% are corrected, and 10% each are copied, reviewed
    and classified again."""
    [rows] = photos(random, size, night)
    submissions, verdicts = rows.values()

    def tenths(first, count):
        return (table.slice(first * size // 10, count * size // 10) for table in rows.values())

    def with_new_files(first, count):
        sent, judged = tenths(first, count)
        lengths = {"submission_id": 32, "file": 16, "sha256": 64}
        new = {name: hashes(random, len(sent), length) for name, length in lengths.items()}
        return with_columns(sent, **new), with_columns(judged, sha256=new["sha256"])

    second, of_second = with_new_files(0, 3)
    (corrected, _), (reviewed, _), (_, again) = tenths(2, 2), tenths(5, 1), tenths(6, 1)
    later = pa.array(corrected["version"].to_numpy() + NIGHT)
    corrected = with_columns(corrected, version=later, expert_label="culex")
    (_, kept), (copies, of_copies) = tenths(4, 1), with_new_files(4, 1)
    own = pa.array(copies["report"].to_numpy() + 2 * NIGHT)
    copies = with_columns(copies, report=own, version=own)
    of_copies = with_columns(of_copies, status="duplicate", kept_sha256=kept["sha256"])
    ids = reviewed["submission_id"]
    reviews = filled(REVIEWS, len(ids), review_id=ids, submission_id=ids)
    decision = {"action": "label", "subject": "insect", "label": "aedes", "reviewed_at": NOW}
    return [
        {
            SUBMISSIONS: pa.concat_tables([submissions, second, copies]),
            VERDICTS: pa.concat_tables([verdicts, of_second, of_copies]),
        },
        {
            SUBMISSIONS: corrected,
            VERDICTS: with_columns(again, label="culex"),
            REVIEWS: with_columns(reviews, **decision),
        },
    ]


SHAPES = {shape.__name__: shape for shape in (photos, labels, busy)}


def make_store(folder, encounters, shape):
    random, store = np.random.default_rng(0), open_store(folder / "store", create=True)
    write_regions(folder / "regions.parquet")
    store.commit(read_reference(Settings(), folder / "regions.parquet"))
    confusion = {t: {a: 85 if a == t else 1 for a in TAXA} | {"uncertain": 10} for t in TAXA}
    measured = {"photos": 600, "accuracy": 0.9, "confusion": confusion}
    models = json.dumps([{"name": "insects", "task": "insect", "measured": measured}])
    for night, done in enumerate(range(0, encounters, NIGHT), 1):
        for rows in SHAPES[shape](random, min(NIGHT, encounters - done), night):
            store.commit(rows)
        run = {"run_id": f"run{night}", "night": night, "models_version": "v1", "models": models}
        store.commit({RUNS: RUNS.rows([run])})


def measured_command(*arguments, **options):
    """Runs `bitesurv`. Gives its seconds, its CPU seconds and its peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "bitesurv", *arguments], **options)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"bitesurv {arguments[0]} failed.")
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encounters", type=int, default=NIGHT)
    parser.add_argument("--shape", choices=SHAPES, default="photos")
    given = parser.parse_args()
    store = given.folder / "store"
    if not store.exists():
        # In a process of its own, since a child's peak memory starts at its parent's.
        with multiprocessing.get_context("spawn").Pool(1) as maker:
            maker.apply(make_store, (given.folder, given.encounters, given.shape))
    seconds, cpu_seconds, gigabytes = measured_command("report", "--store", store)
    print(
        f"{seconds:.0f} s, {cpu_seconds:.0f} CPU s, {gigabytes:.1f} GB; "
        f"report {(store / REPORT).stat().st_size / 1e6:.1f} MB, "
        f"tables {(store / DATABASE).stat().st_size / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
