"""Defines the stages and options, or "recipe", of each architecture that can be trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bitesurv.errors import InputError
from bitesurv.models.description import Stage
from bitesurv.models.networks.backbones import BACKBONES, DETECTOR
from bitesurv.training.examples import Example
from bitesurv.training.features import View, numbered_view


def views(count: int) -> Callable[[Example], list[View]]:
    """Returns a function that gives `count` views of a photo: itself, and then augmentations."""
    return lambda e: [numbered_view(e.sha256, e.working_copy, n) for n in range(count)]


def plain_view(example: Example) -> View:
    """Returns the view of a photo without any augmentation."""
    return views(1)(example)[0]


_THREE_VIEWS = views(3)


@dataclass(frozen=True)
class Recipe:
    """All the choices that decide how a model is trained."""

    architecture: str
    stages: tuple[Stage, ...]
    epochs: int = 0
    """The epochs for which the networks themselves are trained. With 0 they stay as published."""
    frozen: tuple[str, ...] = ()
    """Networks that stay as published whatever the epochs."""
    teacher: str | None = None
    """The network that the others are distilled from. It need not be in any stage."""
    teacher_epochs: int = 0
    """The epochs for which the teacher's top blocks are tuned before it teaches."""
    taught: tuple[str, ...] = ()
    """Networks that were trained beforehand, without the photos that calibrate the model."""
    views: Callable[[Example], list[View]] = _THREE_VIEWS
    """The views of a photo that are learnt from. The first is the photo itself."""
    penalty: float = 0.08
    """The weight of the heads' L2 penalty."""
    balance: float = 0.0
    """How far classes are evened out: at 0 each photo weighs the same, and at 1 each class."""
    head_weight: Callable[[Example], float] = lambda example: 1
    """A further weight of each photo in the heads."""
    precision: float = 0.9
    """The share of certain answers that must be right."""
    margin: float = 1
    """By how many standard errors the validation photos must clear that precision."""
    species_precision: float = 0.9
    familiar_share: float = 0.985
    """The share of photos like the training ones that is to count as familiar."""
    max_regret: float = 0.005
    """The accuracy that may be lost by stopping at an early stage."""
    deferred_shares: tuple[float, ...] = ()
    """If given, the share of all photos that each early stage passes on, whatever it costs."""
    seed: int = 0

    @property
    def networks(self) -> list[str]:
        """The names of the networks in any of the stages, each once."""
        return list(dict.fromkeys(name for stage in self.stages for name in stage.networks))

    @property
    def trained(self) -> list[str]:
        """The names of the stages' networks that are trained, and not used as published."""
        return [name for name in self.networks if self.epochs_of(name) or name in self.taught]

    def penalty_on(self, networks: Sequence[str]) -> float:
        """Returns the L2 penalty of a head on these networks.

        It is higher for a student or a tuned teacher, which tells its own training photos apart too
        well.
        """
        knows_them = (self.teacher or self.taught) and set(networks) & set(self.trained)
        return self.penalty * (15 if knows_them else 1)

    def epochs_of(self, network: str) -> int:
        """Returns the number of epochs for which the named network is trained."""
        if network == self.teacher:
            return self.teacher_epochs
        return 0 if network in self.frozen else self.epochs


def joint(name: str, *networks: str) -> Stage:
    """Returns a stage that puts one head on the features of all these networks."""
    return Stage(name=name, networks=networks, combination="joint")


def averaged(name: str, *networks: str) -> Stage:
    """Returns a stage that averages one head for each of these networks.

    It suits a trained network, which a joint head would trust on the photos it knows by heart.
    """
    return Stage(name=name, networks=networks, combination="average")


def _cascade_recipe(architecture: str, large: str) -> Recipe:
    """Returns a recipe that asks a small network first, and the large one if that is unsure."""
    small = "mobilenet_v3_large"
    return Recipe(
        architecture, (joint("first", small), joint("full", large, small)), frozen=(small,)
    )


def _distilled_recipe(architecture: str, student: str, teacher: str) -> Recipe:
    """Returns a recipe that asks a student first, and adds its teacher if the student is unsure."""
    stages = (joint("first", student), averaged("full", teacher, student))
    return Recipe(architecture, stages, epochs=8, teacher=teacher, deferred_shares=(0.1,))


_TRIO = ("densenet121", "efficientnet_b0", "mobilenet_v3_small")

RECIPES = {name: Recipe(name, (joint("full", name),)) for name in BACKBONES if name != DETECTOR} | {
    "cascade": _cascade_recipe("cascade", "dinov2_small"),
    "texture_cascade": _cascade_recipe("texture_cascade", "dinov2_small_texture"),
    "distilled": _distilled_recipe("distilled", "mobilenet_v3_large_160", "dinov2_small"),
    "texture_distilled": _distilled_recipe(
        "texture_distilled", "mobilenet_v3_large_192", "dinov2_small_texture"
    ),
    "deepbitenet": Recipe(
        "deepbitenet", (Stage(name="full", networks=_TRIO, combination="stack"),), epochs=10
    ),
}
RECIPES["mosqnet_sa"] = replace(RECIPES["mosqnet_sa"], epochs=40)


def recipe_named(architecture: str) -> Recipe:
    if architecture not in RECIPES:
        raise InputError(f"No architecture {architecture}. There are {', '.join(sorted(RECIPES))}.")
    return RECIPES[architecture]
