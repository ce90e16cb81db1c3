"""What the models make of a photo."""

from dataclasses import dataclass
from typing import NamedTuple

from bitesurv.taxonomy import Subject


class InsectBox(NamedTuple):
    """Edges as shares of the upright photo's width and height, from its top left corner."""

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
    subject: Subject | None
    """None for an irrelevant photo."""
    label: str | None
    """The best guess, also where it is not `certain`."""
    species: str | None
    confidence: float | None
    certain: bool
    rule: str
    """Which rule of the policy decided."""
    model: str
    """Which model decided, as `name@version`."""
    predictions: tuple[Probabilities, ...]
    box: InsectBox | None = None
    """Around the insect that was judged, if the detector found it."""
    insects: int | None = None
    """How many insects the photo shows. None unless its subject is an insect."""
