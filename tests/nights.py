"""Nights on drawings, for the tests of the stages and of faults."""

import io
import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bitesurv.clock import utc_now
from bitesurv.demo.drawings import draw
from bitesurv.settings import Settings
from bitesurv.sql_graph.relations import Relations
from bitesurv.store.opening import open_store
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS, VERDICTS
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace
from tests.demo.nights import models

BITESURV = [sys.executable, "-m", "bitesurv"]


def picture(seed, subject="insect", label="aedes"):
    return Image.fromarray(draw(subject, label, np.random.default_rng(seed)))


def on_a_card(place=None):
    """A ruled card, with an insect there that is a twentieth of its width."""
    card = Image.new("RGB", (512, 384), (235, 205, 40))
    pen = ImageDraw.Draw(card)
    for at in range(15, 512, 48):
        pen.line((at, 0, at, 384), (60, 60, 40), 2)
        pen.line((0, at, 512, at), (60, 60, 40), 2)
    pen.rectangle((390, 0, 512, 120), (90, 60, 40))
    pen.ellipse((340, 220, 480, 330), (150, 90, 40))
    if place:
        x, y = place
        pen.ellipse((x, y - 2, x + 18, y + 2), (50, 40, 30))
        for leg in (0, 8, 16):
            pen.line((x + leg, y - 9, x + 16 - leg, y + 9), (90, 80, 50))
    return card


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


def outcomes(store, columns="* exclude (run_id, received_at, night, report)"):
    """The record's rows, with nothing that says when they were made."""
    with Relations() as relations:
        open_store(store).load(relations, [SUBMISSIONS, VERDICTS])
        return relations.execute(f"select {columns} from outcomes order by file, sha256").fetchall()


@contextmanager
def analysed(store):
    """Yields a function that reads tables from the record, which is quicker than publishing."""

    def select(columns="label, latitude, observed_on::text", table="encounters"):
        return workspace.execute(f"select {columns} from {table} order by all").fetchall()

    with Workspace() as workspace:
        load_record(workspace, open_store(store), [SUBMISSIONS, VERDICTS, REVIEWS])
        workspace.configure(Settings(surveillance={"regions": {"h3_resolution": 0}}))
        yield select


def encounters(store, *columns_and_table):
    with analysed(store) as select:
        return select(*columns_and_table)


def review(store, submission_id, action, label="anopheles", undoes=None):
    """Returns its id."""
    row = {"review_id": uuid.uuid4().hex, "submission_id": submission_id, "action": action}
    row |= {"subject": "insect", "label": label, "undoes": undoes, "reviewed_at": utc_now()}
    open_store(store).commit({REVIEWS: REVIEWS.rows([row])})
    return row["review_id"]


def contents(folder):
    """Every file in it, to show that nothing changed."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(path, share=0.5):
    content = bytearray(path.read_bytes() or b"\0")
    content[int(len(content) * share)] ^= 0x10
    path.write_bytes(content)


HARMS = {
    "deleted": Path.unlink,
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "flipped": flip_a_bit,
}
