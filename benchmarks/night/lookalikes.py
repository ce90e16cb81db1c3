"""Different insects on one background: `make_lookalikes.py`'s set, and harder ones like it."""

import csv
import importlib.util
import random

import numpy as np
from PIL import Image

from benchmarks.night.common import DATA

SIDES = (60, 100, 180)  # of 1,200 pixels


def _module(name):
    spec = importlib.util.spec_from_file_location(name, DATA / "tools" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


scenes, reuploads = _module("make_lookalikes"), _module("make_reuploads")


def plain_crops(count, seed):
    """Citizens' mosquitoes on a light and even ground."""
    paths = sorted((DATA / "photos/insects").glob("*/mosquito_alert_*.jpg"))
    random.Random(seed).shuffle(paths)
    chosen = []
    while len(chosen) < count:
        levels = np.asarray(Image.open(path := paths.pop()).convert("L").resize((32, 32)))
        edge = np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]])
        if edge.mean() > 110 and edge.std() < 20:
            chosen.append(path)
    return chosen


def grounds():
    card = scenes.ruled((235, 205, 40), (40, 40, 30), 150, 4)
    paper = scenes.ruled((236, 236, 230), (110, 150, 190), 50, 3)
    return {"sink": scenes.sink(), "card": card, "paper": paper}


def with_insect(ground, path, side, rng):
    """From a fixed camera, with the insect anywhere in the frame."""
    insect = np.asarray(Image.open(path).convert("RGB").resize((side, side)), np.float32)
    shade = (insect / np.median(insect, axis=(0, 1)) / 0.92).clip(0, 1)
    left, top = (rng.randrange(length - side) for length in ground.size)
    image = ground.copy()
    under = np.asarray(image.crop((left, top, left + side, top + side)))
    image.paste(Image.fromarray((under * shade).astype(np.uint8)), (left, top))
    light = rng.uniform(0.93, 1.03)
    return image.point(lambda level: level * light)


def write(out, seed):
    """Distinct photos and 64 re-uploads of them, laid out as `make_reuploads.py` does."""
    folder, rng, crops = out / "photos", random.Random(seed), plain_crops(64, seed)
    scenes.write(folder, crops, seed)
    for name, ground in grounds().items():
        ground.save(folder / f"{name}_empty.jpg", quality=88)
        for side in SIDES:
            for number, crop in enumerate(rng.sample(crops, 8)):
                image = with_insect(ground, crop, side, rng)
                image.save(folder / f"{name}_{side}_{number}.jpg", quality=88)
    paths, edits = sorted(folder.iterdir()), list(reuploads.EDITS.items()) * 8
    rows = [(path.name, path.name, "original") for path in paths]
    for (name, edit), path in zip(edits, rng.sample(paths, len(edits)), strict=True):
        copy = f"z_{path.name}"
        edit(Image.open(path), rng).save(folder / copy, quality=rng.randint(45, 85))
        rows.append((copy, path.name, name))
    with (out / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "original", "edit"), *rows])
