"""The dedup stage: tonight's accepted photos against each other and every earlier night's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.night.context import Night
from bitesurv.photos.duplicates import Pair, find_copies
from bitesurv.photos.fingerprint import ORIENTATIONS, ZOOMS, Hashes
from bitesurv.photos.tasks import compare_working_copies
from bitesurv.store.tables import VERDICTS
from bitesurv.workers.pool import batched

STAGE = "Comparing possible copies"
_PAIRS_A_TASK = 64


def kept_photos(night: Night, accepted: pa.Table, judged: pa.ChunkedArray) -> dict[str, str]:
    """Each copy's kept photo. `accepted` has `sha256` and `fingerprint`, in order of rank.

    Any earlier verdict on a photo that is being `judged` is ignored.
    """
    if not len(accepted):
        return {}
    earlier = night.store.read(VERDICTS, ["sha256", "kept_sha256", "hashes"])
    judged_anew = pc.field("sha256").isin(judged.unique())
    earlier = earlier.filter(pc.field("hashes").is_valid() & ~judged_anew)
    shas = pa.concat_arrays([*earlier["sha256"].chunks, *accepted["sha256"].chunks])

    def named(pair: Pair) -> tuple[str, str, int | None]:
        return shas[pair.photo].as_py(), shas[pair.earlier].as_py(), pair.orientation

    def check(pairs: list[Pair]) -> Iterator[tuple[Pair, bool]]:
        night.progress.begin(STAGE, len(pairs))
        by_name = {named(pair): pair for pair in pairs}
        work = partial(compare_working_copies, night.store.files)
        for batch, results in night.pool.map(work, batched(by_name, _PAIRS_A_TASK)):
            night.progress.advance(STAGE, len(batch))
            yield from zip(map(by_name.__getitem__, batch), results, strict=True)

    copies = find_copies(
        _as_hashes(earlier["hashes"], len(ZOOMS)),
        _earlier_copies(earlier),
        _as_hashes(accepted["fingerprint"], ORIENTATIONS * len(ZOOMS)),
        check,
    )
    return {shas[copy].as_py(): shas[kept].as_py() for copy, kept in copies.items()}


def upright_hashes(fingerprint: bytes) -> bytes:
    return fingerprint[: 8 * len(ZOOMS)]


def _as_hashes(column: pa.ChunkedArray, width: int) -> Hashes:
    return np.frombuffer(b"".join(column.to_pylist()), "<u8").reshape(-1, width)


def _earlier_copies(earlier: pa.Table) -> dict[int, int]:
    kept = pc.index_in(earlier["kept_sha256"], earlier["sha256"].combine_chunks())
    copies = pc.indices_nonzero(kept.is_valid()) if len(kept) else pa.array([])
    return dict(zip(copies.to_pylist(), kept.drop_null().to_pylist(), strict=True))
