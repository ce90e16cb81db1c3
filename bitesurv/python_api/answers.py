"""Does the work of `bitesurv.classify` in the child process: it finds the photos, and examines each
on a worker."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bitesurv.errors import InputError, Reason, UnusableError
from bitesurv.executor.pool import Pool, batched
from bitesurv.filesystems.documents import is_s3
from bitesurv.filesystems.roots import PhotoSource, check_size, printable, split_location
from bitesurv.models.model_set import ModelSet
from bitesurv.models.prediction import Prediction
from bitesurv.python_api.child import Notify
from bitesurv.server.tasks import Examiner
from bitesurv.settings import Settings, load_settings
from bitesurv.store.record.schemas import box_cell

Row = dict[str, object]

_DECODER_CRASHED = UnusableError(Reason.DECODER_FAILED, "the photo crashed or hung its decoder")


@dataclass(frozen=True)
class PhotoToClassify:
    """A photo with its position in the result. `source` is an error if it can't be read at all."""

    position: int
    file: str | None
    source: PhotoSource | bytes | UnusableError


def classify_in_child(
    photos: Sequence[str | bytes], config: Path | None, notify: Notify
) -> list[Row]:
    """Returns one row of results for each photo, in order. A folder or a zip gives a row for each
    photo in it."""
    settings = _with_the_nights_limits(load_settings(config))
    version = ModelSet.load(settings.models).version
    # The pool is never told to expect photos, so it does not start Ray.
    with Pool(None) as pool:
        found = (each for photo in photos for each in _photos_in(photo, settings, notify))
        numbered = [PhotoToClassify(position, *each) for position, each in enumerate(found)]
        results = pool.map_isolating(
            partial(_examine_batch, Examiner(settings, version, threads=1)),
            batched(numbered, min(settings.night.batch_size, 1 + len(numbered) // 8)),
            lambda _: [_result_row(_DECODER_CRASHED)],
        )
        rows = {
            photo.position: row | {"file": photo.file, "models_version": version}
            for batch, answers in results
            for photo, row in zip(batch, answers, strict=True)
        }
    return [rows[position] for position in sorted(rows)]


def _with_the_nights_limits(settings: Settings) -> Settings:
    """Returns the settings with the server's limits on decoding replaced by the night's. `Examiner`
    applies the server's limits, which are tighter because strangers call the server."""
    limits = {
        "max_full_decode_pixels": settings.photos.max_full_decode_pixels,
        "decode_timeout_s": settings.night.decode_timeout_s,
    }
    return settings.model_copy(update={"server": settings.server.model_copy(update=limits)})


def _photos_in(
    given: str | bytes, settings: Settings, notify: Notify
) -> Iterator[tuple[str | None, PhotoSource | bytes | UnusableError]]:
    """Yields the name and source of each photo that one argument of `classify` stands for. Where a
    photo can't be read, an error takes the place of its source."""
    # This is imported here because the workers load this module, and they don't need it.
    from bitesurv.intake import inputs

    if isinstance(given, bytes):
        yield None, given
    elif "://" in given and not is_s3(given):
        yield printable(given), UnusableError(Reason.FORBIDDEN_URL, "only a night downloads photos")
    elif not given or "\0" in given:
        yield printable(given), UnusableError(Reason.MISSING, "no file can have this name")
    elif inputs.is_folder(given) or (given.lower().endswith(".zip") and _may_exist(given)):
        try:
            intake = inputs.read_inputs([given], None, settings.intake, photos_only=True)
        except InputError as error:
            yield printable(given), UnusableError(Reason.CORRUPT, printable(str(error)))
            return
        for note in intake.notes:
            notify(note)
        for row in intake.submissions:
            if row.file:
                fault = UnusableError(row.rejection or Reason.FORBIDDEN_URL, row.detail or "")
                yield f"{printable(given).rstrip('/')}/{row.file}", row.source or fault
    else:
        folder, name = split_location(given if is_s3(given) else os.path.realpath(given))
        yield printable(given), inputs.folder_root(folder).photo(name)


def _may_exist(location: str) -> bool:
    """Says whether a path exists. An S3 address is not checked, and is taken to exist."""
    return is_s3(location) or os.path.exists(location)


def _examine_batch(examiner: Examiner, photos: Sequence[PhotoToClassify]) -> list[Row]:
    """Reads and classifies a batch of photos on a worker, and returns a row for each."""
    rows, max_bytes = [], examiner.settings.photos.max_bytes
    for source in (photo.source for photo in photos):
        try:
            if isinstance(source, UnusableError):
                raise source
            content = source if isinstance(source, bytes) else source.read(max_bytes)
            check_size(len(content), max_bytes)
            rows.append(_result_row(examiner.examine(content).outcome))
        except UnusableError as error:
            rows.append(_result_row(error))
    return rows


def _result_row(outcome: Prediction | UnusableError) -> Row:
    """Turns a prediction, or the reason for a rejection, into a row of `classify`'s result."""
    if isinstance(outcome, UnusableError):
        reason = outcome.reason.value
        return {"status": "rejected", "reason": reason, "detail": outcome.detail, "box": None}
    named = ("subject", "label", "species", "confidence", "insects", "rule", "model")
    return {name: getattr(outcome, name) for name in named} | {
        "status": "classified" if outcome.certain else "uncertain",
        "box": box_cell(outcome.box),
    }
