"""The gates and the detector, on photos kept out of training."""

import io
from collections import Counter

import cv2
import numpy as np
from PIL import Image

from benchmarks.models.uploads import Judged, unseen
from bitesurv.errors import UnusableError
from bitesurv.photos.decode import decode_photo
from bitesurv.photos.framing import without_bars
from bitesurv.photos.quality import check_quality, measure_quality
from bitesurv.settings.night import PhotoSettings
from bitesurv.training.augmentations import seeded_rng
from bitesurv.training.evaluation import format_share
from tools.corpus import KEPT_OUT
from tools.plans import grounds
from tools.scenes import scene


def fails_quality(pixels):
    try:
        quality = measure_quality(without_bars(pixels))
        check_quality(*pixels.shape[:2], quality, PhotoSettings())
    except UnusableError:
        return True
    return False


def as_uploaded(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=80)
    return decode_photo(buffer.getvalue(), PhotoSettings()).pixels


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


def composites(corpus, caches):
    """Unseen crops on unseen grounds. A crop is about a fifth larger than its insect."""
    crops = [e for e in unseen(citizens(corpus), "insects") if e.label in ("aedes", "culex")]
    ground = grounds(corpus, KEPT_OUT)
    for size in (0.06, 0.1, 0.2, 0.4):

        def drawn(example, pixels, size=size):
            return scene([(pixels, size)], ground, 384, seeded_rng(example, 7)).pixels

        judged = Judged.of(crops, caches, edit=drawn)
        judged.show(f"crops of {size:.0%} of the side")
        print("  found:", format_share(judged.field("subject") == "insect"))
        print("  counted:", Counter(judged.field("insects").tolist()))


STUDIES = [gate, blur, composites]
