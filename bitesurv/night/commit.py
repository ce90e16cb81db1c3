"""The commit stage adds tonight's rows to the record in one commit: all of them, or none."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.executor.pool import batched
from bitesurv.filesystems.roots import PhotoSource
from bitesurv.intake.submission import PlaceAndDate, Submission, final_place_and_date
from bitesurv.night.context import Night
from bitesurv.night.inputs.files import ReadOrder, note_folders
from bitesurv.night.inspect import Inspection
from bitesurv.night.new_models import model_warnings
from bitesurv.night.new_rules import commit_with_rules
from bitesurv.night.read import AdmittedInput
from bitesurv.photos.exif import Capture
from bitesurv.photos.tasks import FileDigest
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.identity.inherited_ids import inherited_ids, reserved_ids
from bitesurv.store.identity.names import report_names, sheet_title, submission_id
from bitesurv.store.identity.versions import (
    GIVEN_SCHEMA,
    as_versions,
    count_reports,
    first_version,
    related_rows,
    renamed_reports,
    repeats_of,
    whole_reports,
    with_submission_ids,
)
from bitesurv.store.privacy.people import NAME_COLUMNS
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store, newest_rows
from bitesurv.store.record.rows import each_row, is_among, with_columns
from bitesurv.store.record.schemas import (
    EXPIRING,
    FEED_CURSORS,
    FORGOTTEN,
    INSPECTIONS,
    PENDING_PREDICTIONS,
    READ_TABLES,
    REPEATS,
    RUNS,
    SUBMISSIONS,
    VERDICTS,
)
from bitesurv.store.record.table import table_before_night
from bitesurv.store.runs import Run
from bitesurv.store.working_copies import expiring_after

_Columns: TypeAlias = dict[str, Sequence[Any]]

_STORED = {field.name for field in fields(Submission)}.intersection(SUBMISSIONS.schema.names)
_AS_GIVEN = _STORED - {*PlaceAndDate._fields, *NAME_COLUMNS, "rejection", "detail"}
_NO_CAPTURE = Capture()

STATUSES = ("classified", "uncertain", "duplicate", "rejected")


@dataclass(frozen=True)
class ReceivedRows:
    """Tonight's submissions as rows of the record, compared with the rows that it has already."""

    rows: pa.Table
    """These are all of tonight's rows, including those that only repeat stored ones."""
    new: pa.Table
    """These are the rows to add to the record."""
    stored: pa.Table
    """These are the rows that the record already has under the same ids."""
    repeated: list[int]
    """These are the numbers of the stored versions that the input gave again."""
    reports: dict[str, int]
    """This counts the reports that are new, corrected, unchanged and ambiguous."""
    edited_back: int
    """This counts the corrections that hold although their file was changed back to an old copy."""


