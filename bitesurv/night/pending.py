"""Which submissions' photos need a verdict tonight."""

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.records.photo import Reason
from bitesurv.store.record import Store
from bitesurv.store.tables import SUBMISSIONS, VERDICTS
from bitesurv.store.working_copies import working_copy_path

_RANK = ["sha256", "night", "file"]


def without_verdict(store: Store, tonight: pa.Table) -> pa.Table:
    """Those never judged, and those once too large that a raised limit has let be decoded."""
    photos = tonight.select(_RANK).filter(pc.field("sha256").is_valid())
    among = ("sha256", photos["sha256"].to_pylist())
    verdicts = store.read(VERDICTS, ["sha256", "reason"], among=among)
    too_large = verdicts.filter(pc.field("reason") == Reason.TOO_LARGE.value)
    decoded = pa.array(_with_working_copy(store, too_large), pa.string())
    sha256 = pc.field("sha256")
    return photos.filter(~sha256.isin(verdicts["sha256"].unique()) | sha256.isin(decoded))


def everything(store: Store, tonight: pa.Table) -> pa.Table:
    """All that can be judged again. A rejected photo whose working copy expired stays rejected."""
    rejected = store.read(VERDICTS, ["sha256", "status"]).filter(pc.field("status") == "rejected")
    gone = set(rejected["sha256"].to_pylist()) - set(_with_working_copy(store, rejected))
    photos = pa.concat_tables([store.read(SUBMISSIONS, _RANK), tonight.select(_RANK)])
    sha256 = pc.field("sha256")
    return photos.filter(sha256.is_valid() & ~sha256.isin(pa.array(gone, pa.string())))


def _with_working_copy(store: Store, rows: pa.Table) -> list[str]:
    return [sha for sha in rows["sha256"].to_pylist() if store.files.exists(working_copy_path(sha))]
