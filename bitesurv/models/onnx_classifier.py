"""Loads and runs any ONNX image classifier, as its `model.json` describes it.

Loading one runs no code from its folder, and reads no file outside it. It tries the graph on two
pictures, so that a wrong `model.json` is refused before a night begins.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import onnx
from google.protobuf.message import DecodeError, EncodeError  # type: ignore[import-untyped]
from onnx.external_data_helper import load_external_data_for_tensor
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from bitesurv.errors import InputError
from bitesurv.models.arrays import Floats
from bitesurv.models.classifier import Scores, softmax
from bitesurv.models.description import MODEL_JSON, OnnxDescription, Preprocessing
from bitesurv.models.networks.graphs import external_tensors
from bitesurv.models.networks.network import Crop, Device, Session, resized
from bitesurv.photos.framing import Pixels, grey
from bitesurv.photos.hashes import Hashes

HASHES_FILE = "seen_photos.safetensors"
"""This optional file holds hashes of the photos the model was `trained_on` and `calibrated_on`."""

_INPUT_TYPES: dict[int, type] = {
    onnx.TensorProto.UINT8: np.uint8,
    onnx.TensorProto.FLOAT16: np.float16,
    onnx.TensorProto.FLOAT: np.float32,
    onnx.TensorProto.DOUBLE: np.float64,
}
_MAX_SIDE = 4096


@dataclass(frozen=True)
class GraphInput:
    """What a graph takes: the `preprocessing`, completed from the graph and checked against it."""

    preprocessing: Preprocessing
    size: tuple[int, int]
    channels: int
    channels_first: bool
    dtype: type
    fixed_batch: int | None

    @classmethod
    def of(cls, graph: onnx.GraphProto, given: Preprocessing) -> Self:
        """Works out what the graph takes, and raises `ValueError` if `given` doesn't fit."""
        constants = {tensor.name for tensor in graph.initializer}
        inputs = [each.type.tensor_type for each in graph.input if each.name not in constants]
        if len(inputs) != 1 or len(inputs[0].shape.dim) != 4:
            raise ValueError("the graph must have one input: a batch of images, in 4 dimensions")
        if not (dtype := _INPUT_TYPES.get(inputs[0].elem_type)):
            raise ValueError("the graph's input must be floats or unsigned bytes")
        batch, *dims = (max(dim.dim_value, 0) for dim in inputs[0].shape.dim)  # 0 means any size.
        shape = f"the graph's input is {' x '.join(str(dim or 'any') for dim in (batch, *dims))}"

        fitting = [name for name, n in (("nchw", dims[0]), ("nhwc", dims[2])) if n in (1, 3)]
        if not given.layout and len(fitting) != 1:
            raise ValueError(f'preprocessing.layout is needed, "nchw" or "nhwc", since {shape}')
        channels_first = (given.layout or fitting[0]) == "nchw"
        count, *sides = dims if channels_first else (dims[2], *dims[:2])
        if count not in (0, 1, 3):
            raise ValueError(f"preprocessing.layout is {given.layout}, but {shape}")
        channels = 1 if given.channels == "grey" else 3 if given.channels else count or 3
        if count not in (0, channels):
            raise ValueError(f"preprocessing.channels is {given.channels}, but {shape}")

        height, width = given.size or sides
        if not (height and width):
            raise ValueError(f"preprocessing.size is needed, since {shape}")
        if sides[0] not in (0, height) or sides[1] not in (0, width):
            raise ValueError(f"preprocessing.size is {height} x {width}, but {shape}")
        if max(height, width) > _MAX_SIDE:
            raise ValueError(f"preprocessing.size is over {_MAX_SIDE} pixels")
        _check_scaling(given, dtype, channels)
        return cls(given, (height, width), channels, channels_first, dtype, batch or None)

    def tensor(self, pixels: Pixels) -> Floats:
        """Crops, resizes and scales one photo into the array that the graph takes."""
        given, frame = self.preprocessing, np.array(pixels.shape[:2])
        kept = frame * given.crop_fraction
        if given.resize == "center_crop":
            kept = (kept / self.size).min() * np.array(self.size)
        height, width = kept.round().clip(1).astype(int)
        top, left = (frame - (height, width)) // 2
        image = resized(pixels[top : top + height, left : left + width], *self.size)
        if self.channels == 1:
            image = grey(image)[..., None]
        elif given.channels == "bgr":
            image = image[..., ::-1]
        values = (image.astype(np.float64) * (given.scale or 1) - given.mean) / given.std
        return np.asarray(values.transpose(2, 0, 1) if self.channels_first else values, self.dtype)


