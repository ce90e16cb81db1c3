"""Decides what a photo shows, and which part of it the classifier gets.

The detector proposes close-ups and the gate confirms them. Failing that, it judges the whole photo.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitesurv.models.classifier import Classifier, Scores
from bitesurv.models.detector import Detection, Detector, close_up
from bitesurv.models.network import Crop, Device
from bitesurv.models.prediction import Box
from bitesurv.photos.framing import Pixels, picture_window, without_bars
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Subject

_INSECT, _IRRELEVANT, _SKIN = range(3)

_CLOSE_UPS = 2  # tried for each photo, at most
_TRIED_FROM = 0.35  # the detector's score
# A close-up was picked for looking like an insect, so it needs more than even odds. The detector's
# log odds count three times, since its scores keep near the middle. Both were set on composites.
_LEAST_LOG_ODDS, _DETECTORS_WEIGHT = 1.5, 3
_COUNTED_FROM = 0.55  # the score from which a further detection counts as an insect


@dataclass(frozen=True)
class GateResult:
    crop: Crop
    """The close-up if one was taken, or else the whole photo without its bars."""
    scores: Scores
    subject: Subject | None
    box: Box | None = None
    insects: int | None = None


@dataclass(frozen=True)
class Gate:
    model: Classifier
    detector: Detector | None
    settings: ModelSettings
    device: Device

    def __call__(self, photos: Sequence[Pixels]) -> list[GateResult]:
        results = self._close_ups(self.detector, photos) if self.detector else {}
        rest = [number for number in range(len(photos)) if number not in results]
        wholes = self._gated([without_bars(photos[number]) for number in rest])
        results.update(zip(rest, wholes, strict=True))
        return [results[number] for number in range(len(photos))]

    def _close_ups(self, detector: Detector, photos: Sequence[Pixels]) -> dict[int, GateResult]:
        """For each photo that has one, the clearest detection that the gate confirms."""
        windows = [picture_window(pixels) for pixels in photos]
        pictures = [pixels[window] for pixels, window in zip(photos, windows, strict=True)]
        found = [
            [detection for detection in each if detection.score >= _TRIED_FROM]
            for each in detector.detect(pictures, self.device)
        ]
        results: dict[int, GateResult] = {}
        for rank in range(_CLOSE_UPS):
            tried = [n for n, each in enumerate(found) if len(each) > rank and n not in results]
            gated = self._gated([close_up(pictures[n], found[n][rank].box) for n in tried])
            for number, result in zip(tried, gated, strict=True):
                detection, *others = found[number][rank:]
                if result.subject and _is_confirmed(detection, result.scores):
                    box = _in_photo(detection.box, windows[number], photos[number])
                    count = 1 + sum(other.score >= _COUNTED_FROM for other in others)
                    results[number] = GateResult(result.crop, result.scores, "insect", box, count)
        return results

    def _gated(self, pictures: Sequence[Pixels]) -> list[GateResult]:
        crops = [Crop(pixels) for pixels in pictures]
        results = []
        for crop, scores in zip(crops, self.model.predict(crops, self.device), strict=True):
            subject = self._subject(scores)
            results.append(
                GateResult(crop, scores, subject, None, 1 if subject == "insect" else None)
            )
        return results

    def _subject(self, scores: Scores) -> Subject | None:
        if scores.classes[_IRRELEVANT] >= self.settings.irrelevant_from:
            return None
        return "insect" if scores.classes[_INSECT] >= scores.classes[_SKIN] else "skin"


def _is_confirmed(detection: Detection, scores: Scores) -> bool:
    shares = np.clip([detection.score, scores.classes[_INSECT]], 1e-6, 1 - 1e-6)
    return bool(np.log(shares / (1 - shares)) @ (_DETECTORS_WEIGHT, 1) >= _LEAST_LOG_ODDS)


def _in_photo(box: Box, window: tuple[slice, slice], photo: Pixels) -> Box:
    """From shares of the picture inside the bars to shares of the whole photo."""
    rows, columns = window
    start, end = (columns.start, rows.start), (columns.stop, rows.stop)
    corners = start + np.reshape(box, (2, 2)) * np.subtract(end, start)
    return Box(*(corners / photo.shape[1::-1]).ravel().tolist())
