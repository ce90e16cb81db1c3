"""Folders of what people really send, made from real photos. Each is made once, and then reused."""

import csv
import shutil

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from benchmarks.night.common import DATA

FRAMES = DATA / "photos" / "whole_frames"


def whole_frames():
    """Yields the name and picture of each real whole frame."""
    with (FRAMES / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            with Image.open(FRAMES / row["file"]) as image:
                yield row["file"].replace("/", "-"), ImageOps.exif_transpose(image).convert("RGB")


def feed_photos(folder):
    """The whole frames at 1,024 pixels, as a platform serves them."""
    if not folder.exists():
        folder.mkdir(parents=True)
        for name, image in whole_frames():
            image.thumbnail((1024, 1024))
            image.save(folder / name, "JPEG", quality=85)
    return folder


def small_insects(folder):
    """Each whole frame in the middle of a blurred one three times as wide, with a sensor's noise.

    So the insect is a third of its size, but sharp, in about 12 megapixels.
    """
    if not folder.exists():
        folder.mkdir(parents=True)
        noise = np.random.default_rng(0).normal(0, 2.5, (4032, 4032, 1)).round().astype(np.int16)
        for name, image in whole_frames():
            middle = ImageOps.contain(image, (1344, 1344))
            ground = middle.reduce(8).filter(ImageFilter.GaussianBlur(12))
            large = ground.resize((3 * middle.width, 3 * middle.height), Image.Resampling.BILINEAR)
            large.paste(middle, middle.size)
            pixels = (np.asarray(large) + noise[: large.height, : large.width]).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name, "JPEG", quality=90)
    return folder


def heic_photos(folder, copies=4):
    """Real phones' HEIC files. An empty box at the end gives each copy another checksum."""
    if not folder.exists():
        folder.mkdir(parents=True)
        for path in (DATA / "photos/cameras/phone").glob("*.[hH][eE][iI]*"):
            for number in range(copies):
                with open(shutil.copyfile(path, folder / f"{number}-{path.name}"), "ab") as file:
                    file.write(b"\0\0\0\x09free" + bytes([number]))
    return folder
