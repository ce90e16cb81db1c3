"""From files to gated photos. Inference starts while later files are still being decoded."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

import pyarrow as pa

from bitesurv.night.checkpoints import Checkpoints
from bitesurv.night.context import Night
from bitesurv.night.inference import judge, opinions_so_far
from bitesurv.night.inspection import Survey, inspect
from bitesurv.photos.quality import Quality, check_quality
from bitesurv.records.photo import Reason, UnusableError
from bitesurv.settings.photos import PhotoSettings
from bitesurv.store.tables import VERDICTS


def inspect_and_screen(night: Night, files: Survey) -> None:
    """Completes the survey, and gets a first opinion of each photo that was never judged."""
    if not files.unread:
        return
    seen = set(opinions_so_far(night)["sha256"].to_pylist())
    with_verdict = night.store.read(VERDICTS, ["sha256"])["sha256"].sort().combine_chunks()

    def unjudged(inspections: Iterable[Mapping[str, Any]]) -> Iterator[str]:
        for row in inspections:
            sha256 = row["sha256"]
            if sha256 in seen or _holds(with_verdict, sha256):
                continue
            seen.add(sha256)
            if not defect(row, night.settings.photos):
                yield sha256

    night.pool.expect(len(files.unread))
    with Checkpoints(night.store, night.settings.night.commit_every_s) as checkpoints:
        photos = unjudged(inspect(night, files, checkpoints))
        judge(night, photos, len(files.unread), checkpoints, first_only=True)


def defect(inspection: Mapping[str, Any], settings: PhotoSettings) -> UnusableError | None:
    """Why a photo is not shown to the models."""
    if inspection.get("rejection"):
        return UnusableError(Reason(inspection["rejection"]), inspection["rejection_detail"])
    quality = Quality(*(inspection[field.name] for field in fields(Quality)))
    try:
        check_quality(inspection["width"], inspection["height"], quality, settings)
    except UnusableError as error:
        return error.with_traceback(None)
    return None


def _holds(ordered: pa.Array, value: str) -> bool:
    """A million strings take a tenth of the memory in Arrow that they would in a set."""
    place = bisect_left(ordered, value, key=lambda scalar: scalar.as_py())
    return place < len(ordered) and bool(ordered[place].as_py() == value)
