"""Turns an input's rows into versions of reports, and decides which of them must be stored.

A version is what one input says about one report. A correction adds a version, and a row that only
repeats a stored one adds nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.comparison import Report, Version
from bitesurv.store.identity.matching import ReportMatcher
from bitesurv.store.record.commits import Snapshot, Store, newest_rows
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import REPEATS, SUBMISSIONS

GIVEN_SCHEMA = pa.schema(
    [
        *SUBMISSIONS.schema,
        ("origin", pa.int64()),  # counts the inputs. A later one corrects an earlier
        ("stated_on", pa.date32()),  # the date, unless it is from EXIF
        ("inherited_id", pa.string()),  # from `inherited_ids`
    ]
)
"""The schema of an input's rows, whose `report` and `version` are not filled in yet."""

NO_ROWS = SUBMISSIONS.rows([])
NO_IDS = NO_ROWS.select(["submission_id"])
_COMPARED_FOR_RENAMING = [
    *("report", "version", "platform", "report_id", "reporter", "file", "observed_on"),
    *("latitude", "longitude", "expert_label", "expert_species", "reported"),
    *("sheet", "sheet_title", "read_order", "line"),
]


@dataclass(frozen=True)
class Versions:
    """An input's rows after they were matched with the stored reports."""

    given: pa.Table
    """All of the input's rows, each with its `report` and its `submission_id`."""
    new: pa.Table
    """The rows of the versions that must be stored."""
    repeated: list[int]
    """The numbers of the stored versions that the input gave again."""
    overwritten: int
    """How many rows are replaced with other facts by a row further down in the same table."""
    edited_back: int
    """How many versions are not used because their file was edited back to a content that was read
    before. The correction that the file brought in between still holds."""


def first_version(night: int) -> int:
    """Returns the first number that a night gives to a version.

    Each night has its own range of numbers, so those of an undone night stay unused.
    """
    return night << 32


def night_of(number: int) -> int:
    """Returns the night that gave out a version's number, or a table's `read_order`."""
    return number >> 32


def related_rows(store: Store, rows: pa.Table) -> pa.Table:
    """Returns every version of the stored reports that share a name or alias with these rows."""
    wanted = pa.chunked_array([*rows["name"].chunks, *rows["alias"].chunks], pa.string())
    found = [store.read(SUBMISSIONS, ["report"], among=(by, wanted)) for by in ("name", "alias")]
    return whole_reports(store, pa.concat_tables(found)["report"])


def renamed_reports(store: Store, versions: Versions) -> pa.Table | None:
    """Returns each new `report` of a user's table that is a `stored_report` under another id or
    reporter, or None if there is no such report."""
    new = versions.new.filter(
        (pc.field("report") == pc.field("version")) & (pc.field("platform") == "table")
    )
    stored = store.read(
        SUBMISSIONS, _COMPARED_FOR_RENAMING, among=("observed_on", new["observed_on"])
    ).filter(is_among("latitude", new["latitude"]) | pc.field("latitude").is_null())
    if not len(stored):
        return None
    given = versions.given.select(_COMPARED_FOR_RENAMING)
    pairs = query_relation("renamed_reports", given=given, stored=stored, new_reports=new)
    return pairs if len(pairs) else None


def whole_reports(store: Store | Snapshot, reports: Collection[int] | pa.ChunkedArray) -> pa.Table:
    """Returns every row of every version of these reports."""
    return store.read(SUBMISSIONS, SUBMISSIONS.schema.names, among=("report", reports))