def receive(
    run: Run,
    submissions: Sequence[Submission],
    contents: Mapping[PhotoSource, FileDigest],
    pseudonyms: Pseudonyms,
    order: ReadOrder,
    decoded: pa.Table,
) -> ReceivedRows:
    """Turns the submissions into rows of the record, and works out which of them are new.

    Reporters' names become pseudonyms here. `decoded` has the inspections of the photos that were
    read tonight. Nothing is committed.
    """
    store = run.store
    captures = _captures(store, {content.sha256 for content in contents.values()}, decoded)
    pseudonym = cache(pseudonyms.reporter)
    in_order = sorted(order.by_origin, key=order.by_origin.__getitem__)
    origins = {origin: number for number, origin in enumerate(in_order)}
    sheets = {origin: pseudonyms.digest("sheet", origin)[:16] for origin in origins}
    titles = {origin: pseudonyms.digest("sheet", sheet_title(origin))[:16] for origin in origins}

    def pseudonymous(rows: Sequence[Submission], column: str) -> list[str | None]:
        """Returns the pseudonym of each row's name in `column`, if it has a name there."""
        named = zip(rows, map(attrgetter(column), rows), strict=True)
        return [name and pseudonym(row.platform, name) for row, name in named]

    def shared_columns(rows: Sequence[Submission]) -> _Columns:
        """Returns the columns that every row gets: its own fields, place, date, photo and id."""
        found = [contents[row.source] if row.source else row for row in rows]
        shas = [contents[row.source].sha256 if row.source else None for row in rows]
        places_and_dates = map(
            final_place_and_date, rows, (captures.get(sha256, _NO_CAPTURE) for sha256 in shas)
        )
        identity = _columns(rows, "platform", "report_id", "file").values()
        return {
            **_columns(rows, *_AS_GIVEN),
            **_columns(list(places_and_dates), *PlaceAndDate._fields),
            **_columns(found, "rejection", "detail"),
            "sha256": shas,
            "submission_id": list(map(submission_id, *identity, shas)),
        }

    def tonights_columns(rows: Sequence[Submission]) -> _Columns:
        """Returns the columns for submissions from tonight's input, with pseudonyms for names."""
        named = [
            report_names(row.platform, row.report_id, row.file, row.occurrence_id) for row in rows
        ]
        return shared_columns(rows) | {
            "name": [name for name, _ in named],
            "alias": [alias for _, alias in named],
            **{column: pseudonymous(rows, column) for column in NAME_COLUMNS},
            "sheet": [sheets[row.origin] for row in rows],
            "sheet_title": [titles[row.origin] for row in rows],
            "read_order": [order.by_origin[row.origin] for row in rows],
            "origin": [origins[row.origin] for row in rows],
            "line": [row.line for row in rows],
            "stated_on": [row.observed_on for row in rows],
        }

    def late_photo_columns(rows: Sequence[Submission]) -> _Columns:
        """Returns the columns for earlier nights' rows whose download only ended tonight."""
        stored: _Columns = SUBMISSIONS.rows(row.stored for row in rows if row.stored).to_pydict()
        return stored | shared_columns(rows)

    tonight = sorted(
        (row for row in submissions if not row.stored), key=lambda r: origins[r.origin]
    )
    given = _table_in_batches(tonight, tonights_columns, GIVEN_SCHEMA)
    given = with_columns(given, inherited_id=inherited_ids(store, given))
    given = with_columns(given, night=run.night, run_id=run.run_id, received_at=run.started_at)
    late = _table_in_batches(
        [row for row in submissions if row.stored], late_photo_columns, SUBMISSIONS.schema
    )
    stored = related_rows(
        store, pa.concat_tables([t.select(["name", "alias"]) for t in (given, late)])
    )
    first, reserved = first_version(run.night), reserved_ids(store, given)
    versions = as_versions(given, stored, first, reserved=reserved)
    if renamed := renamed_reports(store, versions):
        earlier = whole_reports(store, renamed["stored_report"])
        stored = newest_rows([stored, earlier], SUBMISSIONS.key)
        versions = as_versions(given, stored, first, reserved=reserved, renamed=renamed)
    # A late photo joins the version that named it, and does not count as a change to its report.
    if len(late):
        late = with_submission_ids(late, pa.concat_tables([stored, versions.new]))
    return ReceivedRows(
        rows=pa.concat_tables([versions.given, late]),
        new=pa.concat_tables([versions.new, late]),
        stored=stored,
        repeated=versions.repeated,
        reports=count_reports(stored, versions),
        edited_back=versions.edited_back,
    )


def _columns(rows: Sequence[object], *attributes: str) -> _Columns:
    """Returns these attributes of the rows, as one list for each attribute."""
    return {name: list(map(attrgetter(name), rows)) for name in attributes}


def _table_in_batches(
    rows: Sequence[Submission],
    columns_of: Callable[[Sequence[Submission]], _Columns],
    schema: pa.Schema,
) -> pa.Table:
    """Builds a table from the columns that `columns_of` gives, with nulls in the other columns.

    It works by column, since a dictionary for each row would cost more than all else here.
    """
    batches = (
        pa.table(dict.fromkeys(schema.names, [None] * len(batch)) | columns_of(batch), schema)
        for batch in batched(rows, 4096)
    )
    return pa.concat_tables([schema.empty_table(), *batches])


def _captures(store: Store, shas: set[str | None], decoded: pa.Table) -> dict[str | None, Capture]:
    """Returns what each photo's EXIF says of its place and time, by the photo's checksum.

    The photos that were not decoded tonight are looked up in the store.
    """
    columns = ["sha256", *(field.name for field in fields(Capture))]
    known = ("sha256", shas.difference(decoded["sha256"].to_pylist()))
    rows = pa.concat_tables(
        [store.read(INSPECTIONS, columns, among=known), decoded.select(columns)]
    )
    captures: dict[str | None, Capture] = {}
    for row in each_row(rows):
        sha256, taken_at = row.pop("sha256"), row.pop("taken_at")
        captures[sha256] = Capture(**row, taken_at=taken_at and datetime.fromisoformat(taken_at))
    return captures