@dataclass(frozen=True, eq=False)
class OnnxClassifier:
    """A classifier that is one ONNX graph, such as a user's own or an exported ensemble."""

    folder: Path
    description: OnnxDescription
    graph: bytes = field(repr=False)
    """The serialised graph, with all its weights inline and only the output for the classes."""
    graph_input: GraphInput
    files: tuple[str, ...]
    """The graph's file and its external data, relative to the folder."""
    files_digest: bytes
    hashes: Mapping[str, Hashes]
    gives_logits: bool = True
    _sessions: dict[Device, Session] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def load(cls, folder: Path, description: OnnxDescription) -> Self:
        """Reads the model in a folder and tries it. Any fault raises an `InputError`."""
        try:
            _file_inside(folder, MODEL_JSON)
            graph, files = _read_graph(folder, description)
            graph_input = GraphInput.of(graph.graph, description.preprocessing)
            _keep_one_output(graph.graph, description.output_name)
            digest = hashlib.sha256(b"".join((folder / name).read_bytes() for name in files))
            has_hashes = (folder / HASHES_FILE).exists()
            hashes = load_file(_file_inside(folder, HASHES_FILE)) if has_hashes else {}
            serialised = graph.SerializeToString()
            model = cls(
                folder, description, serialised, graph_input, files, digest.digest(), hashes
            )
            return replace(model, gives_logits=_gives_logits(model._trial_outputs(), description))
        except (OSError, ValueError, EncodeError, SafetensorError) as error:
            raise InputError(f"Can't use the model in {folder}: {error}.") from error

    @cached_property
    def version(self) -> str:
        """A short digest of everything that decides the model's answers."""
        deciding = self.description.model_dump_json(
            exclude={"name", "measured"}, exclude_defaults=True
        )
        return hashlib.sha256(deciding.encode() + self.files_digest).hexdigest()[:8]

    @property
    def seen_photos(self) -> list[Hashes]:
        """The perceptual hashes of the photos that the model was trained or calibrated on."""
        return list(self.hashes.values())

    def predict(
        self, crops: Sequence[Crop], device: Device, *, full_ensemble: bool = False
    ) -> list[Scores]:
        """Returns each crop's calibrated scores. `full_ensemble` is ignored: there is one stage."""
        if not crops:
            return []
        logits = self.logits([crop.pixels for crop in crops], device)
        return [Scores(row) for row in softmax(logits / self.description.temperature)]

    def logits(self, photos: Sequence[Pixels], device: Device) -> Floats:
        """Returns each photo's logits, before the temperature calibrates them.

        If the graph overflows on a photo, all of that photo's classes get the same logit.
        """
        outputs = self._outputs(photos, device)
        logits = outputs if self.gives_logits else np.log(outputs.clip(1e-30))
        return np.where(np.isfinite(logits).all(axis=1, keepdims=True), logits, 0.0)

    def _outputs(self, photos: Sequence[Pixels], device: Device) -> Floats:
        """Runs the graph, and returns its raw numbers for each photo: logits or probabilities."""
        if device not in self._sessions:
            self._sessions[device] = Session(self.graph, device, self.graph_input.fixed_batch)
        batch = np.ascontiguousarray([self.graph_input.tensor(pixels) for pixels in photos])
        return self._sessions[device](batch).reshape(len(photos), -1).astype(np.float64)

    def _trial_outputs(self) -> Floats:
        """Runs the graph on a noisy and a plain picture, to see that it works and what it gives."""
        noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        try:
            return self._outputs([noise, np.full_like(noise, (200, 140, 90))], Device())
        except Exception as error:  # ONNX Runtime's errors have no other base class.
            raise ValueError(f"ONNX Runtime can't run {self.files[0]}: {error}") from error


