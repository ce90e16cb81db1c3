"""These types hold the models' answer for one photo."""

from dataclasses import dataclass
from typing import NamedTuple

from bitesurv.taxonomy import Subject


class InsectBox(NamedTuple):
    """A box around an insect.

    Its edges are shares of the upright photo's width and height, from the top left corner.
    """

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True)
class Probabilities:
    """One model's calibrated probability for each of its classes."""

    model: str
    probabilities: dict[str, float]


@dataclass(frozen=True, slots=True)
class Prediction:
    """The models' answer for one photo, with the probabilities that led to it."""

    subject: Subject | None
    """What the photo shows, or None for an irrelevant photo."""
    label: str | None
    """The best guess, also where it is not `certain`."""
    species: str | None
    confidence: float | None
    certain: bool
    rule: str
    """The name of the rule that gave the answer, such as `confident` or `low_confidence`."""
    model: str
    """Which model decided, as `name@version`."""
    predictions: tuple[Probabilities, ...]
    box: InsectBox | None = None
    """The box around the insect that was classified, if the detector found it."""
    insects: int | None = None
    """How many insects the photo shows. None unless its subject is an insect."""
