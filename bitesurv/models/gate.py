"""Decides whether a photo shows an insect, skin or neither, and which part the classifier gets.

The detector proposes close-ups, and the gate model confirms them. If it confirms none, it judges
the whole photo.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bitesurv.models.classifier import Classifier, Scores
from bitesurv.models.detector import Detection, Detector, close_up
from bitesurv.models.network import Crop, Device
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.framing import Pixels, picture_window, without_bars
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Subject

_INSECT, _IRRELEVANT, _SKIN = range(3)

_TRIES = 2  # If the gate confirms none of this many detections, the rest are not looked at.
_TRIED_FROM = 0.35  # A detection with a lower score is ignored.
# A close-up was picked for looking like an insect, so it needs more than even odds. The detector's
# log odds count three times, since its scores keep near the middle. Both numbers were tuned on
# scenes into which insects were pasted.
_LEAST_LOG_ODDS, _DETECTORS_WEIGHT = 1.5, 3


@dataclass(frozen=True)
class GateResult:
    """What the gate made of one photo. Its `subject` is None if the photo is irrelevant."""

    crop: Crop
    """The close-up if one was taken, or else the whole photo without its bars."""
    scores: Scores
    subject: Subject | None
    box: InsectBox | None = None
    insects: int | None = None


@dataclass(frozen=True)
class Gate:
    """The first step of classifying: it finds each photo's subject, and the crop to classify."""

    model: Classifier
    detector: Detector | None
    settings: ModelSettings
    device: Device

    def __call__(self, photos: Sequence[Pixels]) -> list[GateResult]:
        results = self._close_ups(self.detector, photos) if self.detector else {}
        rest = [number for number in range(len(photos)) if number not in results]
        wholes = self._judge([without_bars(photos[number]) for number in rest])
        results.update(zip(rest, wholes, strict=True))
        return [results[number] for number in range(len(photos))]

    def _close_ups(self, detector: Detector, photos: Sequence[Pixels]) -> dict[int, GateResult]:
        """Returns the clearest close-up that the gate confirms, for each photo that has one."""
        windows = [picture_window(pixels) for pixels in photos]
        pictures = [pixels[window] for pixels, window in zip(photos, windows, strict=True)]
        found = [
            [detection for detection in each if detection.score >= _TRIED_FROM]
            for each in detector.detect(pictures, self.device)
        ]
        confirmed: dict[int, list[tuple[Detection, GateResult]]] = defaultdict(list)
        for rank in range(max(map(len, found), default=0)):
            left = (number for number, each in enumerate(found) if len(each) > rank)
            tried = [number for number in left if rank < _TRIES or number in confirmed]
            gated = self._judge([close_up(pictures[n], found[n][rank].box) for n in tried])
            for number, result in zip(tried, gated, strict=True):
                if result.subject and _is_confirmed(found[number][rank], result.scores):
                    confirmed[number].append((found[number][rank], result))
        results = {}
        for number, [(clearest, result), *others] in confirmed.items():
            box = _in_photo(clearest.box, windows[number], photos[number])
            results[number] = replace(result, subject="insect", box=box, insects=1 + len(others))
        return results

    def _judge(self, pictures: Sequence[Pixels]) -> list[GateResult]:
        """Runs the gate model on each picture, and returns what it shows."""
        crops = [Crop(pixels) for pixels in pictures]
        results = []
        for crop, scores in zip(crops, self.model.predict(crops, self.device), strict=True):
            subject = self._subject(scores)
            results.append(
                GateResult(crop, scores, subject, None, 1 if subject == "insect" else None)
            )
        return results

    def _subject(self, scores: Scores) -> Subject | None:
        """Returns the subject that the gate's scores show, or None for an irrelevant photo."""
        if scores.classes[_IRRELEVANT] >= self.settings.irrelevant_from:
            return None
        return "insect" if scores.classes[_INSECT] >= scores.classes[_SKIN] else "skin"


def _is_confirmed(detection: Detection, scores: Scores) -> bool:
    """Says whether the detector and the gate together are sure enough that this is an insect."""
    shares = np.clip([detection.score, scores.classes[_INSECT]], 1e-6, 1 - 1e-6)
    return bool(np.log(shares / (1 - shares)) @ (_DETECTORS_WEIGHT, 1) >= _LEAST_LOG_ODDS)


def _in_photo(box: InsectBox, window: tuple[slice, slice], photo: Pixels) -> InsectBox:
    """Converts a box from shares of the picture inside the bars to shares of the whole photo."""
    rows, columns = window
    start, end = (columns.start, rows.start), (columns.stop, rows.stop)
    corners = start + np.reshape(box, (2, 2)) * np.subtract(end, start)
    return InsectBox(*(corners / photo.shape[1::-1]).ravel().tolist())
