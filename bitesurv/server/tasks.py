"""A worker's part: the night's steps for one photo, and its heat map."""

import time
from dataclasses import dataclass

import numpy as np

from bitesurv.explain.grad_cam import grad_cam
from bitesurv.explain.overlay import overlay_png
from bitesurv.explain.question import Question
from bitesurv.models.judge import Judge, load_judge
from bitesurv.models.network import Device
from bitesurv.models.sight import Sight, feature_maps
from bitesurv.photos.decode import Photo, decode_photo, working_pixels
from bitesurv.photos.framing import without_bars
from bitesurv.photos.quality import check_quality, measure_quality
from bitesurv.photos.watchdog import dying_after
from bitesurv.records.labels import Subject
from bitesurv.records.opinion import Opinion
from bitesurv.records.photo import Reason, UnusableError
from bitesurv.settings import Settings


@dataclass(frozen=True, slots=True)
class Examination:
    outcome: Opinion | UnusableError
    seconds: float


@dataclass(frozen=True)
class Examiner:
    settings: Settings
    models_version: str
    threads: int

    @property
    def judge(self) -> Judge:
        return load_judge(self.settings.models, Device(self.threads), self.models_version)

    def warm_up(self) -> None:
        """Loads every network, so that no citizen waits for one."""
        blank = Sight(np.zeros((64, 64, 3), np.uint8))
        for model in self.judge.lineup.by_task.values():
            for network in model.networks:
                feature_maps(model, [blank], self.judge.device, network.architecture)

    def examine(self, content: bytes) -> Examination:
        began = time.perf_counter()
        outcome: Opinion | UnusableError
        try:
            outcome = self._opinion(self._decoded(content))
        except UnusableError as error:
            outcome = UnusableError(error.reason, error.detail)  # without the place in its EXIF
        return Examination(outcome, time.perf_counter() - began)

    def heat_map(self, subject: Subject, label: str, working_copy: bytes) -> bytes:
        """A PNG to lay over the working copy."""
        judge, pixels = self.judge, working_pixels(working_copy)
        [gated] = judge.gate([pixels])
        question = Question.about(
            judge.lineup.classifiers[subject],
            gated.sight,
            judge.device,
            label,
            full_ensemble=self.settings.models.full_ensemble,
        )
        return overlay_png(grad_cam(question), gated.sight.pixels, pixels)

    def _decoded(self, content: bytes) -> Photo:
        photos, server = self.settings.photos, self.settings.server
        limit = min(photos.max_full_decode_pixels, server.max_full_decode_pixels)
        with dying_after(server.decode_timeout_s):
            return decode_photo(
                content, photos.model_copy(update={"max_full_decode_pixels": limit})
            )

    def _opinion(self, photo: Photo) -> Opinion:
        quality = measure_quality(without_bars(photo.pixels))
        check_quality(photo.width, photo.height, quality, self.settings.photos)
        [opinion] = self.judge.opinions([photo.pixels])
        if opinion.subject is None:
            raise UnusableError(Reason.IRRELEVANT, "it shows neither an insect nor skin")
        return opinion
