"""Where a kept photo is forgotten, one of its copies takes its place."""

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.forget.matching import among
from bitesurv.store.snapshot import newest_rows
from bitesurv.store.table import each_row


def with_copies_promoted(verdicts: pa.Table, staying: pa.Table, inspections: pa.Table) -> pa.Table:
    """The copy inherits the verdict. It is the same picture, and so forgetting needs no model."""
    has_original = pc.field("kept_sha256").is_valid()
    orphans = verdicts.filter(has_original & ~among("kept_sha256", staying["sha256"]))
    if not len(orphans):
        return verdicts
    lost = verdicts.filter(among("sha256", orphans["kept_sha256"]))
    verdict_of = {row["sha256"]: row for row in each_row(lost)}
    copies = {row["sha256"]: row for row in each_row(orphans)}
    heirs: dict[str, str] = {}
    changed = []
    for sha256 in _by_rank(staying.filter(among("sha256", orphans["sha256"])), inspections):
        copy = copies[sha256]
        heir = heirs.setdefault(copy["kept_sha256"], sha256)
        if heir == sha256:
            own = {"sha256": sha256, "hashes": copy["hashes"]}
            changed.append(verdict_of[copy["kept_sha256"]] | own)
        else:
            changed.append(copy | {"kept_sha256": heir})
    return newest_rows([verdicts, pa.Table.from_pylist(changed, verdicts.schema)], ["sha256"])


def _by_rank(submissions: pa.Table, inspections: pa.Table) -> list[str]:
    """As the night ranks them: the earliest night's, then by most pixels, then by file."""
    sizes = inspections.filter(among("sha256", submissions["sha256"]))
    pixels = {row["sha256"]: row["width"] * row["height"] for row in each_row(sizes)}
    rows = sorted(
        each_row(submissions), key=lambda r: (r["night"], -pixels[r["sha256"]], r["file"])
    )
    return list(dict.fromkeys(row["sha256"] for row in rows))
