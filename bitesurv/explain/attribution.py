"""Computes the saliency, LIME and KernelSHAP maps of which parts of a photo speak for a label.

They need the `train` extra, which is slow to import.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import cv2
import keras
import numpy as np
import shap
import tensorflow as tf
from skimage.segmentation import slic
from sklearn.linear_model import Ridge

from bitesurv.explain.grad_cam import ExplanationTarget
from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.network import squared
from bitesurv.photos.framing import Pixels
from bitesurv.training.networks.keras_models import keras_parts

_STEPS, _BATCH = 16, 4
_SMOOTHING = 0.012  # Saliency is blurred by this share of the photo's side, to remove speckle.


def saliency(target: ExplanationTarget) -> Floats:
    """Returns a map of how much each pixel matters to the label, by integrated gradients.

    The gradients are summed on the way from a photo of one plain colour to this one. The gradient
    at the photo alone is as large on a smooth background as on what the model saw.
    """
    pixels, plain = target.crop.pixels, target.plain_colour.astype(np.float32)
    shares = ((np.arange(_STEPS) + 0.5) / _STEPS).reshape(-1, _BATCH)
    total = np.zeros(pixels.shape[:2])
    for batch in shares:
        for seen, gradients in _gradients(target, batch):
            worth = (gradients.sum(axis=0) * (seen - plain)).sum(axis=-1) / _STEPS
            total += cv2.resize(worth, pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(abs(total), (0, 0), _SMOOTHING * max(pixels.shape)))


def plain_gradient(target: ExplanationTarget) -> Floats:
    """Returns the MosQNet-SA paper's saliency: the largest of each pixel's three gradients."""
    size = target.crop.pixels.shape[1::-1]
    sizes = [np.abs(each[0]).max(axis=-1) for _, each in _gradients(target, np.ones(1))]
    return np.asarray(np.sum([cv2.resize(each, size) for each in sizes], axis=0))


def _gradients(target: ExplanationTarget, shares: Floats) -> list[tuple[Pixels, Floats]]:
    """Returns each network's input, and the gradients of the label's score with respect to it.

    The gradients are taken at each of these shares of the way from a plain photo to the real one.
    """
    networks, head = stage_in_keras(target.model, target.stage)
    seen = [squared(target.crop.pixels, network.input_shape[1]) for network in networks]
    plain, share = target.plain_colour, shares.reshape(-1, 1, 1, 1)
    inputs = [tf.constant(share * each + (1 - share) * plain, tf.float32) for each in seen]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(inputs)
        logits = head([network(x) for network, x in zip(networks, inputs, strict=True)])
        score = logits[:, target.class_number] - tf.reduce_mean(logits, axis=1)
    return list(zip(seen, map(np.asarray, tape.gradient(score, inputs)), strict=True))


@lru_cache(maxsize=4)
def stage_in_keras(model: Ensemble, stage: Stage) -> tuple[list[keras.Model], keras.Model]:
    """Builds the stage's Keras networks and head once, for all the photos."""
    return keras_parts(model, stage)


_SAMPLES_A_PATCH = 8  # With fewer samples, the fit is mostly noise.
_MAX_PATCHES = 100
_LIME_KERNEL_WIDTH = 0.25  # The width applies to the cosine distance, as LIME's authors have it.


@dataclass(frozen=True)
class Superpixels:
    """A photo cut into patches, which LIME and KernelSHAP hide at random to see which matter."""

    target: ExplanationTarget
    patches: Integers
    """Each pixel's patch, numbered from 0."""
    samples: int
    """The passes through the networks that one map may take."""

    @classmethod
    def of(cls, target: ExplanationTarget, samples: int) -> Self:
        """Cuts the target's photo into as many patches as this number of samples can assess."""
        count = min(samples // _SAMPLES_A_PATCH, _MAX_PATCHES)
        patches = slic(target.crop.pixels, count, compactness=20, sigma=1, start_label=0)
        return cls(target, patches, samples)

    @property
    def count(self) -> int:
        return int(self.patches.max()) + 1

    def score(self, shown: Floats) -> Floats:
        """Returns the label's score for each row of `shown`, in which a 0 hides a patch."""
        pixels, plain = self.target.crop.pixels, self.target.plain_colour
        photos = (np.where(row[self.patches, None], pixels, plain) for row in shown.astype(bool))
        return self.target.score_photos(photos)

    def lime(self) -> Floats:
        """Returns LIME's map: each patch's weight in a linear fit of the label's score."""
        shown = np.random.default_rng(0).integers(2, size=(self.samples, self.count)).astype(float)
        shown[0] = 1
        distance = 1 - np.sqrt(shown.mean(axis=1))
        nearness = np.exp(-((distance / _LIME_KERNEL_WIDTH) ** 2) / 2)
        surrogate = Ridge().fit(shown, self.score(shown), nearness)
        return np.asarray(surrogate.coef_[self.patches])

    def kernel_shap(self) -> Floats:
        """Returns KernelSHAP's map: each patch's contribution to the label's score.

        The patches' values add up to the photo's score, less that of a photo of one plain colour.
        """
        np.random.seed(0)  # shap draws from NumPy's global generator.
        explainer = shap.KernelExplainer(self.score, np.zeros((1, self.count)))
        values = explainer.shap_values(
            np.ones(self.count), nsamples=self.samples, l1_reg=False, silent=True
        )
        return np.asarray(values[self.patches])
