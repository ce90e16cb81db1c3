"""Which rows a request to forget means."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import InputError
from bitesurv.forget.markers import REUSES_IDS
from bitesurv.forget.matching import among
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.table import each_row


@dataclass(frozen=True)
class Request:
    """Given together, these narrow one another."""

    reporter: str | None = None
    report: str | None = None
    """A `report_id`, or the `submission_id` of one of its photos."""
    platform: str | None = None


def requested_rows(submissions: pa.Table, request: Request, pseudonyms: Pseudonyms) -> pa.Table:
    """Whole reports, with their superseded rows and other versions."""
    named = submissions
    if request.platform:
        named = named.filter(pc.field("platform") == request.platform)
    if request.reporter:
        platforms = named["platform"].unique().to_pylist()
        aliases = [pseudonyms.reporter(platform, request.reporter) for platform in platforms]
        named = named.filter(pc.field("reporter").isin([*aliases, request.reporter]))
    if request.report:
        by_report = named.filter(pc.field("report_id") == request.report)
        by_photo = named.filter(pc.field("submission_id") == request.report)
        named = pa.concat_tables([by_report, by_photo])
    _check_unambiguous(named)
    return _whole_reports(submissions, named) if len(named) else named


def _check_unambiguous(named: pa.Table) -> None:
    """What is forgotten can't be had back, so one id must not take a stranger's rows with it."""
    platforms = sorted(named["platform"].unique().to_pylist())
    if len(platforms) > 1:
        raise InputError(
            f"That id is used on several platforms: {', '.join(platforms)}. "
            "Name one with --platform. Nothing was removed."
        )
    reporters = len(named["reporter"].drop_null().unique())
    if reporters > 1 and platforms[0] in REUSES_IDS:
        raise InputError(
            f"{reporters} reporters have a report with that id. "
            "Say whose with --reporter. Nothing was removed."
        )


def _whole_reports(submissions: pa.Table, named: pa.Table) -> pa.Table:
    def shared(column: str) -> pc.Expression:
        return among(column, named[column])

    platform = named["platform"][0].as_py()
    related = submissions.filter(
        (pc.field("platform") == platform)
        & (shared("submission_id") | shared("report_id") | shared("version_of"))
    )
    if platform not in REUSES_IDS:
        return related
    # A sheet may name the reporter in only the first of a report's rows.
    sent = {(row["report_id"], row["night"]) for row in each_row(named)}
    reporters = set(named["reporter"].to_pylist()) - {None}
    belongs = [
        row["reporter"] in reporters
        or (row["reporter"] is None and (row["report_id"], row["night"]) in sent)
        for row in each_row(related)
    ]
    return related.filter(pa.array(belongs))
