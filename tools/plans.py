"""Says which networks, photos and recipe each bundled model's heads are fitted with."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bitesurv.models.detector import Detector, close_up
from bitesurv.models.networks.network import Device, squared
from bitesurv.photos.framing import Pixels
from bitesurv.training import augmentations
from bitesurv.training.augmentations import from_afar, random_patch, recut, turned
from bitesurv.training.examples import Example
from bitesurv.training.features import View
from bitesurv.training.recipes import RECIPES, Recipe, averaged, joint, plain_view, views
from tools.corpus import (
    KEPT_OUT,
    WATERMARKED_SOURCE,
    Corpus,
    for_networks,
)
from tools.courses import DINO, SIGLIP, STUDENT
from tools.scenes import Grounds, scene

_DARK_GREEN = 105  # A tenth of the photos of bites have less green than this in the middle.
_RARE = ("anopheles", "tick", "Aedes aegypti", "Aedes japonicus", "Aedes koreicus")


@dataclass(frozen=True)
class Plan:
    """The recipe, the photos and the test folds of one bundled model."""

    recipe: Recipe
    examples: list[Example]
    test_folds: tuple[int, ...] = (KEPT_OUT,)
    """A model is fitted without each of these folds, and tested on it. The last one ships."""
    copied: tuple[str, ...] = ()
    """Published networks of which the model holds a compact copy, so that it needs no download."""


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


def _insect_views(example: Example) -> list[View]:
    """Returns an animal's views. An eighth of every class is also seen from afar.

    Rare kinds get more views, which are only turned: any blur in them would speak for their class.
    """
    is_rare = example.setting == "citizen" and {example.label, example.species} & set(_RARE)
    turns = [_view(example, f"turn{n}", n, turned) for n in range(2 if is_rare else 0)]
    afar = [_view(example, "afar", 2, from_afar)] * (example.sha256 < "2")
    return [plain_view(example), *turns, *afar]


def _insect_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `insects`: the student, then DINOv2, then SigLIP 2."""
    recipe = Recipe(
        "taught",
        (
            joint("first", STUDENT),
            averaged("second", DINO, STUDENT),
            averaged("full", SIGLIP, DINO, STUDENT),
        ),
        taught=(STUDENT,),
        views=_insect_views,
        penalty=0.05,
        balance=0.3,
        head_weight=_insect_weight,
        precision=0.96,  # This is over all six classes, of which the model-labelled ones are noisy.
        margin=0,
        species_precision=0.85,  # A mistake on a rare species counts about ten times in this.
        deferred_shares=(0.3, 0),  # SigLIP 2 is a download, so only `full_ensemble` asks it.
    )
    return Plan(recipe, corpus.sampled_animals, copied=(DINO,))


def _insect_weight(example: Example) -> float:
    """Returns a photo's extra weight in the heads of `insects`.

    It raises the rare vectors, and the only named photos of brown mosquitoes that are not Culex.
    Citizens' `other_mosquito` are model-labelled, and weigh less.
    """
    if example.source == "alberta" and example.label != "culex":
        return 50  # Each of this source's few specimens has about ten photos, which weigh as one.
    if example.setting == "citizen" and example.label == "other_mosquito":
        return 0.4
    if example.setting == "citizen" and example.species == "Aedes aegypti":
        return 4  # Most other photos of it are from labs, and would teach their look.
    # All citizens' Anopheles are from one source. Its other photos weigh as much as they do, or
    # else its look would stand for Anopheles.
    return 4 if example.label in ("anopheles", "tick") or example.source == "aicrowd_2023" else 1


def _mosqnet_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `mosqnet_sa`. It is too weak to favour rare classes."""
    recipe = replace(
        RECIPES["mosqnet_sa"], epochs=0, taught=("mosqnet_sa",), views=_insect_views, margin=0
    )
    return Plan(recipe, corpus.named_animals)


def _bite_views(example: Example) -> list[View]:
    """Returns a skin photo's views. `other_skin` outnumbers all the bites, so it gets fewer."""
    darker = [_view(example, "darker", 1, turned, augmentations.darkened)]
    recuts = [_view(example, "recut", 0, recut, turned)] * (example.label != "other_skin")
    return [plain_view(example), *recuts, *darker * (example.sha256 < "6")]


