"""Loads and runs bitesurv's own classifiers, which are small heads on networks' features.

A classifier is a cascade of one or more stages. Its folder holds JSON, safetensors and ONNX graphs,
and loading it runs no code from that folder.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from bitesurv.errors import InputError
from bitesurv.models.arrays import Floats
from bitesurv.models.classifier import Scores, is_final, softmax
from bitesurv.models.description import MODEL_JSON, EnsembleDescription, Stage, read_description
from bitesurv.models.networks.backbones import BACKBONES, BUNDLED, Checkpoint, NetworkFiles
from bitesurv.models.networks.network import Crop, Device, load_network, pooled
from bitesurv.photos.hashes import Hashes

HEADS_FILE = "heads.safetensors"
LOG_EPSILON = 1e-9
ADAPTED_ON = "adapted_on"
"""This array has the perceptual hashes of the photos that a model was adapted to."""

# Three bundled models have the same network, and the package holds it once.
STUDENTS_FOLDER = BUNDLED / "insects"
SHARING_THE_STUDENT = (BUNDLED / "gate", BUNDLED / "bites")

T = TypeVar("T")

_NEIGHBOURS = 5
_WHOLE_NETWORKS_FROM = 5


@dataclass(frozen=True)
class NoveltyIndex:
    """Measures how unlike the training photos a photo is.

    `references` holds the training photos' features, projected onto their principal `axes`.
    """

    mean: Floats
    scale: Floats
    axes: Floats
    references: Floats

    def novelty(self, features: Floats) -> Floats:
        """Returns each photo's distance from the training photos that are nearest to it.

        The distance includes the part of its features that lies off the principal axes.
        """
        standard = (features.astype(np.float64) - self.mean) * self.scale
        along = standard @ self.axes
        off_axes = ((standard**2).sum(axis=1) - (along**2).sum(axis=1)).clip(0)
        references = np.asarray(self.references, np.float64)
        squares = (
            (along**2).sum(axis=1)[:, None] - 2 * along @ references.T + (references**2).sum(1)
        )
        distances = np.sqrt(np.sort(squares, axis=1)[:, :_NEIGHBOURS].clip(0))
        return np.asarray(np.sqrt(distances.mean(axis=1) ** 2 + off_axes))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A classifier that `bitesurv train` made. `arrays` holds the weights of its heads."""

    folder: Path
    description: EnsembleDescription
    arrays: Mapping[str, NDArray[Any]]

    @classmethod
    def load(cls, name_or_folder: str | Path) -> Self:
        """Loads a bundled model by its name, or any ensemble by its folder."""
        folder, description = read_description(name_or_folder)
        if not isinstance(description, EnsembleDescription):
            raise InputError(f"{folder} holds an ONNX classifier. This needs a trained ensemble.")
        if not (folder / HEADS_FILE).exists() and (folder / "model.onnx").exists():
            raise InputError(f"{folder} was exported by an older bitesurv. Export the model again.")
        try:
            model = cls(folder, description, load_file(folder / HEADS_FILE))
            model._check_networks()
        except (OSError, ValueError, SafetensorError, DecodeError) as error:
            raise InputError(f"The model in {folder} is damaged: {error}") from error
        return model

    def save(self) -> None:
        """Writes the heads and `model.json`.

        Training has already written any networks of its own.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        arrays = {key: np.ascontiguousarray(array) for key, array in self.arrays.items()}
        (self.folder / HEADS_FILE).write_bytes(save(arrays))
        (self.folder / MODEL_JSON).write_text(
            self.description.model_dump_json(indent=1) + "\n", "utf-8"
        )

    def network(self, architecture: str) -> NetworkFiles:
        """Returns the named network's files: the model's own, or else the published ones."""
        return next(files for files in self.networks if files.architecture == architecture)

    @cached_property
    def networks(self) -> list[NetworkFiles]:
        """The files of the networks in any of the stages, each once."""
        names = (name for stage in self.description.stages for name in stage.networks)
        folder = STUDENTS_FOLDER if self.folder in SHARING_THE_STUDENT else self.folder
        own = {name: folder / f"{name}.safetensors" for name in self.description.own_networks}
        return [NetworkFiles(name, own.get(name)) for name in dict.fromkeys(names)]

    def stages_asked(self, *, full_ensemble: bool) -> tuple[Stage, ...]:
        """Returns the stages that a photo can reach, in their order."""
        stages = self.description.stages
        if full_ensemble:
            return stages[-1:]
        answers_all = [stage.may_give_up and not stage.final_from for stage in stages[:-1]]
        return stages[: [*answers_all, True].index(True) + 1]

    def networks_of(self, stages: Sequence[Stage]) -> list[NetworkFiles]:
        """Returns the files of the networks in these stages, each once."""
        names = (name for stage in stages for name in stage.networks)
        return [self.network(name) for name in dict.fromkeys(names)]

    def downloads(self, stages: Sequence[Stage]) -> list[Checkpoint]:
        """Returns the published weights that these stages need, and that the package lacks."""
        needed = []
        for name in (files.architecture for files in self.networks_of(stages)):
            if (download := BACKBONES[name].download) and not self._holds_all_weights(name):
                needed.append(download)
        return needed

    def _holds_all_weights(self, name: str) -> bool:
        """Says whether the folder has all of a network's weights, as it must from format 5 on."""
        is_own = name in self.description.own_networks
        if not is_own or self.description.format_version >= _WHOLE_NETWORKS_FROM:
            return is_own
        from bitesurv.models.networks.weights import (
            has_all_weights,  # It brings in the slow `onnx`.
        )

        return has_all_weights(self.network(name))

    @cached_property
    def version(self) -> str:
        """A short digest of everything that decides the model's answers."""
        digest = hashlib.sha256(self.description.model_dump_json(exclude={"measured"}).encode())
        for key in sorted(self.arrays):
            digest.update(self.arrays[key].tobytes())
        for network in self.networks:
            digest.update(network.changed_bytes())
        return digest.hexdigest()[:8]

    @property
    def seen_photos(self) -> list[Hashes]:
        """The perceptual hashes of the photos that the model was trained on or adapted to."""
        return [self.arrays[key] for key in ("trained_on", ADAPTED_ON) if key in self.arrays]

    def predict(
        self, crops: Sequence[Crop], device: Device, *, full_ensemble: bool = False
    ) -> list[Scores]:
        """Returns each crop's scores from the first stage that is confident, or else the last."""
        found: dict[int, Scores] = {}
        undecided = list(range(len(crops)))
        for stage in self.stages_asked(full_ensemble=full_ensemble):
            if not undecided:
                break
            shown = [crops[number] for number in undecided]
            features = [pooled(self.feature_maps(name, shown, device)) for name in stage.networks]
            found.update(zip(undecided, self.stage_scores(stage, features), strict=True))
            undecided = [n for n in undecided if not is_final(self.description, found[n])]
        return [found[number] for number in range(len(crops))]

    def feature_maps(self, name: str, crops: Sequence[Crop], device: Device) -> Floats:
        """Returns the named network's feature map of each crop, computing only those not cached."""
        files = self.network(name)
        if unseen := [crop for crop in crops if files not in crop.feature_maps]:
            maps = load_network(files, device).feature_maps([crop.pixels for crop in unseen])
            for crop, feature_map in zip(unseen, maps, strict=True):
                crop.feature_maps[files] = feature_map
        return np.stack([crop.feature_maps[files] for crop in crops])

    def stage_scores(self, stage: Stage, features: list[Floats]) -> list[Scores]:
        """Applies a stage's heads to the crops' features, and returns each crop's scores.

        `features` has an array for each of the stage's networks, with a row for each crop.
        """
        description, joined = self.description, np.hstack(features)
        classes = softmax(class_logits(self, stage, features, NUMPY_OPS))
        species: Floats = np.empty((len(joined), 0))
        if description.species:
            logits = self.dense(f"{stage.name}.species", joined) / stage.species_temperature
            species = within_classes(logits, [label for label, _ in description.species])
        familiar = [True] * len(joined)
        if stage.max_novelty is not None:
            familiar = (self.novelty_indexes[stage].novelty(joined) <= stage.max_novelty).tolist()
        name = stage.name if len(description.stages) > 1 else ""
        return [Scores(*row, name) for row in zip(classes, species, familiar, strict=True)]

    @cached_property
    def novelty_indexes(self) -> dict[Stage, NoveltyIndex]:
        """The novelty index of each stage that tests whether photos are familiar."""

        def array(stage: Stage, name: str) -> Floats:
            return self.arrays[f"{stage.name}.familiar.{name}"].astype(np.float64)

        return {
            stage: NoveltyIndex(*(array(stage, field.name) for field in fields(NoveltyIndex)))
            for stage in self.description.stages
            if stage.max_novelty is not None
        }

    def layer(self, name: str) -> tuple[Floats, Floats]:
        """Returns the kernel and the bias of the named dense layer of a head."""
        return self.arrays[f"{name}.kernel"], self.arrays[f"{name}.bias"]

    def dense(self, name: str, inputs: Floats) -> Floats:
        """Applies the named dense layer of a head to the inputs."""
        return NUMPY_OPS.dense(inputs, *self.layer(name))

    def _check_networks(self) -> None:
        """Raises an error if one of the model's networks is unknown or has unusable files."""
        for network in self.networks:
            if network.architecture not in BACKBONES:
                raise ValueError(f"it names an unknown network, {network.architecture}")
            if network.own_weights and self.folder.parent != BUNDLED:
                from bitesurv.models.networks.graphs import load_graph

                network.own_weights.stat()
                load_graph(network)


