"""Where a network's graph and weights are."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.numpy import load_file

from bitesurv.models.arrays import Floats
from bitesurv.models.catalogue import BACKBONES, BUNDLED
from bitesurv.models.checkpoints import published_weights


@dataclass(frozen=True)
class NetworkFiles:
    architecture: str
    own_weights: Path | None = None
    """None for the published ones."""

    @property
    def side(self) -> int:
        return BACKBONES[self.architecture].side

    @property
    def is_transformer(self) -> bool:
        return self.architecture.startswith("dinov2")

    @property
    def graph(self) -> Path:
        if self.own_weights:
            return self.own_weights.with_suffix(".onnx")
        return BUNDLED / "networks" / f"{self.architecture}.onnx"

    def weights(self) -> dict[str, Floats]:
        if not self.own_weights:
            return published_weights(self.architecture)
        # A transformer's file may hold only the blocks that were trained.
        rest = published_weights(self.architecture) if self.is_transformer else {}
        return rest | load_file(self.own_weights)
