"""Says what each bundled network learns, from which teachers, and for how long."""

from collections.abc import Mapping
from dataclasses import dataclass

SIGLIP, DINO, STUDENT = "siglip2_base", "dinov2_small", "mobilenet_v3_large_160"


@dataclass(frozen=True)
class Topic:
    """Something that a student learns: to be the `gate`, or to name an `insect` or `skin`."""

    name: str
    teachers: tuple[str, ...]
    imitation: float
    """How much the student's error on the teachers' features counts, beside that on the class."""


@dataclass(frozen=True)
class Course:
    """How one network is trained."""

    topics: tuple[Topic, ...]
    subjects: Mapping[str, float]
    """The share of the pictures that show each of the gate's classes."""
    pictures: int
    rate: float
    top: str
    """The first layer that is trained. Those before it cost much and change little."""


_GATE = Topic("gate", (SIGLIP,), imitation=1)
_INSECT = Topic("insect", (SIGLIP, DINO), imitation=3)
_SKIN = Topic("skin", (SIGLIP,), imitation=5)  # DINOv2 makes the teacher worse on bites.

_ALL_SUBJECTS = {"insect": 0.63, "skin": 0.26, "irrelevant": 0.11}

COURSES = {
    STUDENT: Course((_GATE, _INSECT, _SKIN), _ALL_SUBJECTS, 150_000, 1e-3, "blocks.2.0.conv_pw"),
    "mosqnet_sa": Course(
        (Topic("insect", (SIGLIP, DINO), 1),), {"insect": 1}, 200_000, 4e-3, "stem"
    ),
    "densenet121": Course((_SKIN,), {"skin": 1}, 8_000, 4e-4, "features.transition3.norm"),
    "efficientnet_b0": Course((_SKIN,), {"skin": 1}, 12_000, 1e-3, "blocks.3.0.conv_pw"),
    "mobilenet_v3_small": Course((_SKIN,), {"skin": 1}, 24_000, 1e-3, "blocks.1.0.conv_pw"),
}
