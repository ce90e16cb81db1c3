"""What each bundled model learns from, and how."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from bitesurv.training.bundling import scenes
from bitesurv.training.bundling.corpus import TESTING, Corpus
from bitesurv.training.examples import Example
from bitesurv.training.feature_cache import View
from bitesurv.training.recipes import RECIPES, Recipe, views

WATERMARKED_SOURCE = "dermnet_com"


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    examples: Callable[[Corpus], list[Example]]
    tested: Callable[[Example], bool] = lambda example: True
    test_folds: tuple[tuple[int, ...], ...] = tuple((fold,) for fold in TESTING)
    """What each model is kept from and tested on. The last model is the one that ships."""


def _gate_views(example: Example) -> list[View]:
    """Details too, so that a close-up of cloth or skin is not taken for an insect's."""
    if example.label == "insect":
        return views(2)(example)

    def close(number: int) -> View:
        draw = partial(scenes.detail, example.pixels, scenes.seeded(example, number))
        return View(f"{example.sha256[:24]}-detail{number}", draw)

    details = 2 if example.label == "irrelevant" else 1
    return views(3)(example) + [close(number) for number in range(details)]


def _insect_views(example: Example) -> list[View]:
    """Most for the rare kinds, and none but itself for a lab photo."""
    rare = {example.label, example.species} & {
        "anopheles",
        "tick",
        "Aedes aegypti",
        "Aedes koreicus",
    }
    return views(1 if example.setting != "citizen" else 4 if rare else 2)(example)


def watermark_swapped(example: Example) -> View:
    """Without its watermark if it has one, and otherwise with one."""
    marked = example.source == WATERMARKED_SOURCE
    swap = scenes.without_middle_band if marked else scenes.watermarked
    return View(f"{example.sha256[:24]}-watermark", lambda: swap(example.pixels))


def _is_citizens(example: Example) -> bool:
    return example.setting == "citizen"


PLANS = {
    "gate": Plan(
        replace(RECIPES["mobilenet_v3_large"], views=_gate_views, balance=0.5, penalty=0.1),
        lambda corpus: corpus.subjects,
    ),
    "insects": Plan(
        replace(RECIPES["cascade"], views=_insect_views, penalty=0.05, precision=0.97),
        lambda corpus: corpus.animals,
        _is_citizens,
    ),
    "bites": Plan(replace(RECIPES["cascade"], precision=0.85), lambda corpus: corpus.bites),
    "deepbitenet": Plan(
        replace(RECIPES["deepbitenet"], epochs=0, precision=0.85), lambda corpus: corpus.bites
    ),
    "skin_conditions": Plan(
        replace(
            RECIPES["efficientnet_v2_m"],
            views=lambda example: [*views(1)(example), watermark_swapped(example)],
        ),
        lambda corpus: corpus.skin_conditions,
    ),
    # Training it once takes as long as all the others' folds, so it is tested on two folds at once.
    "mosqnet_sa": Plan(
        replace(RECIPES["mosqnet_sa"], epochs=12, views=views(1), precision=0.97),
        lambda corpus: corpus.animals,
        _is_citizens,
        test_folds=((8, 9),),
    ),
}
