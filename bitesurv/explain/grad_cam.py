"""Draws Grad-CAM heat maps, and defines the `ExplanationTarget` that every kind of map explains.

The server uses this module, so it does without TensorFlow.
"""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from PIL import Image

from bitesurv.errors import InputError
from bitesurv.models.arrays import Floats
from bitesurv.models.classifier import Classifier
from bitesurv.models.description import Stage
from bitesurv.models.ensemble import NUMPY_OPS, Ensemble, class_logits
from bitesurv.models.networks.network import Crop, Device, pooled
from bitesurv.photos.framing import Edges, Pixels


@dataclass(frozen=True)
class ExplanationTarget:
    """What a map explains: one label, in one crop, by one stage of an ensemble."""

    model: Ensemble
    stage: Stage
    crop: Crop
    label: str
    probability: float
    device: Device

    @classmethod
    def about(
        cls,
        model: Classifier,
        crop: Crop,
        device: Device,
        label: str | None = None,
        *,
        full_ensemble: bool = False,
    ) -> Self:
        """Classifies a crop, and returns the target that explains the answer.

        The stage is the one that answers for this crop. The label defaults to its best guess.
        """
        if not isinstance(model, Ensemble):
            raise InputError(
                f"The model {model.description.name} is a plain ONNX classifier. Heat maps and "
                "explanations need gradients, which only a model from `bitesurv train` has."
            )
        classes = model.description.classes
        if label is not None and label not in classes:
            known = ", ".join(classes)
            raise InputError(f"The model {model.description.name} knows {known}; not {label}.")
        [scores] = model.predict([crop], device, full_ensemble=full_ensemble)
        number = classes.index(label) if label else int(scores.classes.argmax())
        probability = float(scores.classes[number])
        stage = model.description.stage_named(scores.stage)
        return cls(model, stage, crop, classes[number], probability, device)

    @property
    def class_number(self) -> int:
        return self.model.description.classes.index(self.label)

    @cached_property
    def plain_colour(self) -> Pixels:
        """The colour that fills a hidden part. Black would be a feature of its own."""
        return np.asarray(np.median(self.crop.pixels, axis=(0, 1)), np.uint8)

    def feature_maps(self, crop: Crop) -> list[Floats]:
        """Returns the crop's feature map from each network of the stage."""
        return [self.model.feature_maps(n, [crop], self.device)[0] for n in self.stage.networks]

    def score(self, features: list[Floats]) -> Floats:
        """Returns the label's calibrated logit less the mean logit, for each row of features.

        A probability would not do, since it saturates.
        """
        logits = class_logits(self.model, self.stage, features, NUMPY_OPS)
        return np.asarray(logits[:, self.class_number] - logits.mean(axis=1))

    def score_photos(self, photos: Iterable[Pixels]) -> Floats:
        """Runs the stage on each photo, and returns the label's `score` for each."""
        features = [list(map(pooled, self.feature_maps(Crop(pixels)))) for pixels in photos]
        return self.score([np.stack(rows) for rows in zip(*features, strict=True)])


_STEP = 1e-6


def grad_cam(target: ExplanationTarget) -> Floats:
    """Returns the Grad-CAM heat map at the crop's size, summed over the stage's networks.

    A head sees only the mean of each feature map, so the gradient is the same in every cell. A
    cell's value is then the head's derivative along its features, which a small step measures.
    """
    size = target.crop.pixels.shape[1::-1]
    enlarged = [
        cv2.resize(cells, size, interpolation=cv2.INTER_CUBIC) for cells in cell_values(target)
    ]
    return np.asarray(np.sum(enlarged, axis=0).clip(0))


def cell_values(target: ExplanationTarget) -> list[Floats]:
    """Returns how much more each cell of each feature map speaks for the label than the mean cell.

    The mean is subtracted because what all cells share, such as a transformer's class token, would
    flood or blank the map.
    """
    maps = [each.astype(np.float64) for each in target.feature_maps(target.crop)]
    means = [pooled(each)[None] for each in maps]
    values: list[Floats] = []
    for number, feature_map in enumerate(maps):
        cells = feature_map.reshape(-1, feature_map.shape[-1])
        stepped = [mean.repeat(len(cells), axis=0) for mean in means]
        stepped[number] += _STEP * (cells - means[number])
        change = target.score(stepped) - target.score(means)
        values.append(change.reshape(feature_map.shape[:2]) / _STEP)
    return values


_UNSEEN = (0, 0, 0, 200)


def overlay_png(heat: Floats, edges: Edges, size: tuple[int, ...]) -> bytes:
    """Returns a translucent PNG of the heat map, to lay over a photo of this width and height.

    `heat` covers the part within `edges`. The rest, which the model did not see, is darkened.
    """
    left, top, right, bottom = np.multiply(edges, size * 2).round().astype(int).tolist()
    fitted = cv2.resize(heat, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    levels = (255 * fitted / max(fitted.max(), 1e-9)).astype(np.uint8)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
    overlay = np.full((*size[::-1], 4), _UNSEEN, np.uint8)
    opacity = np.full_like(levels, 130)
    overlay[top:bottom, left:right] = np.dstack([colours, opacity])
    buffer = io.BytesIO()
    Image.fromarray(overlay).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
