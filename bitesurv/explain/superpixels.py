"""LIME and KernelSHAP. Both hide patches of a photo, and fit each patch's worth to the answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shap
from skimage.segmentation import slic
from sklearn.linear_model import Ridge

from bitesurv.explain.question import Question
from bitesurv.models.arrays import Floats, Integers

_SAMPLES_A_PATCH = 8  # with fewer, the fit is mostly noise
_MAX_PATCHES = 100
_LIME_KERNEL_WIDTH = 0.25  # on the cosine distance, as LIME's authors have it


@dataclass(frozen=True)
class Superpixels:
    question: Question
    patches: Integers
    """Each pixel's patch, numbered from 0."""
    samples: int
    """The passes through the networks that one map may take."""

    @classmethod
    def of(cls, question: Question, samples: int) -> Self:
        count = min(samples // _SAMPLES_A_PATCH, _MAX_PATCHES)
        patches = slic(question.sight.pixels, count, compactness=20, sigma=1, start_label=0)
        return cls(question, patches, samples)

    @property
    def count(self) -> int:
        return int(self.patches.max()) + 1

    def evidence(self, shown: Floats) -> Floats:
        """For each row of 0s and 1s, which says which patches are left in the photo."""
        pixels, plain = self.question.sight.pixels, self.question.plain_colour
        photos = (np.where(row[self.patches, None], pixels, plain) for row in shown.astype(bool))
        return self.question.evidence_in(photos)

    def lime(self) -> Floats:
        shown = np.random.default_rng(0).integers(2, size=(self.samples, self.count)).astype(float)
        shown[0] = 1
        distance = 1 - np.sqrt(shown.mean(axis=1))
        nearness = np.exp(-((distance / _LIME_KERNEL_WIDTH) ** 2) / 2)
        surrogate = Ridge().fit(shown, self.evidence(shown), nearness)
        return np.asarray(surrogate.coef_[self.patches])

    def kernel_shap(self) -> Floats:
        """The patches' values add up to the photo's evidence, less that of a plain one."""
        np.random.seed(0)  # shap draws from NumPy's global generator
        explainer = shap.KernelExplainer(self.evidence, np.zeros((1, self.count)))
        values = explainer.shap_values(
            np.ones(self.count), nsamples=self.samples, l1_reg=False, silent=True
        )
        return np.asarray(values[self.patches])
