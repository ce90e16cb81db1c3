"""DINOv2 cut in two. What its frozen blocks make of a view is computed once, and kept on disk."""

import uuid
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.utils import Extractor
from rich.console import Console
from rich.progress import track

from bitesurv.models.arrays import Floats
from bitesurv.models.catalogue import BACKBONES
from bitesurv.models.network import Session, pooled, runnable_graph, squared
from bitesurv.models.network_files import NetworkFiles
from bitesurv.training.feature_cache import FeatureCaches, View


class TokenCache:
    """Both halves run as in the night, so that the top blocks learn to bear its rounding."""

    def __init__(self, architecture: str, caches: FeatureCaches) -> None:
        self._published, self._device = NetworkFiles(architecture), caches.as_in_the_night.device
        name = architecture + "-int8" * self._device.rounds(self._published)
        self.root, self._folder = caches.folder, caches.folder / "tokens" / name
        self._folder.mkdir(parents=True, exist_ok=True)

    def tokens(self, view: View) -> Floats:
        path = self._folder / f"{view.key}.npy"
        if not path.exists():
            [tokens] = self._trunk(squared(view.draw(), self._published.side)[None])
            aside = self._folder / f"{uuid.uuid4().hex}.part.npy"
            np.save(aside, tokens.astype(np.float16))
            aside.replace(path)
        return np.asarray(np.load(path), np.float32)

    def features(self, files: NetworkFiles, views: Sequence[View]) -> Floats:
        """Of the published network, or of one that differs only in its top blocks."""
        graph, cut = self._cut(files)
        top = self._session(graph, cut, "feature_map")
        shown = track(views, files.architecture, console=Console(stderr=True))
        return np.concatenate([pooled(top(self.tokens(view)[None])) for view in shown])

    @cached_property
    def _trunk(self) -> Session:
        graph, cut = self._cut(self._published)
        return self._session(graph, "pixels", cut)

    def _cut(self, files: NetworkFiles) -> tuple[onnx.ModelProto, str]:
        """The graph, and the name of the tokens that enter the first trained layer."""
        model = runnable_graph(files, self._device)
        first_weight = f"{BACKBONES[files.architecture].top}/gamma"
        cut = next(node.input[0] for node in model.graph.node if first_weight in node.input)
        model.graph.value_info.append(helper.make_tensor_value_info(cut, TensorProto.FLOAT, None))
        return model, cut

    def _session(self, graph: onnx.ModelProto, start: str, end: str) -> Session:
        part = Extractor(graph).extract_model([start], [end])
        return Session(part.SerializeToString(), self._device)
