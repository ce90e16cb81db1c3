"""Sources of photos that a model never saw, for `adaptation.py`.

The bundled networks learnt from nearly every public source. What is left are the rashes, and
held-out photos as a made-up camera would have taken them. For real sources of several classes, a
model is fitted without that source, on DINOv2 as it was published.
"""

import hashlib
import io
from dataclasses import dataclass, replace

from PIL import Image, ImageEnhance, ImageFilter

from bitesurv.models.ensemble import Ensemble
from bitesurv.training.examples import like_users_photos, load_examples, read_labels
from bitesurv.training.recipes import Recipe, joint, views
from bitesurv.training.splits import one_a_group
from bitesurv.training.train import fit_model
from tools.corpus import CALIBRATION, KEPT_OUT, in_folds, outside

OTHER_COLLECTIONS = ("khupatel", "roboflow")


@dataclass(frozen=True)
class Source:
    model: Ensemble
    photos: list
    own_test: list


def held_out(examples, fold=KEPT_OUT):
    return one_a_group(like_users_photos(in_folds(examples, fold)))


def retaken(example, gains, blur, contrast, pixels):
    image = Image.fromarray((example.pixels * gains).clip(0, 255).astype("uint8"))
    image = image.resize((pixels, pixels), Image.Resampling.BOX).filter(
        ImageFilter.GaussianBlur(blur)
    )
    buffer = io.BytesIO()
    ImageEnhance.Contrast(image).enhance(contrast).save(buffer, "JPEG", quality=40)
    jpeg = buffer.getvalue()
    return replace(example, sha256=hashlib.sha256(jpeg).hexdigest(), working_copy=jpeg)


def cheap_camera(corpus, caches, photos, camera=((0.85, 0.7, 0.4), 0.7, 1.3, 128)):
    """Under a yellow lamp. No network or head learnt from this fold, which set the thresholds."""
    bundled = Ensemble.load("insects")
    unmarked = {key: array for key, array in bundled.arrays.items() if key != "trained_on"}
    source = [retaken(each, *camera) for each in held_out(corpus.named_animals, CALIBRATION)]
    return Source(replace(bundled, arrays=unmarked), source, held_out(corpus.named_animals))


def rashes(corpus, caches, photos):
    source = load_examples(read_labels(photos / "rashes"))[0]
    return Source(Ensemble.load("bites"), source, held_out(corpus.skin))


def fitted_without(examples, names, caches):
    source = [each for each in examples if each.source in names]
    groups = {each.group for each in source}
    rest = [each for each in examples if each.group not in groups]
    recipe = Recipe("dinov2_small", (joint("full", "dinov2_small"),), views=views(1), balance=0.3)
    learnt = one_a_group(like_users_photos(outside(rest, KEPT_OUT)))[:3000]
    model = fit_model(recipe, learnt, caches.folder / "unsaved", caches)
    return Source(
        model, [x for x in source if x.label in model.description.classes], held_out(rest)
    )


def cdc_colonies(corpus, caches, photos):
    colonies = [each for each in corpus.insects if each.source == "dryad_cdc"]
    return fitted_without(
        [*like_users_photos(corpus.sampled_animals), *colonies], ["dryad_cdc"], caches
    )


def other_bite_collections(corpus, caches, photos):
    return fitted_without(corpus.bites, OTHER_COLLECTIONS, caches)