def as_versions(
    given: pa.Table,
    stored: pa.Table = NO_ROWS,
    first_number: int = 1,
    *,
    allow_moves: bool = True,
    reserved: pa.Table = NO_IDS,
    renamed: pa.Table | None = None,
) -> Versions:
    """Groups an input's rows into versions, and assigns each to a stored report or a new one.

    `given` has the schema `GIVEN_SCHEMA`, and `stored` are its `related_rows`. A row gets one of
    the `reserved` submission ids only by inheriting it. Without `allow_moves`, a version that
    `compare` finds to have moved in date or place is never taken for a correction. `renamed`
    is what `renamed_reports` found after an earlier call with the same rows.
    """
    given = given.append_column("position", pa.arange(0, len(given)))
    numbers = query_relation("given_versions", given=given)
    overwritten = 0
    if len(numbers) < len(given):
        overwritten = len(query_relation("overwritten_rows", given=given, kept=numbers))
    given = given.take(numbers["position"])
    given = with_columns(given, version=pc.add(numbers["version"], first_number))

    compared = query_relation("versions", stored=stored, given=given)
    decided, edited_back = _assign_reports(compared, allow_moves)
    decided = decided.take(pc.index_in(given["version"], decided["number"].combine_chunks()))
    report = pc.coalesce(decided["report"], given["version"])  # an unmatched version is new
    rival = decided["rival"]
    if renamed:
        stored_report = renamed["stored_report"].take(pc.index_in(report, renamed["report"]))
        report = pc.coalesce(stored_report, report)
        rival = pc.if_else(stored_report.is_null(), rival, None)
    given = with_columns(given, report=report, rival=rival)
    given = with_submission_ids(given, stored, reserved)
    repeated = decided.filter(pc.field("repeats") < first_number)["repeats"].unique().sort()
    new = given.filter(decided["repeats"].is_null())
    return Versions(given, new, repeated.to_pylist(), overwritten, edited_back)


def with_submission_ids(rows: pa.Table, stored: pa.Table, reserved: pa.Table = NO_IDS) -> pa.Table:
    """Returns the rows with their final `submission_id`.

    A report's photo keeps its id in every version, and gets another id if a different report has
    that one already.
    """
    if "inherited_id" not in rows.column_names:
        rows = with_columns(rows, inherited_id=pa.scalar(None, pa.string()))
    numbered = with_columns(rows, position=pa.arange(0, len(rows)))
    ids = query_relation("submission_ids", given=numbered, stored=stored, reserved=reserved)
    return with_columns(rows.select(SUBMISSIONS.schema.names), submission_id=ids["submission_id"])


def repeats_of(night: int, versions: list[int]) -> pa.Table:
    """Returns the rows of `REPEATS` which say that a night gave these sorted versions again."""
    ranges = np.split(np.array(versions), np.flatnonzero(np.diff(versions) != 1) + 1)
    return REPEATS.rows(
        {"night": night, "first_version": numbers[0], "last_version": numbers[-1]}
        for numbers in ranges
        if len(numbers)
    )


def count_reports(stored: pa.Table, versions: Versions) -> dict[str, int]:
    """Returns how many of the input's reports are new, corrected, unchanged and ambiguous.

    A report that changes again within the night counts as corrected each further time.
    """
    firsts = versions.new.group_by("report").aggregate([("version", "min")])["version_min"]
    touched = stored.filter(is_among("report", versions.new["report"]))
    revised = versions.new.filter(
        is_among("report", touched["report"]) & is_among("version", firsts)
    )
    after = newest_rows([touched, revised], SUBMISSIONS.key)
    [counts] = query_relation(
        "report_changes",
        given=versions.given,
        stored=stored,
        before=_current(touched),
        after=_current(after),
    ).to_pylist()
    again = versions.new.filter(~is_among("version", firsts))
    if len(again):
        rows = pa.concat_tables([touched, versions.new]).filter(is_among("report", again["report"]))
        counts["corrected"] += len(
            query_relation("further_corrections", submissions=rows, again=again)
        )
    counts["corrected"] += versions.overwritten
    return dict(counts)


def _current(rows: pa.Table) -> pa.Table:
    """Returns the submissions that still count. Planning that query is slow even for no rows."""
    return query_relation("current_submissions", record_submissions=rows) if len(rows) else rows


