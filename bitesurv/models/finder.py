"""Finding a small insect in a whole frame, from the feature map that the gate already has."""

import numpy as np

from bitesurv.models.arrays import Floats
from bitesurv.models.folder import Model
from bitesurv.models.heads import dense
from bitesurv.records.photo import Pixels

_MAX_SIZE = 0.55  # of the frame's side; the classifiers were trained on insects larger than this
_MIN_SIDE = 48


def close_up(gate: Model, feature_map: Floats, pixels: Pixels) -> Pixels | None:
    """The square around a small insect, if the frame seems to hold one."""
    if "finder.presence.kernel" not in gate.arrays:
        return None
    presence = dense(gate, "finder.presence", feature_map)[..., 0]
    row, column = np.unravel_index(presence.argmax(), presence.shape)
    if presence[row, column] < 0:
        return None
    # Each cell near the best votes for the centre and the size.
    rows, columns = np.indices(presence.shape)
    near = (abs(rows - row) <= 1) & (abs(columns - column) <= 1)
    votes = dense(gate, "finder.box", feature_map[near])
    votes[:, :2] += np.stack([rows[near], columns[near]], axis=1) + 0.5
    weights = np.exp(presence[near].clip(max=2))
    y, x, log_size = np.average(votes, axis=0, weights=weights)
    height, width = pixels.shape[:2]
    side = max(round(np.exp(log_size) * np.sqrt(height * width)), _MIN_SIDE)
    if np.exp(log_size) > _MAX_SIZE or side >= min(height, width):
        return None
    top = int(np.clip(y / len(presence) * height - side / 2, 0, height - side))
    left = int(np.clip(x / len(presence) * width - side / 2, 0, width - side))
    return pixels[top : top + side, left : left + side]
