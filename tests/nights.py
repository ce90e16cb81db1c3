"""Nights on drawings, for the tests of the stages and of faults."""

import io
import json
import subprocess
import sys

import numpy as np
from PIL import Image

from bitesurv.demo.drawings import draw
from bitesurv.store.record import Store
from bitesurv.store.relations import relation_sql
from bitesurv.store.snapshot import connect
from bitesurv.store.tables import SUBMISSIONS, VERDICTS
from tests.demo.nights import models

BITESURV = [sys.executable, "-m", "bitesurv"]


def picture(seed, subject="insect", label="aedes"):
    return Image.fromarray(draw(subject, label, np.random.default_rng(seed)))


def encoded(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def write_inbox(folder, count, first=0):
    """Distinct drawings, with a mirrored copy of every fifth, and one broken file."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        image = picture(seed, label=("aedes", "culex", "tick")[seed % 3])
        image.save(folder / f"{seed:05}.jpg", quality=90)
        if seed % 5 == 0:
            image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / f"copy{seed:05}.jpg")
    (folder / "broken.jpg").write_bytes(encoded(picture(first))[:900])
    return folder


def write_settings(path, **night):
    """The demo's quick models, and a commit after every batch."""
    sections = {"models": models(), "night": {"commit_every_s": 0, "batch_size": 4} | night}
    path.write_text(
        "".join(
            f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
            for name, keys in sections.items()
        )
    )
    return path


def start(*arguments, command=BITESURV, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*command, *map(str, arguments)], **pipes | options)


def finish(process, status=0):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == status, output
    return output


def outcomes(store, columns="* exclude (run_id, received_at, night)"):
    """The record's rows, with nothing that says when they were made."""
    with connect() as database:
        Store.open(store).load(database, [SUBMISSIONS, VERDICTS])
        query = relation_sql("outcomes")
        return database.execute(f"select {columns} from ({query}) order by file, sha256").fetchall()
