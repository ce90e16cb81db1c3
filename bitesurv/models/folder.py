"""A model folder: JSON, safetensors and ONNX graphs. Loading one runs no code from it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from bitesurv.errors import InputError
from bitesurv.models.catalogue import BACKBONES, BUNDLED
from bitesurv.models.description import FORMAT_VERSION, Description
from bitesurv.models.network_files import NetworkFiles

DESCRIPTION, ARRAYS = "model.json", "heads.safetensors"


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    description: Description
    arrays: Mapping[str, NDArray[Any]]

    @classmethod
    def load(cls, name_or_folder: str | Path) -> Self:
        """A bundled model by its name, or any model by its folder."""
        bundled = isinstance(name_or_folder, str) and name_or_folder in bundled_names()
        folder = BUNDLED / name_or_folder if bundled else Path(name_or_folder)
        if not (folder / DESCRIPTION).is_file():
            raise InputError(
                f"{name_or_folder} is neither a model folder, which holds a {DESCRIPTION}, nor one "
                f"of the bundled models: {', '.join(bundled_names())}."
            )
        try:
            fields = json.loads((folder / DESCRIPTION).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"The model in {folder} was made by a newer bitesurv. Upgrade.")
            model = cls(folder, Description.model_validate(fields), load_file(folder / ARRAYS))
            model._check_networks()
        except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise InputError(f"The model in {folder} is damaged: {error}") from error
        return model

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        arrays = {key: np.ascontiguousarray(array) for key, array in self.arrays.items()}
        (self.folder / ARRAYS).write_bytes(save(arrays))
        (self.folder / DESCRIPTION).write_text(self.description.model_dump_json(indent=1) + "\n")

    def network(self, architecture: str) -> NetworkFiles:
        if architecture in self.description.own_networks:
            return NetworkFiles(architecture, self.folder / f"{architecture}.safetensors")
        return NetworkFiles(architecture)

    @cached_property
    def networks(self) -> list[NetworkFiles]:
        names = (name for stage in self.description.stages for name in stage.networks)
        return [self.network(name) for name in dict.fromkeys(names)]

    @cached_property
    def version(self) -> str:
        """A digest of all that decides this model's answers."""
        digest = hashlib.sha256(self.description.model_dump_json(exclude={"measured"}).encode())
        for key in sorted(self.arrays):
            digest.update(self.arrays[key].tobytes())
        for network in self.networks:
            digest.update(network.own_weights.read_bytes() if network.own_weights else b"")
        return digest.hexdigest()[:8]

    def _check_networks(self) -> None:
        for network in self.networks:
            if network.architecture not in BACKBONES:
                raise ValueError(f"it names an unknown network, {network.architecture}")
            for path in filter(None, (network.graph, network.own_weights)):
                path.stat()


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{DESCRIPTION}"))
