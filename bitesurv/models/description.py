"""Defines and reads `model.json`, the file that describes a model.

It has two forms: one for bitesurv's own ensembles, and one for any ONNX image classifier.
"""

import json
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from bitesurv.errors import InputError
from bitesurv.models.networks.backbones import BUNDLED

MODEL_JSON = "model.json"

ENSEMBLE_FORMAT = 5
ONNX_FORMAT: Final = 3
"""Each form is written with this `format_version`. Ensembles of earlier versions load too."""

Task = Literal["gate", "insect", "skin", "skin_condition", "other"]
Combination = Literal["joint", "average", "stack"]
"""How a stage combines its networks.

`joint` puts one head on all their features. `average` takes the mean of one head for each network,
and `stack` puts a further classifier on those heads' probabilities.
"""

NEVER = 1.01
"""A threshold that no probability reaches."""

GATE_CLASSES = ("insect", "irrelevant", "skin")


class FrozenFields(BaseModel):
    """The base of each part of `model.json`. It is immutable, and refuses unknown fields."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, frozen=True, extra="forbid", allow_inf_nan=False
    )


class Stage(FrozenFields):
    """One step of a cascade. Stages are tried in order of cost, until one is confident."""

    name: str
    networks: tuple[str, ...]
    combination: Combination
    temperature: float = 1
    species_temperature: float = 1
    max_novelty: float | None = None
    """A photo further than this from the training photos is unfamiliar."""
    final_from: float = 0
    """The confidence from which later stages are not asked."""
    may_give_up: bool = Field(default=False, exclude_if=lambda value: not value)
    """Whether an answer that reaches `final_from` stands even if uncertain or without a species.

    An unfamiliar photo counts as a confidence of 0.
    """


class Thresholds(FrozenFields):
    """The confidences needed for a certain label and for a species, and their precisions."""

    precision: float
    """The share of certain answers that was right on photos outside training."""
    certain_from: float
    species_precision: float
    species_from: float


class MeasuredResults(FrozenFields):
    """A model's results on photos that played no part in training."""

    photos: int
    accuracy: float
    macro_f1: float
    coverage: float
    accuracy_when_certain: float | None
    calibration_error: float
    method: str
    confusion: dict[str, dict[str, int]]
    """Counts of photos by their true label, and then by the answer or "uncertain"."""


class EnsembleDescription(FrozenFields):
    """The `model.json` of a model that `bitesurv train` made.

    The fields and their order go into a model's version, so changing them restarts audits.
    """

    format_version: int = ENSEMBLE_FORMAT
    name: str
    task: Task
    architecture: str
    preprocessing: Literal["upright sRGB without bars, stretched to a square, 0 to 255"] = (
        "upright sRGB without bars, stretched to a square, 0 to 255"
    )
    classes: tuple[str, ...]
    species: tuple[tuple[str, str | None], ...] = ()
    """Each output of the species head: its class, and its name, or None for any other species."""
    own_networks: tuple[str, ...] = ()
    """The networks whose weights are in this folder. The others use their published weights."""
    stages: tuple[Stage, ...]
    thresholds: Thresholds
    seed: int
    training_photos: int
    data_fingerprint: str
    measured: MeasuredResults | None = None

    def stage_named(self, name: str) -> Stage:
        """Returns the stage of this name, or the last stage if the name is empty or unknown."""
        return next((stage for stage in self.stages if stage.name == name), self.stages[-1])


