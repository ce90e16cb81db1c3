"""How far a photo lies from the training photos, whatever the heads make of it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bitesurv.models.arrays import Floats

_NEIGHBOURS = 5


@dataclass(frozen=True)
class Familiar:
    """The training photos, standardised, on their main axes."""

    mean: Floats
    scale: Floats
    axes: Floats
    references: Floats

    def novelty(self, features: Floats) -> Floats:
        """The distance to the nearest references, counting what lies off the axes too."""
        standard = (features.astype(np.float64) - self.mean) * self.scale
        along = standard @ self.axes
        off_axes = ((standard**2).sum(axis=1) - (along**2).sum(axis=1)).clip(0)
        distances = np.sort(cdist(along, self.references), axis=1)[:, :_NEIGHBOURS]
        return np.asarray(np.sqrt(distances.mean(axis=1) ** 2 + off_axes))
