"""The classify stage gives each new photo a label or a reason to reject it.

The quality gates come first. A photo that passes them goes through the subject gate and that
subject's classifier in one pass. On a CPU, the task that inspects a new photo has done that
already, so this stage runs the models only on what is left, from the store's pictures.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import UnusableError
from bitesurv.executor.pool import batched
from bitesurv.models.tasks import classify_working_copies
from bitesurv.night.context import Night
from bitesurv.night.inspect import Inspection
from bitesurv.photos.quality import IRRELEVANT, quality_rejection
from bitesurv.store.record.commits import newest_rows
from bitesurv.store.record.rows import is_among
from bitesurv.store.record.schemas import PENDING_PREDICTIONS

STAGE = "Classifying photos"
_GPU_BATCH = 256
_DEFECTS = pa.schema(dict.fromkeys(("sha256", "reason", "detail"), pa.string()))


@dataclass(frozen=True)
class Classified:
    """The result of the classify stage: the models' answers, and the photos that were rejected."""

    answers: pa.Table
    """These are rows of `PENDING_PREDICTIONS`, for the photos that passed the quality gates."""
    defects: pa.Table
    """This has the `reason` and `detail` of each photo that a gate rejected."""


def classify(night: Night, inspection: Inspection) -> Classified:
    """Runs the quality gates and the models on each photo that needs a verdict.

    It starts while later files are still being decoded, and reuses the answers that a killed night
    has saved.
    """
    version = ("models_version", [night.models.version])
    resumed = night.store.read(PENDING_PREDICTIONS, PENDING_PREDICTIONS.schema.names, among=version)
    done = set(resumed["sha256"].to_pylist())
    defects: dict[str, UnusableError] = {}

    def photos_to_predict() -> Iterator[str]:
        """Yields the checksums of the photos for the models, and notes the others' defects."""
        for photo in inspection:
            if found := quality_rejection(photo, night.settings.photos):
                defects[photo["sha256"]] = found
            elif photo["sha256"] not in done:
                yield photo["sha256"]

    with night.checkpoints:
        _predict_on_workers(night, photos_to_predict(), inspection.at_most)
    # Two workers may each have been given a file with the same bytes.
    answers = newest_rows([resumed, night.checkpoints.saved(PENDING_PREDICTIONS)], ["sha256"])
    answers = answers.filter(~is_among("sha256", pa.array(defects, pa.string())))
    irrelevant = answers.filter(pc.field("subject").is_null())["sha256"].to_pylist()
    defects |= dict.fromkeys(irrelevant, IRRELEVANT)
    rows = [
        {"sha256": sha, "reason": e.reason.value, "detail": e.detail} for sha, e in defects.items()
    ]
    return Classified(answers, pa.Table.from_pylist(rows, _DEFECTS))


def _predict_on_workers(night: Night, shas: Iterator[str], at_most: int) -> None:
    """Has the workers classify these photos, and adds the answers to the night's checkpoints.

    `at_most` is an upper bound on their number, which sizes the batches and the progress bar.
    """
    if (first := next(shas, None)) is None:
        return
    gpu = night.has_gpu
    files, settings = night.store.files, night.settings.models
    work = partial(classify_working_copies, files, settings, night.models.version, gpu=gpu)
    night.progress.begin(STAGE, at_most)
    shas = chain([first], shas)
    batches = batched(shas, _GPU_BATCH) if gpu else night.batches(shas, at_most)
    noted_faults: set[str | None] = {None}
    for batch, (predictions, fault) in night.pool.map(work, batches, gpu=gpu):
        if fault not in noted_faults:
            noted_faults.add(fault)
            night.progress.note(f"A worker classifies on its CPU, and not on its GPU: {fault}.")
        night.checkpoints.add({PENDING_PREDICTIONS: PENDING_PREDICTIONS.rows(predictions)})
        night.progress.advance(STAGE, len(batch))
    # The count is completed, since the remaining photos did not need the models.
    night.progress.reach(STAGE, at_most, at_most)
