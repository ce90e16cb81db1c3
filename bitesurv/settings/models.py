"""Which models judge the photos."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from bitesurv.settings.section import Section, beside_settings_file

_BUNDLED = Path(__file__).parent.parent / "models" / "bundled"


def _name_or_folder(value: str, info: ValidationInfo) -> str:
    if re.fullmatch(r"\w+", value) and (_BUNDLED / value).is_dir():
        return value
    return str(beside_settings_file(Path(value), info))


ModelChoice = Annotated[str, AfterValidator(_name_or_folder)]
"""A bundled model's name, or a model folder."""


class ModelSettings(Section):
    gate: ModelChoice = "gate"
    """Tells insects, skin and irrelevant photos apart."""

    insect: ModelChoice = "insects"
    """Names the insect. `mosqnet_sa` is bundled too."""

    skin: ModelChoice = "bites"
    """Names the bite. `deepbitenet` is bundled too."""

    skin_conditions: ModelChoice | None = None
    """Set to `skin_conditions` to fill that table. It fetches 220 MB once, and never feeds risk."""

    full_ensemble: bool = False
    """Sends every photo through the last, costliest stage, even where the first is sure."""

    int8: bool = True
    """Runs DINOv2 on 8-bit integers on a CPU: a third faster, for about half a point at most."""

    irrelevant_from: float = Field(default=0.5, gt=0)
    """The gate's probability at which a photo is rejected. Above 1, none is."""

    find_insects: bool = True
    """Looks for a small insect in a whole frame, and judges the close-up."""
