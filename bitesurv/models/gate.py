"""Decides whether a photo shows an insect, skin or neither, and which part the classifier gets.

The detector proposes close-ups, and the gate model confirms them. If it confirms none, it judges
the whole photo. A close-up comes from the original where the working copy has too few pixels.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bitesurv.filesystems.layout import MOST_CLOSE_UPS
from bitesurv.models.classifier import Classifier, Scores
from bitesurv.models.detector import Detection, Detector, close_up
from bitesurv.models.networks.network import Crop, Device
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.close_ups import SHARPER_FROM, CloseUp, close_up_of, cut_close_ups
from bitesurv.photos.decode import Photo, dying_after
from bitesurv.photos.framing import Edges, Pixels, edges_of, in_photo, within, without_bars
from bitesurv.settings.night import ModelSettings
from bitesurv.taxonomy import Subject

_INSECT, _IRRELEVANT, _SKIN = range(3)

_TRIES = 2  # If the gate confirms none of this many detections, the rest are not looked at.
_TRIED_FROM = 0.35  # A detection with a lower score is ignored.
# A close-up was picked for looking like an insect, so it needs more than even odds. The detector's
# log odds count three times, since its scores keep near the middle. Both numbers were tuned on
# scenes into which insects were pasted.
_LEAST_LOG_ODDS, _DETECTORS_WEIGHT = 1.5, 3


@dataclass
class Frame:
    """A photo as the models get it: its working copy, and any close-ups from its original."""

    pixels: Pixels
    close_ups: Sequence[CloseUp] = ()
    detections: list[Detection] | None = None
    """The detections that are worth trying, as shares of `picture`, once the detector has run."""

    def __post_init__(self) -> None:
        self.pixels = np.ascontiguousarray(self.pixels)  # `edges_of` needs this.

    @cached_property
    def picture(self) -> Pixels:
        """The working copy without its bars."""
        return without_bars(self.pixels)

    def box_of(self, detection: Detection) -> InsectBox:
        """Returns a detection's box as shares of the whole photo."""
        return InsectBox(*in_photo(detection.box, edges_of(self.picture, self.pixels)))

    def crop(self, detection: Detection) -> tuple[Pixels, Edges]:
        """Returns the sharpest crop of a detection, and the part of the photo that it shows."""
        box = self.box_of(detection)
        if sharp := close_up_of(box, self.close_ups):
            crop = close_up(sharp.pixels, InsectBox(*within(box, sharp.edges)))
            return crop, in_photo(edges_of(crop, sharp.pixels), sharp.edges)
        crop = close_up(self.picture, detection.box)
        return crop, edges_of(crop, self.pixels)

    def whole(self) -> tuple[Pixels, Edges]:
        """Returns the picture between the bars, and the part of the photo that it shows."""
        return self.picture, edges_of(self.picture, self.pixels)


@dataclass(frozen=True)
class GateResult:
    """What the gate made of one photo. Its `subject` is None if the photo is irrelevant."""

    crop: Crop
    """The close-up if one was taken, or else the whole photo without its bars."""
    edges: Edges
    """The part of the photo that the crop shows."""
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

    def __call__(self, photos: Sequence[Frame | Pixels]) -> list[GateResult]:
        """Returns each photo's subject and crop. Bare pixels are a frame without close-ups."""
        frames = [photo if isinstance(photo, Frame) else Frame(photo) for photo in photos]
        results = self._close_ups(frames)
        rest = [number for number in range(len(frames)) if number not in results]
        wholes = self._judge([frames[number].whole() for number in rest])
        results.update(zip(rest, wholes, strict=True))
        return [results[number] for number in range(len(frames))]

    def frame(self, photo: Photo, timeout_s: float | None = None) -> Frame:
        """Returns a decoded photo's frame, with the close-ups that its original can give.

        One that the gate will refuse is kept too, since the working copy might not be refused in
        its place. If cutting takes over `timeout_s`, the process ends.
        """
        frame = Frame(photo.pixels)
        if max(photo.width, photo.height) >= SHARPER_FROM:
            [found] = self._detections([frame])
            boxes = [frame.box_of(detection) for detection in found[:MOST_CLOSE_UPS]]
            with dying_after(timeout_s) if timeout_s and boxes else nullcontext():
                frame.close_ups = cut_close_ups(photo, boxes, frame.whole()[1])
        return frame

    def _detections(self, frames: Sequence[Frame]) -> list[list[Detection]]:
        """Returns each frame's detections, and runs the detector on those that it has not seen."""
        if self.detector and (unseen := [frame for frame in frames if frame.detections is None]):
            found = self.detector.detect([frame.picture for frame in unseen], self.device)
            for frame, each in zip(unseen, found, strict=True):
                frame.detections = [one for one in each if one.score >= _TRIED_FROM]
        return [frame.detections or [] for frame in frames]

    def _close_ups(self, frames: Sequence[Frame]) -> dict[int, GateResult]:
        """Returns the clearest close-up that the gate confirms, for each photo that has one."""
        found = self._detections(frames)
        confirmed: dict[int, list[tuple[Detection, GateResult]]] = defaultdict(list)
        for rank in range(max(map(len, found), default=0)):
            left = (number for number, each in enumerate(found) if len(each) > rank)
            tried = [number for number in left if rank < _TRIES or number in confirmed]
            gated = self._judge([frames[number].crop(found[number][rank]) for number in tried])
            for number, result in zip(tried, gated, strict=True):
                if result.subject and _is_confirmed(found[number][rank], result.scores):
                    confirmed[number].append((found[number][rank], result))
        results = {}
        for number, [(clearest, result), *others] in confirmed.items():
            box = frames[number].box_of(clearest)
            results[number] = replace(result, subject="insect", box=box, insects=1 + len(others))
        return results

    def _judge(self, parts: Sequence[tuple[Pixels, Edges]]) -> list[GateResult]:
        """Runs the gate model on each part of a photo, and returns what it shows."""
        crops = [Crop(pixels) for pixels, _ in parts]
        all_scores = self.model.predict(crops, self.device)
        results = []
        for crop, (_, edges), scores in zip(crops, parts, all_scores, strict=True):
            subject = self._subject(scores)
            insects = 1 if subject == "insect" else None
            results.append(GateResult(crop, edges, scores, subject, None, insects))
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
