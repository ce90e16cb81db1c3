"""Holds the tasks that the server's workers run: classifying a photo, and drawing a heat map."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitesurv.errors import UnusableError
from bitesurv.explain.grad_cam import ExplanationTarget, grad_cam, overlay_png
from bitesurv.models.gate import Frame
from bitesurv.models.networks.network import Crop, Device, load_network
from bitesurv.models.prediction import Prediction
from bitesurv.models.predictor import Predictor, load_predictor
from bitesurv.photos.close_ups import CloseUp
from bitesurv.photos.decode import Photo, decode_photo, dying_after, working_pixels
from bitesurv.photos.quality import IRRELEVANT, measurements, quality_rejection
from bitesurv.settings import Settings
from bitesurv.taxonomy import Subject


@dataclass(frozen=True, slots=True)
class Examination:
    """The prediction for one photo, or why it is unusable, and how long that took to find."""

    outcome: Prediction | UnusableError
    seconds: float


@dataclass(frozen=True)
class Examiner:
    """Classifies single photos on a worker. It holds only settings, so it is cheap to send
    there."""

    settings: Settings
    models_version: str
    threads: int

    @property
    def predictor(self) -> Predictor:
        """The models, which each process loads on first use."""
        return load_predictor(self.settings.models, Device(self.threads), self.models_version)

    def warm_up(self) -> None:
        """Loads every network that a photo can reach, so that no citizen waits for one."""
        blank = np.zeros((64, 64, 3), np.uint8)
        models, device = self.predictor.models, self.predictor.device
        for model in models.by_task.values():
            model.predict([Crop(blank)], device)
        for files in models.networks:  # A blank picture may not reach a cascade's later stages.
            load_network(files, device).features([blank])

    def examine(self, content: bytes) -> Examination:
        """Decodes and classifies a photo. An unusable photo is an outcome, and raises no error."""
        began = time.perf_counter()
        outcome: Prediction | UnusableError
        try:
            outcome = self._check_and_classify(self._decode_within_limits(content))
        except UnusableError as error:
            # A new error is made, since the first may carry the place from the photo's EXIF.
            outcome = UnusableError(error.reason, error.detail)
        return Examination(outcome, time.perf_counter() - began)

    def heat_map(self, subject: Subject, label: str, pictures: Sequence[bytes]) -> bytes:
        """Returns a PNG to lay over the working copy, which shows what speaks for the label.

        `pictures` are the working copy, and then the photo's close-ups.
        """
        predictor, pixels = self.predictor, working_pixels(pictures[0])
        [gated] = predictor.gate([Frame(pixels, list(map(CloseUp.from_jpeg, pictures[1:])))])
        target = ExplanationTarget.about(
            predictor.models.classifiers[subject],
            gated.crop,
            predictor.device,
            label,
            full_ensemble=self.settings.models.full_ensemble,
        )
        return overlay_png(grad_cam(target), gated.edges, pixels.shape[1::-1])

    def _decode_within_limits(self, content: bytes) -> Photo:
        """Decodes a photo under the server's limit on pixels. If that hangs, the process ends."""
        photos, server = self.settings.photos, self.settings.server
        limit = min(photos.max_full_decode_pixels, server.max_full_decode_pixels)
        with dying_after(server.decode_timeout_s):
            return decode_photo(
                content, photos.model_copy(update={"max_full_decode_pixels": limit})
            )

    def _check_and_classify(self, photo: Photo) -> Prediction | UnusableError:
        """Returns the photo's prediction, or the reason why it is too poor or irrelevant."""
        if found := quality_rejection(measurements(photo), self.settings.photos):
            return found
        frame = self.predictor.gate.frame(photo, self.settings.server.decode_timeout_s)
        [prediction] = self.predictor.predict([frame])
        return prediction if prediction.subject else IRRELEVANT
