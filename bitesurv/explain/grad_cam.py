"""Grad-CAM from the exported graphs, without TensorFlow.

A head sees only the mean of each feature map, so the gradient is the same in every cell. A cell's
value is then the head's derivative along that cell's features, which a small step measures.
"""

import cv2
import numpy as np

from bitesurv.explain.question import Question
from bitesurv.models.arrays import Floats
from bitesurv.models.network import pooled

_STEP = 1e-6


def grad_cam(question: Question) -> Floats:
    """At the photo's size, summed over the stage's networks."""
    size = question.sight.pixels.shape[1::-1]
    enlarged = [
        cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC) for cells in cell_values(question)
    ]
    return np.asarray(np.sum(enlarged, axis=0).clip(0))


def cell_values(question: Question) -> list[Floats]:
    """For each network, how much more each cell speaks for the label than the mean cell does.

    What all cells share, such as a transformer's class token, would flood or blank the map.
    """
    maps = [each.astype(np.float64) for each in question.feature_maps(question.sight)]
    means = [pooled(each)[None] for each in maps]
    values: list[Floats] = []
    for number, feature_map in enumerate(maps):
        cells = feature_map.reshape(-1, feature_map.shape[-1])
        stepped = [mean.repeat(len(cells), axis=0) for mean in means]
        stepped[number] += _STEP * (cells - means[number])
        change = question.evidence(stepped) - question.evidence(means)
        values.append(change.reshape(feature_map.shape[:2]) / _STEP)
    return values
