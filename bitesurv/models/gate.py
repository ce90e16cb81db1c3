"""Decides what a photo shows, and which part of it the classifier gets.

The detector proposes close-ups and the gate confirms them. Failing that, it judges the whole photo.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bitesurv.models.classifier import Classifier, Scores
from bitesurv.models.detector import Detection, Detector, close_up
from bitesurv.models.network import Crop, Device
from bitesurv.models.prediction import Box
from bitesurv.photos.framing import Pixels, picture_window
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Subject

_INSECT, _IRRELEVANT, _SKIN = range(3)

_CLOSE_UPS = 2  # tried for each photo, at most
_SURE_INSECT = 0.9  # the evidence that a close-up needs, since it was picked for looking like one
_COUNTED_FROM = 0.5  # the score from which a further detection counts as an insect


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
        windows = [picture_window(pixels) for pixels in photos]
        pictures = [pixels[window] for pixels, window in zip(photos, windows, strict=True)]
        results = self._close_ups(pictures) if self.detector else {}
        for number, result in results.items():
            box = _in_photo(result.box, windows[number], photos[number])
            results[number] = replace(result, box=box)
        rest = [number for number in range(len(photos)) if number not in results]
        results.update(zip(rest, self._gated([pictures[number] for number in rest]), strict=True))
        return [results[number] for number in range(len(photos))]

    def _close_ups(self, pictures: Sequence[Pixels]) -> dict[int, GateResult]:
        """For each picture that has one, the clearest detection that the gate confirms."""
        assert self.detector
        found, results = self.detector.detect(pictures, self.device), dict[int, GateResult]()
        for rank in range(_CLOSE_UPS):
            tried = [n for n, each in enumerate(found) if len(each) > rank and n not in results]
            gated = self._gated([close_up(pictures[n], found[n][rank].box) for n in tried])
            for number, result in zip(tried, gated, strict=True):
                detection, *others = found[number][rank:]
                if result.subject == "insect" and _is_confirmed(detection, result.scores):
                    count = 1 + sum(other.score >= _COUNTED_FROM for other in others)
                    results[number] = replace(result, box=detection.box, insects=count)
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
    return bool(scores.classes[_INSECT] >= _SURE_INSECT)


def _in_photo(box: Box | None, window: tuple[slice, slice], photo: Pixels) -> Box | None:
    """From shares of the picture inside the bars to shares of the whole photo."""
    rows, columns = window
    start, end = (columns.start, rows.start), (columns.stop, rows.stop)
    corners = start + np.reshape(box, (2, 2)) * np.subtract(end, start)
    return Box(*(corners / photo.shape[1::-1]).ravel().tolist())
