"""Whether the bundled models lean on the known shortcuts in their training photos.

    python -m benchmarks.models.attention [bites] [insects] [skin_conditions]

Each probe adds or removes a shortcut in 20 photos of $BITESURV_TEST_DATA. It prints the mean
probability of the label that the shortcut goes with, and how much of that label's Grad-CAM lies
where the shortcut is. The models were trained on these photos, which favours their true labels.
"""

import csv
import os
import random
import sys
from pathlib import Path

import cv2
import numpy as np

from bitesurv.explain.grad_cam import ExplanationTarget, grad_cam
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.network import Crop, Device
from bitesurv.photos.decode import decode_photo
from bitesurv.photos.framing import without_bars
from bitesurv.settings.night import PhotoSettings

PHOTOS = 20
BORDER = np.pad(np.zeros((80, 80)), 10, constant_values=1)
WATERMARK = np.pad(np.ones((16, 56)), ((42, 42), (22, 22)))
LANDSCAPE = (360, 240)


def sample(name, wanted, count=PHOTOS, shape=lambda height, width: True):
    folder = Path(os.environ["BITESURV_TEST_DATA"], "photos", name)
    with (folder / "labels.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if wanted(row)]
    found = []
    for row in random.Random(0).sample(rows, len(rows)):
        pixels = decode_photo((folder / row["file"]).read_bytes(), PhotoSettings()).pixels
        if shape(*pixels.shape[:2]):
            found.append(pixels)
        if len(found) == count:
            break
    return found


def probe(model, label, zone, title, photos, edits):
    print(f"{title} ({len(photos)}): P({label}), its Grad-CAM in {zone.mean():.0%} of the area")
    for name, edit in {"as they are": lambda pixels: pixels, **edits}.items():
        crops = (Crop(without_bars(edit(pixels))) for pixels in photos)
        targets = [ExplanationTarget.about(model, crop, Device(), label) for crop in crops]
        maps = [cv2.resize(grad_cam(target), zone.shape) for target in targets]
        share = np.mean([(heat * zone).sum() / heat.sum() for heat in maps])
        print(f"  {name:28}{np.mean([q.probability for q in targets]):5.2f} {share:5.0%}")


def cropped(pixels, height, width):
    top, left = (pixels.shape[0] - int(height)) // 2, (pixels.shape[1] - int(width)) // 2
    return pixels[top : top + int(height), left : left + int(width)]


def padded(pixels, level):
    rows, columns = ((max(pixels.shape) - side) // 2 for side in pixels.shape[:2])
    return np.pad(pixels, ((rows, rows), (columns, columns), (0, 0)), constant_values=level)


def to_three_by_two(pixels):
    return cropped(pixels, min(pixels.shape[:2]) * 2 / 3, min(pixels.shape[:2]))


def bites(model):
    oblong = sample("bites", lambda r: r["label"] != "ant", shape=lambda h, w: w > 1.25 * h)
    edits = {
        "cropped square": lambda p: cropped(p, len(p), len(p)),
        "padded square in black": lambda p: padded(p, 0),
        "padded square in grey": lambda p: padded(p, 128),
    }
    probe(model, "ant", BORDER, "Oblong photos of other bites", oblong, edits)
    ants = sample("bites", lambda r: r["label"] == "ant")
    probe(model, "ant", BORDER, "Ant bites", ants, {"cropped to 3:2": to_three_by_two})


def insects(model):
    def of(label, source):
        return sample("insects", lambda r: (r["label"], r["source"]) == (label, source))

    tight = {"cropped tight and oblong": lambda p: cropped(p, 0.7 * len(p), 0.9 * p.shape[1])}
    loose = {"squared, with a margin": with_margin}
    for label, source, edits in (
        ("culex", "mosquito_alert", tight),
        ("culex", "aicrowd_2023", {}),
        ("anopheles", "aicrowd_2023", loose),
    ):
        probe(model, "anopheles", BORDER, f"{label} of {source}", of(label, source), edits)


def with_margin(pixels):
    rows, columns = (int(1.15 * max(pixels.shape) - side) // 2 for side in pixels.shape[:2])
    return np.pad(pixels, ((rows, rows), (columns, columns), (0, 0)), "median")


def skin_conditions(model):
    def of(wanted, count=PHOTOS):
        photos = sample("skin_conditions", wanted, count, lambda h, w: w > 1.3 * h)
        return [cv2.resize(pixels, LANDSCAPE, interpolation=cv2.INTER_AREA) for pixels in photos]

    # What many photos' fine detail has in common is the watermark.
    marked = of(lambda r: r["source"] == "dermnet_com", 150)
    mark = np.median([p.astype(int) - cv2.medianBlur(p, 15) for p in marked], axis=0)
    strokes = cv2.dilate((abs(mark).max(axis=2) > 3).astype(np.uint8), np.ones((3, 3)))
    added = {"watermark added": lambda p: (p + mark).clip(0, 255).astype(np.uint8)}
    removed = {"watermark painted out": lambda p: cv2.inpaint(p, strokes, 3, cv2.INPAINT_TELEA)}

    clean = of(lambda r: r["source"] != "dermnet_com" and r["label"] not in ("eczema", "psoriasis"))
    for label in ("eczema", "psoriasis"):
        probe(model, label, WATERMARK, "Other conditions, unmarked", clean, added)
        own = of(lambda r, label=label: (r["source"], r["label"]) == ("dermnet_com", label))
        probe(model, label, WATERMARK, f"Marked {label}", own, removed)


if __name__ == "__main__":
    if not os.environ.get("BITESURV_TEST_DATA"):
        sys.exit("It needs real photos. Set BITESURV_TEST_DATA to their folder.")
    probes = {each.__name__: each for each in (bites, insects, skin_conditions)}
    for name in sys.argv[1:] or probes:
        probes[name](Ensemble.load(name))