class Preprocessing(FrozenFields):
    """How a photo becomes an ONNX graph's input.

    A field that is None is inferred from the graph.
    """

    size: tuple[PositiveInt, PositiveInt] | None = None
    """Height and width, or one number for a square. It is needed if the graph's is not fixed."""
    resize: Literal["stretch", "center_crop"] = "stretch"
    """Whether the whole photo is stretched, or is first cropped to the input's shape."""
    crop_fraction: float = Field(default=1, gt=0, le=1)
    """The share of each side to keep. "Resize to 256, crop 224" is `center_crop` with 0.875."""
    channels: Literal["rgb", "bgr", "grey"] | None = None
    """By default this is `rgb`, or `grey` if the graph has one channel."""
    layout: Literal["nchw", "nhwc"] | None = None
    """By default this follows from the graph's shape."""
    scale: PositiveFloat | None = None
    """Each value, from 0 to 255, becomes `(value * scale - mean) / std`. The scale is usually
    `"1/255"` or `1`, and is required unless the graph takes bytes."""
    mean: tuple[float, ...] = (0,)
    """One number, or one for each channel in the graph's order."""
    std: tuple[PositiveFloat, ...] = (1,)
    """Given in the same way as `mean`."""

    @field_validator("size", "mean", "std", mode="before")
    @classmethod
    def _one_number_for_all(cls, value: object, info: ValidationInfo) -> object:
        """Accepts a single number in place of one for each side or each channel."""
        count = 2 if info.field_name == "size" else 1
        return (value,) * count if isinstance(value, int | float) else value

    @field_validator("scale", mode="before")
    @classmethod
    def _fraction(cls, value: object) -> object:
        """Accepts a scale that is written as text, such as "1/255"."""
        if not isinstance(value, str):
            return value
        try:
            above, slash, below = value.partition("/")
            return float(above) / float(below if slash else 1)
        except (ValueError, ZeroDivisionError):
            raise ValueError('write a number, or a fraction such as "1/255"') from None


class OnnxDescription(FrozenFields):
    """The `model.json` of a plain ONNX image classifier, such as a user's own."""

    format_version: Literal[3]
    name: str = Field(default="", min_length=1)
    """The model's name, which defaults to that of its folder."""
    classes: tuple[Annotated[str, Field(min_length=1)], ...] = Field(min_length=2)
    """One label for each number of the graph's output, in order."""
    graph: str | None = None
    """The ONNX file, if the folder has several."""
    preprocessing: Preprocessing = Preprocessing()
    output: Literal["logits", "probabilities"] | None = None
    """By default the output is taken for probabilities if its numbers add up to 1."""
    output_name: str | None = None
    """Which output holds the classes, if the graph has several."""
    temperature: PositiveFloat = 1
    """Divides the logits. `evaluate --calibrate` writes this field and the next two."""
    certain_from: float = Field(default=0.8, ge=0)
    """The confidence from which an answer is certain."""
    measured: MeasuredResults | None = None
    """The model's accuracy and confusion, with which a night corrects its counts."""

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if repeated := sorted({name for name in classes if classes.count(name) > 1}):
            raise ValueError(f"{', '.join(repeated)} is listed twice")
        return classes

    @property
    def species(self) -> tuple[tuple[str, str | None], ...]:
        """The outputs of the species head. There are none, since only an ensemble has that head."""
        return ()

    @property
    def thresholds(self) -> Thresholds:
        """The model's thresholds in the form that an ensemble has. A species is never named."""
        right = self.measured.accuracy_when_certain if self.measured else None
        return Thresholds(
            precision=right or 0,
            certain_from=self.certain_from,
            species_precision=1,
            species_from=NEVER,
        )


Description = EnsembleDescription | OnnxDescription


def read_description(name_or_folder: str | Path) -> tuple[Path, Description]:
    """Returns a model's folder and `model.json`, given a bundled model's name or any folder."""
    bundled = isinstance(name_or_folder, str) and name_or_folder in bundled_names()
    folder = BUNDLED / name_or_folder if bundled else Path(name_or_folder)
    path = folder / MODEL_JSON
    if not path.is_file():
        raise InputError(
            f"{name_or_folder} is neither a model folder, which holds a {MODEL_JSON}, nor one "
            f"of the bundled models: {', '.join(bundled_names())}."
        )
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read {path} as JSON: {error}") from error
    if not isinstance(fields, dict):
        raise InputError(f"{path} must hold one JSON object, with format_version and classes.")
    is_ensemble = "stages" in fields
    newest = ENSEMBLE_FORMAT if is_ensemble else ONNX_FORMAT
    if isinstance(found := fields.get("format_version"), int) and found > newest:
        raise InputError(f"{path} has format_version {found}, of a newer bitesurv. Upgrade.")
    try:
        if is_ensemble:
            return folder, EnsembleDescription.model_validate(fields)
        return folder, OnnxDescription.model_validate({"name": folder.resolve().name} | fields)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}.") from error


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{MODEL_JSON}"))