def write_description(
    folder: Path, description: OnnxDescription, hashes: Mapping[str, Hashes]
) -> None:
    """Writes a model's `model.json` and its photos' hashes.

    `model.json` is replaced in one step.
    """
    (folder / HASHES_FILE).write_bytes(save(dict(hashes)))
    aside = folder / f"{MODEL_JSON}.part"
    aside.write_text(description.model_dump_json(indent=1, exclude_unset=True) + "\n", "utf-8")
    aside.replace(folder / MODEL_JSON)


def _file_inside(folder: Path, name: str) -> Path:
    """Returns the path of a model's file, and refuses one that is missing or outside the folder."""
    path = (folder / name).resolve()
    if ".." in Path(name).parts or Path(name).anchor or not path.is_relative_to(folder.resolve()):
        raise ValueError(f"{name} leads outside the folder. Copy the file in, and name it there")
    if not path.is_file():
        raise ValueError(f"it has no file {name}")
    return path


def _read_graph(
    folder: Path, description: OnnxDescription
) -> tuple[onnx.ModelProto, tuple[str, ...]]:
    """Returns the graph with its external data inline, and the names of the files it came from."""
    found = sorted(path.name for path in folder.glob("[!.]*.onnx"))
    if not description.graph and len(found) != 1:
        raise ValueError(f"it has {len(found)} .onnx files. Keep one, or name one as graph")
    name = description.graph or found[0]
    content, files = _file_inside(folder, name).read_bytes(), [name]
    try:
        graph = onnx.load_model_from_string(content)
        for tensor in list(external_tensors(graph)):
            location = {entry.key: entry.value for entry in tensor.external_data}.get("location")
            files.append(str(Path(name).parent / (location or "")))
            _file_inside(folder, files[-1])
            load_external_data_for_tensor(tensor, str((folder / name).parent))
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ValueError(f"{name} is not a readable ONNX file: {error}") from error
    return graph, tuple(dict.fromkeys(files))


def _keep_one_output(graph: onnx.GraphProto, name: str | None) -> None:
    """Removes all of the graph's outputs but the named one. With no name, it must have only one."""
    chosen = [output for output in graph.output if name in (None, output.name)]
    if len(chosen) != 1:
        names = ", ".join(output.name for output in graph.output)
        raise ValueError(f"output_name must be one of the graph's outputs: {names}")
    for other in [output for output in graph.output if output.name != chosen[0].name]:
        graph.output.remove(other)


def _check_scaling(given: Preprocessing, dtype: type, channels: int) -> None:
    """Raises `ValueError` if the `scale`, `mean` or `std` doesn't suit the graph's input."""
    for name, values in (("mean", given.mean), ("std", given.std)):
        if len(values) not in (1, channels):
            raise ValueError(f"preprocessing.{name} needs one number, or one for each channel")
    if dtype is np.uint8:
        if (given.scale or 1) != 1 or any(given.mean) or set(given.std) != {1}:
            raise ValueError("the graph takes bytes, so drop preprocessing.scale, mean and std")
    elif given.scale is None or given.scale > 1:
        # The scale has no default, since a wrong one gives wrong answers and no error.
        raise ValueError(
            'preprocessing.scale must say what pixels are multiplied by: "1/255" if the model '
            "was trained on values from 0 to 1, or 1 if on values from 0 to 255"
        )


def _gives_logits(outputs: Floats, description: OnnxDescription) -> bool:
    """Says whether a graph gives logits rather than probabilities, judging by its trial outputs.

    It raises `ValueError` if those outputs contradict the description.
    """
    if (count := outputs.shape[1]) != len(description.classes):
        raise ValueError(
            f"classes has {len(description.classes)} names, but the graph gives {count} numbers"
        )
    if not np.isfinite(outputs).all():
        raise ValueError("the graph's output is not finite. Check the preprocessing")
    in_range = bool(((outputs >= 0) & (outputs <= 1.001)).all())
    normalised = in_range and np.allclose(outputs.sum(axis=1), 1, atol=0.02)
    if description.output == ("logits" if normalised else "probabilities"):
        found = "are" if normalised else "are not"
        raise ValueError(
            f"output is {description.output}, but the graph's numbers {found} shares that sum to 1"
        )
    if in_range and not normalised and not description.output:
        raise ValueError(
            "the graph's numbers lie between 0 and 1 but don't sum to 1. If they are logits, set "
            'output to "logits". If it ends in a sigmoid, export it without'
        )
    return not normalised
