"""Whole frames, in which the detector must first find the insect."""

import csv
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from benchmarks.models.judged import Judged, as_jpeg, judge, unseen
from benchmarks.models.uploads import read_set
from benchmarks.night import lookalikes
from benchmarks.night.common import DATA
from bitesurv.models.detector import area, intersection
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.decode import working_pixels
from bitesurv.training.augmentations import seeded_rng
from bitesurv.training.evaluation import format_share
from tools.corpus import KEPT_OUT, in_folds
from tools.scenes import Cutout, Grounds, scene

FRAMES = DATA / "photos/whole_frames"


def draw_boxes(judged, true_boxes, path):
    side, across = 330, 6
    sheet = Image.new("RGB", (across * side, -(-len(true_boxes) // across) * side))
    for number, (example, found) in enumerate(
        zip(judged.examples, judged.predictions, strict=True)
    ):
        image = ImageOps.contain(
            Image.fromarray(working_pixels(example.working_copy)), (side, side)
        )
        pen = ImageDraw.Draw(image)
        for box, colour in ((true_boxes[number], "lime"), (found.box, "red")):
            if box:
                pen.rectangle(np.multiply(box, image.size * 2).tolist(), outline=colour)
        words = f"{example.label}: {found.label}{'' if found.certain else '?'} x{found.insects}"
        pen.text((3, 3), words, "white", font_size=16, stroke_width=2, stroke_fill="black")
        sheet.paste(image, (number % across * side, number // across * side))
    sheet.save(path)
    print("pictures:", path)


def show_frames(title, judged):
    print(f"{title}, insect found:", format_share(judged.field("subject") == "insect"))
    judged.where(lambda example: example.label != "unknown_mosquito").show("  of a known genus")


def whole_frames(corpus, caches):
    examples, rows = read_set("whole_frames")
    judged = Judged.of(examples, caches, file_of=lambda e: (FRAMES / rows[e]["file"]).read_bytes())
    show_frames("whole frames", judged)
    edges = (rows[example]["box"].split() for example in examples)
    truths = [InsectBox(*map(float, each)) if each else None for each in edges]
    pairs = [
        (true, p.box) for true, p in zip(truths, judged.predictions, strict=True) if true and p.box
    ]
    common = np.array([area(intersection(*pair)) for pair in pairs])
    sizes = np.array([list(map(area, pair)) for pair in pairs])
    print(
        f"{len(pairs)} boxes, {(common > 0.5 * sizes.min(axis=1)).sum()} on the insect; median "
        f"intersection over union {np.median(common / (sizes.sum(axis=1) - common)):.2f}"
    )
    draw_boxes(judged, truths, caches.folder / "whole_frames.png")
    with (DATA / "photos/cameras/expected.csv").open() as file:
        rows = [row for row in csv.reader(file) if "mosquito" in "".join(row).lower()]
    for row in rows:
        found = judge((DATA / "photos/cameras" / row[0]).read_bytes(), caches.device)
        print(" ", row[-2], found.label, found.species, found.confidence, found.rule)


def in_wider_picture(frame, ground, rng):
    """Sets a frame, at a third of the width, somewhere in a ground that is 4,032 pixels long."""
    frame = np.asarray(ImageOps.contain(Image.fromarray(frame), (1344, 1344)))
    height, width = frame.shape[:2]
    wide = cv2.resize(ground, (3 * width, 3 * height), interpolation=cv2.INTER_CUBIC)
    top, left = (int(side * rng.uniform(0.4, 1.6)) for side in (height, width))
    wide[top : top + height, left : left + width] = frame
    return wide


def small_insects(corpus, caches):
    """The frames amid their own blur, and amid everyday photos of the test fold."""
    examples, rows = read_set("whole_frames")
    everyday = in_folds(corpus.irrelevant, KEPT_OUT)
    grounds = {
        "their own blur": lambda frame, rng: cv2.resize(
            frame, (6, 6), interpolation=cv2.INTER_AREA
        ),
        "everyday photos": lambda frame, rng: everyday[rng.integers(len(everyday))].pixels,
    }
    for name, ground_of in grounds.items():

        def file_of(example, ground_of=ground_of):
            image = ImageOps.exif_transpose(Image.open(FRAMES / rows[example]["file"]))
            frame, rng = np.asarray(image.convert("RGB")), seeded_rng(example, 0)
            return as_jpeg(in_wider_picture(frame, ground_of(frame, rng), rng))

        show_frames(f"a third of the size, amid {name}", Judged.of(examples, caches, None, file_of))


def unseen_crops(corpus):
    citizens = [e for e in corpus.insects if e.setting == "citizen"]
    return [e for e in unseen(citizens, "insects") if e.label in ("aedes", "culex")]


def composites(corpus, caches):
    """Unseen crops on unseen grounds. A crop is about a fifth larger than its insect."""
    ground = Grounds.of(corpus, lambda examples: in_folds(examples, KEPT_OUT))
    for size in (0.04, 0.06, 0.1, 0.2, 0.4):

        def drawn(example, size=size):
            rng = seeded_rng(example, 7)
            return as_jpeg(scene([(example.pixels, size)], ground, 1536, rng).pixels)

        judged = Judged.of(unseen_crops(corpus), caches, file_of=drawn)
        judged.show(f"crops of {size:.0%} of the side")
        print("  found:", format_share(judged.field("subject") == "insect"))
        print("  counted:", Counter(judged.field("insects").tolist()))


def printed_grounds(corpus, caches):
    """The scenes of `make_lookalikes.py`, with unseen crops on plain grounds."""
    plain = [e for e in unseen_crops(corpus) if Cutout.of(e.pixels, 96).is_plain]
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{number}.jpg") for number in range(64)]
        for number, path in enumerate(paths):
            path.write_bytes(plain[number % len(plain)].working_copy)
        lookalikes.scenes.write(Path(name, "scenes"), paths, 0)
        for ground in ("card", "paper", "sink", "screenshot"):
            files = sorted(Path(name, "scenes").glob(f"{ground}_*"))
            found = [judge(path.read_bytes(), caches.device) for path in files]
            rejected = np.array([each.subject is None for each in found])
            print(f"{len(files)} on a {ground}, rejected: {format_share(rejected)}")


STUDIES = [whole_frames, small_insects, composites, printed_grounds]