@dataclass(frozen=True)
class NightCounts:
    """The counts of tonight's reports and submissions, by what became of them."""

    reports: dict[str, int]
    """This counts the reports that are new, corrected, unchanged and ambiguous."""
    groups: list[dict[str, Any]]
    """These are the rows of `sql/store/night_tally.sql`, one for each kind of outcome."""

    def count(self, **wanted: object) -> int:
        """Counts the submissions that have all these values, such as `status="rejected"`."""
        chosen = (group for group in self.groups if wanted.items() <= group.items())
        return sum(group["submissions"] for group in chosen)

    @property
    def total(self) -> int:
        """Returns the number of submissions in tonight's input."""
        return self.count()

    @property
    def new(self) -> int:
        """Returns how many of tonight's submissions are new to the store."""
        return self.count(is_new=True)

    @property
    def statuses(self) -> dict[str, int]:
        """Returns the number of submissions with each status."""
        return {status: self.count(status=status) for status in STATUSES}

    @property
    def reasons(self) -> dict[str, int]:
        """Returns the number of submissions for each reason of rejection, most frequent first."""
        reasons = sorted({group["reason"] for group in self.groups if group["reason"]})
        counts = {reason: self.count(reason=reason) for reason in reasons}
        return dict(sorted(counts.items(), key=lambda item: -item[1]))


def commit(
    night: Night,
    admitted: AdmittedInput,
    submissions: Sequence[Submission],
    inspection: Inspection,
    verdicts: pa.Table,
) -> NightCounts:
    """Commits tonight's submissions, verdicts and settings, and returns the night's counts.

    The commit is refused if another process has changed the submissions, verdicts, runs or
    forgotten markers since the read stage.
    """
    store, run, contents = night.store, night.run, inspection.contents
    note_folders(run, admitted.readings, submissions, contents)
    received = receive(
        run, submissions, contents, admitted.pseudonyms, admitted.order, inspection.decoded
    )
    if received.edited_back:
        night.progress.note(
            f"Rows that are not used: {received.edited_back:,}. Their file is the very same as "
            "before it was corrected, and a file that was read before takes back no correction. "
            "If you mean to go back, add an empty line to it, or undo the run that corrected it."
        )
    for warning in model_warnings(night, verdicts):
        night.progress.note(warning)
    reports_lacking_photo = received.rows.filter(pc.field("sha256").is_null())["report"]
    photos = (
        received.rows,
        received.stored.filter(is_among("report", reports_lacking_photo)),
        verdicts,
    )
    shas = pa.concat_tables(rows.select(["sha256"]) for rows in photos)["sha256"]
    earlier = store.read(VERDICTS, VERDICTS.schema.names, among=("sha256", shas))
    current_verdicts = newest_rows([earlier, verdicts], VERDICTS.key)
    tally = _count_outcomes(store, received, current_verdicts)

    judged_again = earlier.filter(is_among("sha256", verdicts["sha256"]))
    fresh = is_among("sha256", verdicts["sha256"]) | is_among(
        "sha256", inspection.decoded["sha256"]
    )
    row = run.row(
        night=run.night,
        submissions=tally.total,
        new_submissions=tally.new,
        **tally.statuses,
        **{f"{kind}_reports": count for kind, count in tally.reports.items()},
        new_photos=tally.count(is_new=True, names_a_photo=True),
        new_rejected=tally.count(is_new=True, names_a_photo=True, status="rejected"),
        new_uncertain=tally.count(is_new=True, status="uncertain"),
        models_version=night.models.version,
        models=json.dumps(night.models.summary()),
    )
    commit_with_rules(
        night,
        admitted.reference,
        {
            **(
                {table_before_night(VERDICTS, run.night): judged_again} if len(judged_again) else {}
            ),
            READ_TABLES: admitted.order.new_tables,
            SUBMISSIONS: received.new,
            FEED_CURSORS: admitted.cursors,
            REPEATS: repeats_of(run.night, received.repeated),
            VERDICTS: verdicts,
            EXPIRING: expiring_after(store.read(EXPIRING), current_verdicts.filter(fresh)),
            PENDING_PREDICTIONS: PENDING_PREDICTIONS.rows([]),
            RUNS: row,
        },
        replacing=[PENDING_PREDICTIONS, EXPIRING],
        unchanged=dict.fromkeys([SUBMISSIONS, VERDICTS, RUNS, FORGOTTEN], admitted.read_at),
    )
    return tally


def _count_outcomes(store: Store, received: ReceivedRows, verdicts: pa.Table) -> NightCounts:
    """Counts tonight's submissions by outcome, by the same SQL rules as the published tables.

    Only the part of the record that tonight's photos touch is read.
    """
    kept = store.read(VERDICTS, VERDICTS.schema.names, among=("sha256", verdicts["kept_sha256"]))
    verdicts = newest_rows([kept, verdicts], VERDICTS.key)
    sharing = store.read(SUBMISSIONS, ["report"], among=("sha256", verdicts["sha256"]))
    others = sharing.filter(~is_among("report", received.stored["report"]))["report"]
    rows = newest_rows(
        [whole_reports(store, others), received.stored, received.new], SUBMISSIONS.key
    )
    groups = query_relation(
        "night_tally",
        record_verdicts=verdicts,
        record_submissions=rows,
        given=received.rows,
        stored=received.stored,
    ).to_pylist()
    return NightCounts(received.reports, groups)
