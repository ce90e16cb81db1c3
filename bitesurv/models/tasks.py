"""These are the tasks in which a night's workers run the models.

On a CPU, one task takes a batch from its files to its answers. The other task classifies pictures
that are in the store already: on a GPU, after a killed night, and for `--reclassify`.
"""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa

from bitesurv.errors import UnusableError
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.models.gate import Frame
from bitesurv.models.networks.network import Device, gpu_fault
from bitesurv.models.predictor import Predictor, load_predictor
from bitesurv.photos.close_ups import CloseUp
from bitesurv.photos.decode import UndecodableError
from bitesurv.photos.quality import quality_rejection
from bitesurv.photos.tasks import FileDigest, inspect_photo, load_working_copy, undecodable_columns
from bitesurv.settings.night import ModelSettings, PhotoSettings
from bitesurv.store.record.schemas import INSPECTIONS, PENDING_PREDICTIONS, box_cell
from bitesurv.store.working_copies import read_close_ups, write_pictures

Row = dict[str, object]


@dataclass(frozen=True, slots=True)
class InspectedBatch:
    """What a worker found in a batch of photo files."""

    contents: list[FileDigest]
    """This has one item for each file, in order."""
    inspections: pa.Table
    answers: pa.Table
    """These are rows of `pending_predictions`."""
    unanswered: Sequence[Row]
    """These are the inspections of the new photos that were left for another task to classify."""

    @classmethod
    def of(
        cls,
        contents: list[FileDigest],
        inspections: Sequence[Row] = (),
        answers: Sequence[Row] = (),
        unanswered: Sequence[Row] = (),
    ) -> Self:
        """Puts the rows into tables, which spares the night's one driver that work."""
        tables = INSPECTIONS.rows(inspections), PENDING_PREDICTIONS.rows(answers)
        return cls(contents, *tables, unanswered)


@dataclass(frozen=True)
class InspectionTask:
    """Takes a batch of photo files from reading to answers. It is cheap to send to a worker."""

    files: Files
    photos: PhotoSettings
    timeout_s: float
    models: ModelSettings
    version: str
    classifies: bool
    """If this is false, the task stops when the pictures are stored."""

    def __call__(self, sources: Sequence[PhotoSource]) -> InspectedBatch:
        """Stores each photo's pictures, and classifies those that are new and good enough.

        A photo is new if the store had no working copy of it, which is quick to ask in any store.
        """
        predictor = load_predictor(self.models, Device(), self.version)
        if not sources:
            # The pool sends an empty batch before it blames a photo for a crash of the models.
            predictor.predict([np.zeros((64, 64, 3), np.uint8)])
        contents, inspections = [], []
        stored: list[tuple[Row, Frame, Future[bool]]] = []
        # Writing waits on a disk or a server, so it overlaps the next decode.
        with ThreadPoolExecutor(4) as writers:
            for source in sources:
                try:
                    content = source.read(self.photos.max_bytes)
                except UnusableError as error:
                    contents.append(FileDigest(None, error.reason, error.detail))
                    continue
                sha256 = hashlib.sha256(content).hexdigest()
                contents.append(FileDigest(sha256))
                try:
                    row, working_copy, frame = self._inspect(content, predictor)
                except UndecodableError as error:
                    row = undecodable_columns(error)
                else:
                    close_ups = [close_up.jpeg for close_up in frame.close_ups]
                    is_new = writers.submit(
                        write_pictures, self.files, sha256, working_copy, close_ups
                    )
                    stored.append((row, frame, is_new))
                row["sha256"] = sha256
                inspections.append(row)
        due = [
            (row, frame)
            for row, frame, is_new in stored
            if is_new.result() and not quality_rejection(row, self.photos)
        ]
        if not self.classifies:
            return InspectedBatch.of(contents, inspections, unanswered=[row for row, _ in due])
        frames = {str(row["sha256"]): frame for row, frame in due}
        return InspectedBatch.of(contents, inspections, _answers(predictor, self.version, frames))

    def _inspect(self, content: bytes, predictor: Predictor) -> tuple[Row, bytes, Frame]:
        """Returns a photo's inspection, working copy and frame, and lets go of its original."""
        photo, row = inspect_photo(content, self.photos, self.timeout_s)
        frame, detector = predictor.gate.frame(photo, self.timeout_s), predictor.models.detector
        row |= {"close_ups": len(frame.close_ups), "detector": detector and detector.version}
        return row, photo.working_copy, frame


def classify_working_copies(
    files: Files,
    settings: ModelSettings,
    version: str,
    shas: Sequence[str],
    *,
    gpu: bool,
) -> tuple[list[Row], str | None]:
    """Classifies photos from their stored pictures, and returns rows of `pending_predictions`.

    It also returns why a GPU that was asked for could not be used, if so. A photo whose working
    copy is lost gets no row.
    """
    fault = gpu_fault() if gpu else None
    predictor = load_predictor(settings, Device(gpu=gpu and not fault), version)
    frames = {
        sha256: Frame(pixels, list(map(CloseUp.from_jpeg, read_close_ups(files, sha256))))
        for sha256 in shas
        if (pixels := load_working_copy(files, sha256)) is not None
    }
    return _answers(predictor, version, frames), fault


def _answers(predictor: Predictor, version: str, frames: Mapping[str, Frame]) -> list[Row]:
    """Classifies frames, which are given by checksum, and returns rows of `pending_predictions`."""
    results = predictor.predict([*frames.values()]) if frames else []
    rows = []
    for sha256, result in zip(frames, results, strict=True):
        predictions = [
            {"model": prediction.model, "class": name, "probability": probability}
            for prediction in result.predictions
            for name, probability in prediction.probabilities.items()
        ]
        # `asdict` would copy every probability, only for those to be replaced.
        row = {each.name: getattr(result, each.name) for each in fields(result)}
        row |= {"predictions": predictions, "box": box_cell(result.box)}
        rows.append(row | {"sha256": sha256, "models_version": version})
    return rows
