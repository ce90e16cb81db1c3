"""Caches the networks' features of training photos, and of their augmentations, on disk.

An interrupted training resumes from these caches.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.utils import Extractor
from rich.console import Console
from rich.progress import track

from bitesurv.models.arrays import Floats
from bitesurv.models.networks.backbones import BACKBONES, NetworkFiles
from bitesurv.models.networks.network import Device, Network, Session, pooled, squared
from bitesurv.models.networks.weights import runnable_graph
from bitesurv.photos.decode import working_pixels
from bitesurv.photos.framing import Pixels, without_bars
from bitesurv.settings.night import ModelSettings
from bitesurv.training.augmentations import augmented

_AUGMENTATION_VERSION = 2
"""This is part of the key of cached features. Raise it with any change to the augmentations."""


def _augmented_view(pixels: Pixels, sha256: str, view: int) -> Pixels:
    """Returns a photo's repeatable augmentation of this number. View 0 is the photo itself."""
    if view == 0:
        return pixels
    return augmented(pixels, np.random.default_rng([int(sha256[:15], 16), view]))


_CHUNK = 64


@dataclass(frozen=True)
class View:
    """A photo or an augmentation of it. It is drawn only if its features are not cached."""

    key: str
    draw: Callable[[], Pixels]


def numbered_view(sha256: str, working_copy: bytes, number: int) -> View:
    """Returns the view of a photo's augmentation of this number. View 0 is the photo itself."""
    return View(
        f"{sha256[:24]}-{number}-{_AUGMENTATION_VERSION}",
        lambda: _augmented_view(without_bars(working_pixels(working_copy)), sha256, number),
    )


class FeatureCache:
    """One network's features of the views that it has seen, in memory and on disk."""

    def __init__(
        self,
        folder: Path,
        files: NetworkFiles,
        device: Device,
        compute: Callable[[Sequence[View]], Floats] | None = None,
    ) -> None:
        self._compute = compute or (lambda views: self.network.features([v.draw() for v in views]))
        name = files.identity + "-int8" * device.uses_int8(files)
        self._folder, self._files, self._device = folder / name, files, device
        self._folder.mkdir(parents=True, exist_ok=True)
        self._known: dict[str, Floats] = {}
        for path in self._folder.glob("*.npz"):
            with np.load(path) as chunk:
                self._known.update(zip(chunk["keys"].tolist(), chunk["features"], strict=True))

    @cached_property
    def network(self) -> Network:
        return Network(self._files, self._device)

    def features(self, views: Sequence[View]) -> Floats:
        """Returns a row of features for each view, and computes only those that are not cached."""
        new = list({view.key: view for view in views if view.key not in self._known}.values())
        starts, console = range(0, len(new), _CHUNK), Console(stderr=True)
        for first in track(starts, self._files.architecture, console=console, disable=not new):
            self._add(new[first : first + _CHUNK])
        return np.array([self._known[view.key] for view in views], np.float32)

    def _add(self, views: Sequence[View]) -> None:
        """Computes the features of these views, and writes them to a new file of the cache."""
        keys = [view.key for view in views]
        features = self._compute(views)
        aside = self._folder / f"{uuid.uuid4().hex}.part"
        with aside.open("wb") as file:
            np.savez(file, keys=keys, features=features)
        aside.replace(aside.with_suffix(".npz"))
        self._known.update(zip(keys, features, strict=True))


class FeatureCaches(dict[NetworkFiles, FeatureCache]):
    """One cache for each network, opened when it is first asked for."""

    def __init__(self, folder: Path, device: Device) -> None:
        super().__init__()
        self.folder, self.device = folder, device

    @cached_property
    def as_in_the_night(self) -> "FeatureCaches":
        """The caches of the 8-bit features that the night computes.

        Models are measured on these.
        """
        return FeatureCaches(self.folder, replace(self.device, int8=ModelSettings().int8))

    def __missing__(self, files: NetworkFiles) -> FeatureCache:
        """Opens the cache of a network that has not been asked for before."""
        self[files] = FeatureCache(self.folder / "features", files, self.device)
        return self[files]


class TokenCache:
    """Caches the tokens that DINOv2's frozen blocks give, for fine-tuning the blocks above them.

    Both halves run in 8 bits as in the night, so that the top blocks adapt to that rounding.
    """

    def __init__(self, architecture: str, caches: FeatureCaches) -> None:
        self._published, self._device = NetworkFiles(architecture), caches.as_in_the_night.device
        name = architecture + "-int8" * self._device.uses_int8(self._published)
        self.root, self._folder = caches.folder, caches.folder / "tokens" / name
        self._folder.mkdir(parents=True, exist_ok=True)

    def tokens(self, view: View) -> Floats:
        """Returns the frozen blocks' output for a view, and computes it unless it is cached."""
        path = self._folder / f"{view.key}.npy"
        if not path.exists():
            [tokens] = self._trunk(squared(view.draw(), self._published.side)[None])
            aside = self._folder / f"{uuid.uuid4().hex}.part.npy"
            np.save(aside, tokens.astype(np.float16))
            aside.replace(path)
        return np.asarray(np.load(path), np.float32)

    def features(self, files: NetworkFiles, views: Sequence[View]) -> Floats:
        """Returns the views' features, by running a network's top blocks on the cached tokens.

        The network must be the published one, or differ from it only in its top blocks.
        """
        graph, cut = self._cut(files)
        top = self._session(graph, cut, "feature_map")

        def compute(new: Sequence[View]) -> Floats:
            return pooled(top(np.array([self.tokens(view) for view in new])))

        return FeatureCache(self._folder, files, self._device, compute).features(views)

    @cached_property
    def _trunk(self) -> Session:
        """The session that runs the frozen blocks, from pixels to tokens."""
        graph, cut = self._cut(self._published)
        return self._session(graph, "pixels", cut)

    def _cut(self, files: NetworkFiles) -> tuple[onnx.ModelProto, str]:
        """Returns a network's graph, and the name of the input to its first trained layer."""
        model = runnable_graph(files, int8=self._device.uses_int8(files))
        first_weight = f"{BACKBONES[files.architecture].top}/gamma"
        cut = next(node.input[0] for node in model.graph.node if first_weight in node.input)
        model.graph.value_info.append(helper.make_tensor_value_info(cut, TensorProto.FLOAT, None))
        return model, cut

    def _session(self, graph: onnx.ModelProto, start: str, end: str) -> Session:
        """Returns a session that runs only the part of the graph between two named tensors."""
        part = Extractor(graph).extract_model([start], [end])
        return Session(part.SerializeToString(), self._device)