def _assign_reports(versions: pa.Table, allow_moves: bool) -> tuple[pa.Table, int]:
    """Returns each given version's `report` and `rival`, and the version that it `repeats`, if any.

    It also returns the count for `Versions.edited_back`.
    """
    plain = query_relation("plain_repeats", versions=versions)
    unchanged: dict[int, Counter[str | None]] = defaultdict(Counter)
    for row in each_row(plain.group_by(["origin", "owner"]).aggregate([([], "count_all")])):
        unchanged[row["origin"]][row["owner"]] = row["count_all"]
    rest = versions.filter(
        ~is_among("number", plain["number"]) & ~is_among("report", plain["report"])
    )
    matcher, given = _match_inputs(rest, unchanged, allow_moves)
    if reused_ids := matcher.reused_ids:
        matcher, given = _match_inputs(rest, unchanged, allow_moves, reused_ids)
    repeats, edited_back = {}, 0
    for report in matcher.by_number.values():
        for version, original, in_force in _versions_not_to_store(report):
            repeats[version.number] = original.number
            is_overruled = original is not in_force and version.revision == in_force.revision
            edited_back += is_overruled and version.sheet == in_force.sheet
    decided = {
        "number": _integers(version.number for version in given),
        "report": _integers(version.report for version in given),
        "rival": _integers(version.rival for version in given),
        "repeats": _integers(repeats.get(version.number) for version in given),
    }
    plain = plain.select(["number", "report", "repeats"])
    return pa.concat_tables([pa.table(decided), plain], promote_options="default"), edited_back


def _match_inputs(
    versions: pa.Table,
    unchanged: Mapping[int, Counter[str | None]],
    allow_moves: bool,
    reused_ids: Collection[str] = (),
) -> tuple[ReportMatcher, list[Version]]:
    """Matches one input at a time, and returns the matcher and tonight's matched versions."""
    is_stored = pc.field("origin").is_null()
    stored = (Version(**row) for row in each_row(versions.filter(is_stored)))
    matcher = ReportMatcher(stored, allow_moves=allow_moves)
    given = [Version(**row) for row in each_row(versions.filter(~is_stored))]
    for origin, of_one_input in groupby(given, lambda version: version.origin or 0):
        matcher.match(list(of_one_input), unchanged[origin], reused_ids)
    return matcher, given


def _versions_not_to_store(report: Report) -> Iterator[tuple[Version, Version, Version]]:
    """Yields each of tonight's versions of a report that is a repeat or outdated.

    With each come the version that it repeats, and the version that is in force.
    """
    kept = [version for version in report.versions if version.origin is None]
    by_digest = {version.digest: version for version in kept}
    last_said = {sheet: version for version in kept for sheet in version.sheets}
    in_force = max(kept, key=lambda version: version.precedence, default=None)
    for version in report.versions[len(kept) :]:
        same = by_digest.get(version.digest)
        before = [last_said[sheet] for sheet in version.sheets if sheet in last_said]
        would_hold = in_force is None or version.precedence > in_force.precedence
        if in_force and would_hold and _is_outdated(version, in_force, same, before):
            yield version, same or next(iter(before), version), in_force
        elif in_force and same and (same is in_force or not would_hold):
            yield version, same, in_force
        else:  # a new sheet that goes back to what was once said is a correction too
            by_digest[version.digest] = version
            last_said |= dict.fromkeys(version.sheets, version)
            in_force = version if would_hold else in_force


def _is_outdated(
    version: Version, in_force: Version, same: Version | None, before: Sequence[Version]
) -> bool:
    """Says whether a row is an old one, which must not take back the correction that is in force.

    `same` is an earlier version that equals it. `before` has the last version from the same
    address, and the last from a sheet with the same title.
    """
    if version.revision != in_force.revision:  # the platform says which is newer
        return False
    if version.read_order < in_force.read_order:
        return True
    if in_force.sheet is None:  # an earlier format, which noted only the night of a version
        return same is not None and night_of(version.read_order) == night_of(in_force.read_order)
    # A sheet that grows is a new file each night, but its old rows say nothing new.
    is_old_row = any(earlier.statement == version.statement for earlier in before)
    return (
        is_old_row and version.sheet != in_force.sheet and version.statement != in_force.statement
    )


def _integers(values: Iterable[int | None]) -> pa.Array:
    return pa.array(list(values), pa.int64())
