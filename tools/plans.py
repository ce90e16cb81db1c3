"""Each bundled model's recipe and photos."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bitesurv.models.detector import Detector, close_up
from bitesurv.models.network import squared
from bitesurv.photos.framing import Pixels
from bitesurv.training import augmentations
from bitesurv.training.augmentations import augmented, detail, from_afar, recut
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches, View
from bitesurv.training.recipes import RECIPES, Recipe, views
from tools.corpus import KEPT_OUT, Corpus, in_folds
from tools.scenes import Grounds, on_new_ground, scene

WATERMARKED_SOURCE = "dermnet_com"

_DARK_GREEN = 105  # a tenth of the bites' photos are darker in the middle
_CROPPED_SOURCES = ("mosquito_alert", "aicrowd_2023", "ong_skin", "icddrb_dhaka")
_RARE_VIEWS: dict[str | None, int] = {
    "anopheles": 12,
    "tick": 8,
    "Aedes aegypti": 4,
    "Aedes japonicus": 3,
    "Aedes koreicus": 5,
}


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    examples: list[Example]
    test_folds: tuple[tuple[int, ...], ...] = ((KEPT_OUT,),)
    """What each model is kept from and tested on. The last model is the one that ships."""


def grounds(corpus: Corpus, *folds: int) -> Grounds:
    """Photos of tick bites are left out, since some show the tick."""
    skin = [example for example in corpus.skin if example.label != "tick"]
    return Grounds(in_folds(skin, *folds), in_folds(corpus.irrelevant, *folds))


def crops(corpus: Corpus) -> list[Example]:
    """Square around one animal. Ticks are repeated, to make a tenth of them."""
    insects = [e for e in corpus.arthropods if e.source in _CROPPED_SOURCES]
    return insects + corpus.tick_close_ups * (len(insects) // (9 * len(corpus.tick_close_ups)))


def _drawn(
    example: Example,
    name: str,
    number: int,
    *steps: Callable[[Pixels, np.random.Generator], Pixels],
) -> View:
    def draw() -> Pixels:
        pixels, rng = example.pixels, augmentations.seeded(example, number)
        for step in steps:
            pixels = step(pixels, rng)
        return pixels

    return View(f"{example.sha256[:24]}-{name}", draw)


def _insect_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    ground = grounds(corpus, *range(KEPT_OUT))

    def new_ground(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        return on_new_ground(pixels, ground, rng)

    def insect_views(example: Example) -> list[View]:
        """Rare classes and species get the most. A quarter of the rest are also seen from afar."""
        count = max(_RARE_VIEWS.get(kind, 0) for kind in (example.label, example.species))
        is_lab_tick = (example.label, example.setting) == ("tick", "lab")
        if count and (example.setting == "citizen" or is_lab_tick):
            third = range(count // 3)
            moved = (_drawn(example, f"ground{n}", n, new_ground, augmented) for n in third)
            far = (_drawn(example, f"far{n}", 9 + n, augmented, from_afar) for n in third)
            return [*views(count - len(third))(example), *moved, *far]
        is_far = example.sha256 < "4" or example.label == "other_mosquito"
        return views(1)(example) + [_drawn(example, "afar", 2, from_afar)] * is_far

    def head_views(example: Example) -> list[View]:
        """Every photo from afar too, or blur would speak for the classes that have more of it."""
        shown = insect_views(example)
        return shown if len(shown) > 1 else [*shown, _drawn(example, "afar", 2, from_afar)]

    def augment(example: Example, pixels: Pixels, rng: np.random.Generator) -> Pixels:
        if rng.random() < (0.6 if example.label == "tick" or example.setting == "lab" else 0.15):
            pixels = new_ground(pixels, rng)
        pixels = augmented(pixels, rng)
        return from_afar(pixels, rng) if rng.random() < 0.25 else pixels

    recipe = replace(
        RECIPES["distilled"],
        epochs=8,
        teacher_epochs=2,
        imitation=2,
        augment=augment,
        views=insect_views,
        head_views=head_views,
        penalty=0.05,
        balance=0.3,
        head_weight=_insect_weight,
        precision=0.96,  # over all six classes, of which the model-labelled ones are noisy
        margin=0,
        deferred_share=0.12,
        folds=10,
    )
    return Plan(recipe, corpus.animals(caches))


def _insect_weight(example: Example) -> float:
    """Raises the rare vectors, and the only named photos of brown mosquitoes that are no Culex."""
    if example.source == "alberta" and example.label != "culex":
        return 50  # each of its few specimens has about ten photos, which weigh as one
    return {"anopheles": 16, "tick": 4}.get(example.label, 1)


def _mosqnet_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """It has the photos and the teacher of `insects`, but is too weak to favour rare classes."""
    plan, alone = _insect_plan(corpus, caches), RECIPES["mosqnet_sa"]
    recipe = replace(
        plan.recipe,
        architecture=alone.architecture,
        stages=alone.stages,
        imitation=1,
        head_weight=alone.head_weight,
        precision=0.9,
    )
    return replace(plan, recipe=recipe)


def _bite_views(example: Example) -> list[View]:
    """The photos of `other_skin` outnumber all the bites, so they get fewer."""
    darker = _drawn(example, "darker", 1, augmentations.darkened)
    if example.label == "other_skin":
        return [*views(1)(example), *[darker] * (example.sha256 < "4")]
    return [*views(2)(example), _drawn(example, "recut", 0, recut), darker]


def _skin_weight(example: Example) -> float:
    """Most photos that are sent are of bites, and `other_skin` has more dark skin than they do."""
    if example.label != "other_skin":
        return 1
    is_dark = np.median(squared(example.pixels, 24)[6:18, 6:18, 1]) < _DARK_GREEN
    return 0.08 if is_dark else 0.25


def _augment_skin(example: Example, pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Neither a watermark nor dark skin may tell the class."""
    if rng.random() < 0.4 and example.source == WATERMARKED_SOURCE:
        pixels = augmentations.without_middle_band(pixels)
    elif rng.random() < 0.1:
        pixels = augmentations.watermarked(pixels)
    return augmented(augmentations.darkened(pixels, rng) if rng.random() < 0.25 else pixels, rng)


