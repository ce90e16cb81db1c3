"""Says which recipe and which photos each bundled model is trained with."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bitesurv.models.detector import Detector, close_up
from bitesurv.models.network import squared
from bitesurv.photos.framing import Pixels
from bitesurv.training import augmentations
from bitesurv.training.augmentations import augmented, from_afar, random_patch, recut
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches, View
from bitesurv.training.recipes import RECIPES, Recipe, views
from tools.corpus import KEPT_OUT, Corpus, in_folds
from tools.scenes import Grounds, on_new_ground, scene

WATERMARKED_SOURCE = "dermnet_com"

_DARK_GREEN = 105  # A tenth of the photos of bites have less green than this in the middle.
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
    """The recipe, the photos and the test folds of one bundled model."""

    recipe: Recipe
    examples: list[Example]
    test_folds: tuple[tuple[int, ...], ...] = ((KEPT_OUT,),)
    """The folds that each model is kept from and tested on.

    The last model is the one that ships.
    """


def grounds(corpus: Corpus, *folds: int) -> Grounds:
    """Returns the backgrounds for drawn scenes: these folds' photos of skin and everyday things.

    Photos of tick bites are left out, since some show the tick.
    """
    skin = [example for example in corpus.skin if example.label != "tick"]
    return Grounds(in_folds(skin, *folds), in_folds(corpus.irrelevant, *folds))


def crops(corpus: Corpus) -> list[Example]:
    """Returns the photos that are cut square around one animal.

    Ticks repeat, to make up a tenth.
    """
    insects = [e for e in corpus.arthropods if e.source in _CROPPED_SOURCES]
    return insects + corpus.tick_close_ups * (len(insects) // (9 * len(corpus.tick_close_ups)))


def _view(
    example: Example,
    name: str,
    number: int,
    *steps: Callable[[Pixels, np.random.Generator], Pixels],
) -> View:
    """Returns a view that applies these steps to a photo. `name` keys it, and `number` seeds it."""

    def draw() -> Pixels:
        pixels, rng = example.pixels, augmentations.seeded_rng(example, number)
        for step in steps:
            pixels = step(pixels, rng)
        return pixels

    return View(f"{example.sha256[:24]}-{name}", draw)


def _insect_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `insects`, a student distilled from a tuned DINOv2."""
    ground = grounds(corpus, *range(KEPT_OUT))

    def new_ground(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        return on_new_ground(pixels, ground, rng)

    def insect_views(example: Example) -> list[View]:
        """Returns a photo's views, of which rare classes and species get the most.

        A quarter of the other photos are also seen from afar.
        """
        count = max(_RARE_VIEWS.get(kind, 0) for kind in (example.label, example.species))
        is_lab_tick = (example.label, example.setting) == ("tick", "lab")
        if count and (example.setting == "citizen" or is_lab_tick):
            third = range(count // 3)
            moved = (_view(example, f"ground{n}", n, new_ground, augmented) for n in third)
            far = (_view(example, f"far{n}", 9 + n, augmented, from_afar) for n in third)
            return [*views(count - len(third))(example), *moved, *far]
        is_far = example.sha256 < "4" or example.label == "other_mosquito"
        return views(1)(example) + [_view(example, "afar", 2, from_afar)] * is_far

    def head_views(example: Example) -> list[View]:
        """Returns a photo's views for the heads, which see every photo from afar too.

        Otherwise blur would speak for the classes that have more of it.
        """
        shown = insect_views(example)
        return shown if len(shown) > 1 else [*shown, _view(example, "afar", 2, from_afar)]

    def augment(example: Example, pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Augments a student's photo, sometimes on a new background and sometimes from afar."""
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
        precision=0.96,  # This is over all six classes, of which the model-labelled ones are noisy.
        margin=0,
        deferred_share=0.12,
        folds=10,
    )
    return Plan(recipe, corpus.animals(caches))


def _insect_weight(example: Example) -> float:
    """Returns a photo's extra weight in the heads of `insects`.

    It raises the rare vectors, and the only named photos of brown mosquitoes that are not Culex.
    """
    if example.source == "alberta" and example.label != "culex":
        return 50  # Each of this source's few specimens has about ten photos, which weigh as one.
    return {"anopheles": 16, "tick": 4}.get(example.label, 1)


def _mosqnet_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `mosqnet_sa`, which has the photos and the teacher of `insects`.

    The network is too weak to favour rare classes, so their photos get no extra weight.
    """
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
    """Returns a skin photo's views. `other_skin` outnumbers all the bites, so it gets fewer."""
    darker = _view(example, "darker", 1, augmentations.darkened)
    if example.label == "other_skin":
        return [*views(1)(example), *[darker] * (example.sha256 < "4")]
    return [*views(2)(example), _view(example, "recut", 0, recut), darker]


def _skin_weight(example: Example) -> float:
    """Returns a photo's extra weight in the heads of `bites`, which is low for `other_skin`.

    Most photos that are sent are of bites. `other_skin` also has more dark skin than the bites
    have, so its dark photos weigh least.
    """
    if example.label != "other_skin":
        return 1
    is_dark = np.median(squared(example.pixels, 24)[6:18, 6:18, 1]) < _DARK_GREEN
    return 0.08 if is_dark else 0.25


def _augment_skin(example: Example, pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Augments a skin photo so that neither a watermark nor dark skin gives away its class."""
    if rng.random() < 0.4 and example.source == WATERMARKED_SOURCE:
        pixels = augmentations.without_middle_band(pixels)
    elif rng.random() < 0.1:
        pixels = augmentations.watermarked(pixels)
    return augmented(augmentations.darkened(pixels, rng) if rng.random() < 0.25 else pixels, rng)


def _bite_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `bites`, a student distilled from DINOv2's features of texture."""
    recipe = replace(
        RECIPES["texture_distilled"],
        epochs=8,
        augment=_augment_skin,
        views=_bite_views,
        head_weight=_skin_weight,
        balance=0.9,
        # So few photos calibrate this model that any margin leaves it hardly ever certain.
        margin=0,
        deferred_share=0,  # DINOv2 is no better than its student on bites.
        folds=8,
    )
    return Plan(recipe, corpus.skin)


def _deepbitenet_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `deepbitenet`, the paper's stack of three networks, on bites alone."""
    recipe = replace(RECIPES["deepbitenet"], epochs=6, precision=0.85, margin=0)
    return Plan(recipe, corpus.bites, ((KEPT_OUT - 1, KEPT_OUT),))


def watermark_swapped(example: Example) -> View:
    """Returns a view of the photo without its watermark if it has one, and otherwise with one."""
    marked = example.source == WATERMARKED_SOURCE
    swap = augmentations.without_middle_band if marked else augmentations.watermarked
    return View(f"{example.sha256[:24]}-watermark", lambda: swap(example.pixels))


def _conditions_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `skin_conditions`, which is measured on each of five folds in turn."""
    recipe = replace(
        RECIPES["efficientnet_v2_m"],
        views=lambda example: [*views(1)(example), watermark_swapped(example)],
    )
    return Plan(recipe, corpus.skin_conditions, tuple((fold,) for fold in range(5, 10)))


def _gate_plan(corpus: Corpus, caches: FeatureCaches) -> Plan:
    """Returns the plan of `gate`, which tells insects, skin and irrelevant photos apart.

    It also learns the close-ups that the detector takes, of insects and of mere marks.
    """
    ground, detector = grounds(corpus, *range(KEPT_OUT)), Detector()

    def likeliest(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Returns the close-up of the detector's best find, or else of a random part."""
        [found] = detector.detect([pixels], caches.device)
        return (
            close_up(pixels, found[0].box) if found else from_afar(random_patch(pixels, rng), rng)
        )

    def in_scene(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Pastes the insect into a drawn scene, and returns its close-up from there."""
        drawn = scene([(pixels, rng.uniform(0.07, 0.3))], ground, 384, rng)
        return close_up(drawn.pixels, drawn.boxes[0])

    def empty_scene(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Returns a drawn surface without any insect, in place of the photo."""
        return ground.surface(384, 512, rng).clip(0, 255).astype(np.uint8)

    def gate_views(example: Example) -> list[View]:
        """Returns a photo's views for the gate: the whole photo, and close-ups."""
        if example.label == "insect":
            far = in_scene if example.sha256 in cropped else from_afar
            count = 4 if example.sha256 in ticks else 1
            return views(count)(example) + [
                _view(example, f"close-up{n}", n, far) for n in range(count)
            ]
        version = detector.version
        found = [_view(example, "detail", 0, random_patch), _view(example, version, 1, likeliest)]
        if example.label == "irrelevant":
            found.append(_view(example, f"surface-{version}", 2, empty_scene, likeliest))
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
