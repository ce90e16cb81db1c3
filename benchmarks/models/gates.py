"""The gates, on photos kept out of training."""

from collections import Counter

import cv2
import numpy as np

from benchmarks.models.judged import Judged, as_jpeg, unseen
from bitesurv.errors import UnusableError
from bitesurv.photos.decode import decode_photo
from bitesurv.photos.framing import without_bars
from bitesurv.photos.quality import check_quality, measure_quality
from bitesurv.settings.night import PhotoSettings
from bitesurv.training.evaluation import format_share


def fails_quality(pixels):
    try:
        quality = measure_quality(without_bars(pixels))
        check_quality(*pixels.shape[:2], quality, PhotoSettings())
    except UnusableError:
        return True
    return False


def as_uploaded(pixels):
    return decode_photo(as_jpeg(pixels, 80), PhotoSettings()).pixels


def citizens(corpus):
    return [example for example in corpus.insects if example.setting == "citizen"]


def gate(corpus, caches):
    sets = {"irrelevant": corpus.irrelevant, "skin": corpus.skin, "insects": corpus.arthropods}
    for name, examples in sets.items():
        judged = Judged.of(unseen(examples, "gate"), caches)
        print(f"{len(judged.examples)} {name}, by all gates:", Counter(judged.field("subject")))


def blur(corpus, caches):
    """The thresholds were set on the other half of the photos."""
    photos = [e.pixels for e in corpus.bites + citizens(corpus) if e.sha256 >= "8"]
    print(f"{len(photos)} as they are:", format_share(np.array([fails_quality(p) for p in photos])))
    darker = [example.pixels for example in corpus.bites if example.darker_skin]
    print(
        f"{len(darker)} of darker skin:", format_share(np.array([fails_quality(p) for p in darker]))
    )
    blurs = {
        f"Gaussian, {size:.1%} of the side": lambda p, size=size: cv2.GaussianBlur(
            p, (0, 0), size * max(p.shape)
        )
        for size in (0.01, 0.02, 0.04)
    } | {"shake over 15% of the side": lambda p: cv2.blur(p, (round(0.15 * max(p.shape)), 1))}
    for name, blurred in blurs.items():
        rejected = [fails_quality(as_uploaded(blurred(pixels))) for pixels in photos[::4]]
        print(f"{name}:", format_share(np.array(rejected)))


STUDIES = [gate, blur]
