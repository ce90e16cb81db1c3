"""The dedup stage finds copies. It compares tonight's accepted photos with each other, and with
those of every earlier night."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.night.classify import Classified
from bitesurv.night.context import Night
from bitesurv.night.inspect import Inspection
from bitesurv.photos.duplicates import CandidatePair, find_copies
from bitesurv.photos.framing import Pixels
from bitesurv.photos.hashes import ORIENTATIONS, ZOOMS, Hashes
from bitesurv.photos.pixel_check import Match
from bitesurv.photos.tasks import compare_working_copies, thumbnails_of
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.record.rows import is_among, with_columns
from bitesurv.store.record.schemas import VERDICTS

STAGE = "Comparing possible copies"
_MOST_PER_TASK = 512
_COPIES = pa.schema({"sha256": pa.string(), "kept_sha256": pa.string()})


def dedup(night: Night, inspection: Inspection, classified: Classified) -> pa.Table:
    """Finds the copies, and returns a row of `VERDICTS` for each photo that needed a verdict.

    A verdict joins the models' answer, any defect, and the photo of which this one is a copy.
    """
    if not len(photos := inspection.pending):
        return VERDICTS.rows([])
    sent = inspection.sent.filter(is_among("sha256", photos["sha256"]))
    ranked = query_relation("photo_ranks", submissions=sent, sizes=photos)["sha256"]
    photos = photos.take(pc.index_in(ranked, photos["sha256"].combine_chunks()))
    answers, defects = classified.answers, classified.defects
    accepted = photos.filter(
        is_among("sha256", answers["sha256"]) & ~is_among("sha256", defects["sha256"])
    )
    night.pool.expect(len(accepted))
    kept = _kept_photos(night, accepted, photos["sha256"])
    verdicts = query_relation(
        "verdicts",
        photos=photos.append_column("position", pa.arange(0, len(photos))),
        answers=answers,
        defects=defects,
        copies=pa.table({"sha256": list(kept), "kept_sha256": list(kept.values())}, _COPIES),
    )
    verdicts = with_columns(verdicts, models_version=night.models.version)
    return verdicts.select(VERDICTS.schema.names).cast(VERDICTS.schema)


def _kept_photos(night: Night, accepted: pa.Table, judged: pa.ChunkedArray) -> dict[str, str]:
    """Maps the checksum of each accepted photo that is a copy to that of the photo that is kept.

    `accepted` has `sha256` and `fingerprint`, in order of rank. Any earlier verdict on a photo that
    is being `judged` is ignored.
    """
    if not len(accepted):
        return {}
    earlier = night.store.read(VERDICTS, ["sha256", "kept_sha256", "hashes"])
    judged_anew = pc.field("sha256").isin(judged.unique())
    earlier = earlier.filter(pc.field("hashes").is_valid() & ~judged_anew)
    shas = pa.concat_arrays([*earlier["sha256"].chunks, *accepted["sha256"].chunks])

    def as_checksums(pair: CandidatePair) -> tuple[str, str, int | None]:
        return shas[pair.photo].as_py(), shas[pair.earlier].as_py(), pair.orientation

    def compare_pixels(pairs: list[CandidatePair]) -> Iterator[tuple[CandidatePair, Match]]:
        """Has the workers compare each pair's working copies, and yields how they match."""
        night.progress.begin(STAGE, len(pairs))
        by_name = {as_checksums(pair): pair for pair in pairs}
        work = partial(compare_working_copies, night.store.files)
        batches = night.batches(by_name, len(by_name), _MOST_PER_TASK)
        for batch, results in night.pool.map(work, batches):
            night.progress.advance(STAGE, len(batch))
            yield from zip(map(by_name.__getitem__, batch), results, strict=True)

    def thumbnails(photos: list[int]) -> Iterator[tuple[int, Pixels | None]]:
        """Has the workers make thumbnails of the photos at these positions, and yields them."""
        by_name = {shas[photo].as_py(): photo for photo in photos}
        work = partial(thumbnails_of, night.store.files)
        batches = night.batches(by_name, len(by_name), _MOST_PER_TASK)
        for batch, results in night.pool.map(work, batches):
            yield from zip(map(by_name.__getitem__, batch), results, strict=True)

    copies = find_copies(
        _as_hashes(earlier["hashes"], len(ZOOMS)),
        _earlier_copies(earlier),
        _as_hashes(accepted["fingerprint"], ORIENTATIONS * len(ZOOMS)),
        compare_pixels,
        thumbnails,
    )
    return {shas[copy].as_py(): shas[kept].as_py() for copy, kept in copies.items()}


def _as_hashes(column: pa.ChunkedArray, width: int) -> Hashes:
    """Unpacks a binary column into an array that has a row of `width` 64-bit hashes a photo."""
    if not len(column):
        return np.empty((0, width), np.uint64)
    packed = column.cast(pa.binary(8 * width)).combine_chunks()
    hashes = np.frombuffer(
        packed.buffers()[1], "<u8", len(packed) * width, packed.offset * 8 * width
    )
    return hashes.reshape(-1, width)


def _earlier_copies(earlier: pa.Table) -> dict[int, int]:
    """Maps the position of each copy in `earlier` to the position of the photo that was kept.

    Only the few photos that have copies are indexed.
    """
    rows = earlier.select(["sha256", "kept_sha256"]).append_column("at", pa.arange(0, len(earlier)))
    copies = rows.filter(pc.field("kept_sha256").is_valid())
    kept = rows.filter(pc.field("sha256").isin(copies["kept_sha256"].unique()))
    pairs = copies.join(
        kept.select(["sha256", "at"]),
        "kept_sha256",
        "sha256",
        join_type="inner",
        right_suffix="_kept",
    )
    return dict(zip(pairs["at"].to_pylist(), pairs["at_kept"].to_pylist(), strict=True))