def _skin_weight(example: Example) -> float:
    """Returns a photo's extra weight in the heads of `bites`, which is low for `other_skin`.

    Most photos that are sent are of bites. `other_skin` also has more dark skin than the bites
    have, so its dark photos weigh least.
    """
    if example.label != "other_skin":
        return 1
    is_dark = np.median(squared(example.pixels, 24)[6:18, 6:18, 1]) < _DARK_GREEN
    return 0.16 if is_dark else 0.5


def _bite_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `bites`: the student, and SigLIP 2 for `full_ensemble`."""
    recipe = Recipe(
        "taught",
        (joint("first", STUDENT), averaged("full", SIGLIP, STUDENT)),
        taught=(STUDENT,),
        views=_bite_views,
        head_weight=_skin_weight,
        balance=0.9,
        # So few photos calibrate this model that any margin leaves it hardly ever certain.
        margin=0,
        deferred_shares=(0,),
    )
    return Plan(recipe, corpus.skin)


def _deepbitenet_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `deepbitenet`, the paper's stack of three networks, on bites alone."""
    paper = RECIPES["deepbitenet"]
    recipe = replace(paper, epochs=0, taught=tuple(paper.networks), precision=0.85, margin=0)
    return Plan(recipe, corpus.bites)


def watermark_swapped(example: Example) -> View:
    """Returns a view of the photo without its watermark if it has one, and otherwise with one."""
    marked = example.source == WATERMARKED_SOURCE
    swap = augmentations.without_middle_band if marked else augmentations.watermarked
    return View(f"{example.sha256[:24]}-watermark", lambda: swap(example.pixels))


def _conditions_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `skin_conditions`, which is measured on each of five folds in turn."""
    recipe = replace(
        RECIPES["efficientnet_v2_m"],
        views=lambda example: [plain_view(example), watermark_swapped(example)],
    )
    return Plan(recipe, corpus.skin_conditions, tuple(range(5, 10)))


def _gate_plan(corpus: Corpus) -> Plan:
    """Returns the plan of `gate`, which tells insects, skin and irrelevant photos apart.

    It also learns the close-ups that the detector takes, of insects and of mere marks.
    """
    ground, detector = Grounds.of(corpus, for_networks), Detector()

    def likeliest(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Returns the close-up of the detector's best find, or else of a random part."""
        [found] = detector.detect([pixels], Device())
        return (
            close_up(pixels, found[0].box) if found else from_afar(random_patch(pixels, rng), rng)
        )

    def in_scene(pixels: Pixels, rng: np.random.Generator) -> Pixels:
        """Pastes the insect into a drawn scene, and returns its close-up from there."""
        drawn = scene([(pixels, rng.uniform(0.1, 0.6))], ground, 320, rng)
        return close_up(drawn.pixels, drawn.boxes[0]) if drawn.boxes else pixels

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
        return [plain_view(example), *found]

    cropped = {example.sha256 for example in corpus.crops}
    ticks = {example.sha256 for example in corpus.animals if example.label == "tick"}
    classes = {
        "insect": [e for e in corpus.animals if e.source != "mosquito_alert" or e.sha256 < "3"],
        "skin": corpus.skin,
        "irrelevant": corpus.irrelevant,
    }
    examples = [
        replace(example, label=label, species=None, setting=None)
        for label, each in classes.items()
        for example in each
    ]
    stages = (joint("full", STUDENT),)
    recipe = Recipe(
        "taught", stages, taught=(STUDENT,), views=gate_views, balance=0.5, penalty=0.03
    )
    return Plan(recipe, examples)


PLANS: dict[str, Callable[[Corpus], Plan]] = {
    "gate": _gate_plan,
    "insects": _insect_plan,
    "bites": _bite_plan,
    "deepbitenet": _deepbitenet_plan,
    "mosqnet_sa": _mosqnet_plan,
    "skin_conditions": _conditions_plan,
}