def _bite_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    recipe = replace(
        RECIPES["texture_distilled"],
        epochs=8,
        augment=_augment_skin,
        views=_bite_views,
        head_weight=_skin_weight,
        balance=0.9,
        margin=0,  # so few photos calibrate it that any margin leaves it hardly ever certain
        deferred_share=0,  # DINOv2 is no better than its student on bites
        folds=8,
    )
    return Plan(recipe, corpus.skin)


def _deepbitenet_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    recipe = replace(RECIPES["deepbitenet"], epochs=6, precision=0.85, margin=0)
    return Plan(recipe, corpus.bites, ((KEPT_OUT - 1, KEPT_OUT),))


def watermark_swapped(example: Example) -> View:
    """Without its watermark if it has one, and otherwise with one."""
    marked = example.source == WATERMARKED_SOURCE
    swap = augmentations.without_middle_band if marked else augmentations.watermarked
    return View(f"{example.sha256[:24]}-watermark", lambda: swap(example.pixels))


def _conditions_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    recipe = replace(
        RECIPES["efficientnet_v2_m"],
        views=lambda example: [*views(1)(example), watermark_swapped(example)],
    )
    return Plan(recipe, corpus.skin_conditions, tuple((fold,) for fold in range(5, 10)))


def _gate_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """It also learns the close-ups that the detector takes, of insects and of mere marks."""
    ground, detector = grounds(corpus, *range(KEPT_OUT)), Detector()

    def likeliest(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        [found] = detector.detect([pixels], caches.device)
        return close_up(pixels, found[0].box) if found else from_afar(detail(pixels, rng), rng)

    def in_scene(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        drawn = scene([(pixels, rng.uniform(0.07, 0.3))], ground, 384, rng)
        return close_up(drawn.pixels, drawn.boxes[0])

    def empty_scene(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        return ground.surface(384, 512, rng).clip(0, 255).astype(np.uint8)

    def gate_views(example: Example) -> list[View]:
        if example.label == "insect":
            far = in_scene if example.sha256 in cropped else from_afar
            count = 4 if example.sha256 in ticks else 1
            return views(count)(example) + [
                _drawn(example, f"close-up{n}", n, far) for n in range(count)
            ]
        version = detector.version
        found = [_drawn(example, "detail", 0, detail), _drawn(example, version, 1, likeliest)]
        if example.label == "irrelevant":
            found.append(_drawn(example, f"surface-{version}", 2, empty_scene, likeliest))
        return views(2)(example) + found

    cropped = {example.sha256 for example in crops(corpus)}
    ticks = {e.sha256 for e in corpus.tick_close_ups + corpus.arthropods if e.label == "tick"}
    plenty = [e for e in corpus.arthropods if e.source == "mosquito_alert" and e.sha256 > "3"]
    classes = {
        "insect": [*(set(corpus.arthropods) - set(plenty)), *corpus.tick_close_ups],
        "skin": corpus.skin,
        "irrelevant": corpus.irrelevant,
    }
    examples = [
        replace(example, label=label, species=None, setting=None)
        for label, each in classes.items()
        for example in sorted(each, key=lambda example: (example.sha256, example.label))
    ]
    recipe = replace(RECIPES["mobilenet_v3_large_160"], views=gate_views, balance=0.5, penalty=0.1)
    return Plan(recipe, examples)


PLANS: dict[str, Callable[[Corpus, FeatureCaches], Plan]] = {
    "gate": _gate_plan,
    "insects": _insect_plan,
    "bites": _bite_plan,
    "deepbitenet": _deepbitenet_plan,
    "mosqnet_sa": _mosqnet_plan,
    "skin_conditions": _conditions_plan,
}