@dataclass(frozen=True)
class HeadOps(Generic[T]):
    """The operations of a head in one framework: NumPy, Keras, or the nodes of an ONNX graph."""

    dense: Callable[[T, Floats, Floats], T]
    concatenate: Callable[[list[T]], T]
    softmax: Callable[[T], T]
    relu: Callable[[T], T]
    log_mean: Callable[[list[T], float], T]
    """The logarithm of the tensors' mean plus a small number."""
    divide: Callable[[T, float], T]


NUMPY_OPS = HeadOps[Floats](
    # This runs in float64, so that batching does not show in the float32 that is stored.
    dense=lambda x, kernel, bias: x.astype(np.float64) @ kernel + bias,
    concatenate=np.hstack,
    softmax=softmax,
    relu=lambda x: x.clip(0),
    log_mean=lambda xs, epsilon: np.log(np.mean(xs, axis=0) + epsilon),
    divide=np.divide,
)


def class_logits(model: Ensemble, stage: Stage, features: list[T], ops: HeadOps[T]) -> T:
    """Applies a stage's head to its networks' features, and returns the calibrated logits.

    The night, the explanations and the exports all use this one definition.
    """

    def layer(name: str, x: T) -> T:
        return ops.dense(x, *model.layer(f"{stage.name}.{name}"))

    if stage.combination == "joint":
        logits = layer("joint", ops.concatenate(features))
    else:
        named = zip(stage.networks, features, strict=True)
        members = [ops.softmax(layer(name, x)) for name, x in named]
        if stage.combination == "average":
            logits = ops.log_mean(members, LOG_EPSILON)
        else:
            logits = layer("output", ops.relu(layer("hidden", ops.concatenate(members))))
    return ops.divide(logits, stage.temperature)


def within_classes(logits: Floats, classes: list[str]) -> Floats:
    """Turns species' logits into probabilities that sum to one within each class."""
    probabilities = np.empty_like(logits)
    for label in set(classes):
        columns = np.equal(classes, label)
        probabilities[:, columns] = softmax(logits[:, columns])
    return probabilities
