"""Works out how the record must change to forget people or reports for good.

It commits nothing itself: `night/inputs/forgetting.py` commits the plan.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.errors import InputError
from bitesurv.platforms import DARWIN_CORE, PLATFORMS, WITH_UNIQUE_IDS
from bitesurv.store.identity.names import (
    LAST_EXPORT_REVISION,
    photo_name_digest,
    report_names,
    sighting_digest,
)
from bitesurv.store.privacy.erasure import tables_after_erasure
from bitesurv.store.privacy.markers import Markers
from bitesurv.store.privacy.people import Person, find_person, rows_naming, rows_of_same_reports
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row, is_among
from bitesurv.store.record.schemas import (
    FORGOTTEN,
    LAST_FORGET,
    REVIEWS,
    RUNS,
    SPELLINGS,
    SUBMISSIONS,
    UNDONE,
    VERDICTS,
)
from bitesurv.store.record.table import RecordTable


@dataclass(frozen=True)
class ForgetRequest:
    """The people or reports that are to be forgotten.

    Each id must be in the store. Reporters, reports and platforms narrow one another.
    """

    reporters: Sequence[str] = ()
    reports: Sequence[str] = ()
    """Each is a report's `report_id`, or the `submission_id` of one of its photos."""
    platforms: Sequence[str] = ()


@dataclass(frozen=True)
class Forgotten:
    """How much a `forget` removes, and what the user should be told about the rest."""

    reports: int = 0
    submissions: int = 0
    remaining_copies: Sequence[str] = ()
    """The ids of other people's submissions that show a forgotten photo."""
    namesakes: Sequence[str] = ()
    """The ids of submissions that stay, because someone else has the name that they came under."""
    unconfirmed: Sequence[str] = ()
    """The reporters who are kept out from now on, although the store has no trace of them."""


@dataclass(frozen=True)
class ForgetPlan:
    """A forget that is worked out, and not yet committed."""

    forgotten: Forgotten
    tables: dict[RecordTable, pa.Table]
    """All rows of each table that changes. It is empty if nothing is left to do."""
    gone: pa.Table
    """The submissions that go. Those of an undone run have a `sighting`, and no place or date."""


def plan_forgetting(store: Store, request: ForgetRequest, pseudonyms: Pseudonyms) -> ForgetPlan:
    """Returns the plan that removes the requested people or reports, and keeps them out after.

    It raises `InputError` for an id that is unknown, or that stands for several people.
    """
    markers = Markers(pseudonyms)
    earlier_markers = set(store.read(FORGOTTEN)["marker"].to_pylist())
    undone = store.read(UNDONE, UNDONE.schema.names)
    rows = _with_undone(store.read(SUBMISSIONS, SUBMISSIONS.schema.names), undone)
    may_lack_traces = undone["submission_id"].null_count > 0
    platforms = request.platforms or sorted(
        {
            *rows["platform"].unique().to_pylist(),
            *(platform.name for platform in PLATFORMS if may_lack_traces),
        }
    )
    people = {name: _pseudonyms_of(name, platforms, pseudonyms) for name in request.reporters}
    candidates = rows.filter(pc.field("platform").isin(pa.array(platforms, pa.string())))

    found, namesakes, unconfirmed = [rows.slice(0, 0)], [rows.slice(0, 0)], []
    new_markers: set[str] = set()
    for id_ in request.reports or request.reporters:
        if request.reports:
            senders = set().union(*people.values())
            named = _rows_of_report(
                id_, _rows_of_sender(candidates, senders) if people else candidates
            )
        else:
            named = _rows_of_sender(candidates, people[id_])
        narrowed_by = ("\0".join(request.reporters), id_) if request.reports else (id_, None)
        new_markers.add(
            request_marker := markers.of("request", *narrowed_by, "\0".join(request.platforms))
        )
        if not len(named) and request_marker not in earlier_markers:
            if request.reports or not may_lack_traces:
                raise InputError(
                    f"No submission in the store has the id {id_!r}. Give it as the input spells "
                    "it. Nothing was removed."
                )
            unconfirmed.append(id_)
            new_markers.update(map(markers.of_person, people[id_]))
        _check_unambiguous(id_, named, request)
        if not request.reports:
            person = find_person(rows, named)
            if len(person.accounts) > 1:
                raise InputError(
                    f"Several accounts have had the name {id_!r}. Give the person's login, or "
                    "their user id on the platform. Nothing was removed."
                )
            new_markers.update(_person_markers(markers, id_, people[id_], person))
            named = person.rows
            namesakes.append(person.doubtful_rows)
        found.append(named)
    gone = _whole_reports(rows, pa.concat_tables(found))
    if not len(gone) and not unconfirmed:
        return ForgetPlan(Forgotten(), {}, gone)

    is_stored, stays = pc.field("sighting").is_null(), ~is_among("report", gone["report"])
    staying = rows.filter(stays & is_stored).select(SUBMISSIONS.schema.names)
    new_markers.update(_report_markers(markers, gone, staying))
    tables = tables_after_erasure(store, staying, gone) | {
        FORGOTTEN: FORGOTTEN.rows(
            {"marker": marker} for marker in sorted(earlier_markers | new_markers)
        ),
        LAST_FORGET: LAST_FORGET.rows([]),
        UNDONE: undone.filter(stays & ~is_among("submission_id", gone["submission_id"])),
        REVIEWS: store.read(REVIEWS).filter(~is_among("submission_id", gone["submission_id"])),
        SPELLINGS: store.read(SPELLINGS).filter(
            is_among("reporter", staying["reporter"]) | ~is_among("reporter", gone["reporter"])
        ),
        RUNS: _runs_without_names(store.read(RUNS), request, gone),
    }
    forgotten = Forgotten(
        reports=len(pa.concat_tables(found)["report"].unique()),
        submissions=len(gone["submission_id"].unique()),
        remaining_copies=_remaining_copies(store, staying, gone),
        namesakes=_submission_ids(pa.concat_tables(namesakes).filter(stays)),
        unconfirmed=unconfirmed,
    )
    return ForgetPlan(forgotten, tables, gone)


def _with_undone(stored: pa.Table, undone: pa.Table) -> pa.Table:
    """Returns the stored rows, and what is left of undone ones that have not come back."""
    named = stored.filter(pc.field("platform") != "folder")["submission_id"]
    is_loose = pc.field("platform") == "folder"  # a loose photo may share its id with a named one
    has_returned = is_among("submission_id", named) | (
        is_loose & is_among("submission_id", stored["submission_id"])
    )
    left = undone.filter(pc.field("submission_id").is_valid() & ~has_returned)
    return pa.concat_tables([stored, left], promote_options="default")


def _rows_of_sender(rows: pa.Table, pseudonyms: set[str]) -> pa.Table:
    """Returns the rows whose login or account has one of these pseudonyms.

    If there are none, it returns those whose profile name has one.
    """
    return rows_naming(rows, pseudonyms, ("reporter", "account")) or rows_naming(
        rows, pseudonyms, ("profile_name",)
    )


def _rows_of_report(id_: str, rows: pa.Table) -> pa.Table:
    """Returns the stored rows with this `report_id` or `submission_id`.

    If there are none, it returns the undone rows with that report id, of which only a digest is
    left.
    """
    stored = rows.filter((pc.field("report_id") == id_) | (pc.field("submission_id") == id_))
    digests = {
        report_names(platform, id_, "")[0] for platform in rows["platform"].unique().to_pylist()
    }
    return stored or rows.filter(
        pc.field("sighting").is_valid() & is_among("name", _string_array(digests))
    )


def _pseudonyms_of(name: str, platforms: Sequence[str], pseudonyms: Pseudonyms) -> set[str]:
    """Returns each pseudonym that a name may have on these platforms.

    The name itself is among them, because the user may have given a pseudonym.
    """
    return {name}.union(*(pseudonyms.candidates(platform, name) for platform in platforms))


def _check_unambiguous(id_: str, named: pa.Table, request: ForgetRequest) -> None:
    """Raises `InputError` if an id stands for several people or reports, and says how to choose.

    What is forgotten can't be had back, so one id must not take a stranger's rows with it.
    """
    reports = (
        named.sort_by("version")
        .group_by("report", use_threads=False)
        .aggregate([("platform", "first"), ("reporter", "last"), ("submission_id", "last")])
    )
    platforms = sorted(reports["platform_first"].unique().to_pylist())
    if len(platforms) > 1 and not request.platforms:
        raise InputError(
            f"The id {id_!r} is used on several platforms: {', '.join(platforms)}. "
            "Name one with --platform. Nothing was removed."
        )
    if len(reports) < 2 or not request.reports:
        return
    reporters = reports["reporter_last"]
    if (
        reporters.null_count
        or len(reporters.unique()) < len(reports)
        or set(platforms) & set(DARWIN_CORE)
    ):
        ids = ", ".join(reports["submission_id_last"].to_pylist()[:10])
        raise InputError(
            f"{len(reports)} reports have the id {id_!r}. Name yours by its submission_id: {ids}. "
            "Nothing was removed."
        )
    if not request.reporters:
        raise InputError(
            f"{len(reports)} reporters have a report with the id {id_!r}. "
            "Say whose with --reporter. Nothing was removed."
        )


def _whole_reports(rows: pa.Table, named: pa.Table) -> pa.Table:
    """Returns all rows of the reports that the `named` rows belong to.

    That includes versions that have ids of their own, and those that came as a photo in a folder.
    """
    own = rows_of_same_reports(rows, named)
    # Each record of Mosquito Alert's API is a report of its own, whenever it was made.
    from_api = rows.filter(pc.field("revision") > LAST_EXPORT_REVISION)["report"]
    exported = own.filter(~is_among("report", from_api))
    related = rows.filter(
        is_among("submission_id", own["submission_id"])
        | is_among("version_of", exported["version_of"])
        | (is_among("version_of", own["version_of"]) & ~is_among("report", from_api))
    )
    return rows_of_same_reports(rows, related)


def _person_markers(markers: Markers, name: str, asked: set[str], person: Person) -> Iterator[str]:
    """Yields the markers that keep out all that a person sends, under any of their names.

    `asked` has the pseudonyms that the requested `name` may have.
    """
    pseudonyms = markers.pseudonyms
    found = rows_naming(person.rows, asked, ("reporter",))
    own = set(found["reporter"].unique().to_pylist()) | person.accounts
    own |= {
        pseudonyms.candidates(platform, name)[0]
        for platform in found["platform"].unique().to_pylist()
    }
    own |= {digest for digest, pseudonym in pseudonyms.spellings.items() if pseudonym in own}
    yield from map(markers.of_person, own)
    yield from map(markers.of_other_name, person.other_names)


def _report_markers(markers: Markers, gone: pa.Table, staying: pa.Table) -> Iterator[str]:
    """Yields the markers that keep out each report that is `gone`.

    They also match a report that comes again without its reporter's name.
    """
    # Someone who reuses an id may well send it again from the same home.
    others = staying.filter(is_among("name", gone["name"])).select(["name", "reporter"])
    reused = {(row["name"], row["reporter"]) for row in each_row(others)}
    shared_photos = set(staying.filter(is_among("sha256", gone["sha256"]))["sha256"].to_pylist())
    for row in each_row(gone):
        reporter, sighting = row["reporter"], row["sighting"] or sighting_digest(row)
        row_names = list(filter(None, (row["name"], row["alias"])))
        yield from map(markers.of_id_digest, row_names)
        yield from (markers.of_sighting(sighting, sender) for sender in {reporter, None})
        if row["sha256"] and row["sha256"] not in shared_photos:
            yield from markers.of_picture(
                row["picture"] or photo_name_digest(row["file"]), row["sha256"]
            )
        if row["sighting"]:  # it was undone, and only digests are left of it
            if reporter:
                yield markers.of_sighting(row["day"], reporter)
            if row["platform"] in WITH_UNIQUE_IDS:
                yield from map(markers.of_record, row_names[:1])
            continue
        if row["report_id"] is None:
            yield markers.of_file_name(row["file"], reporter)
            yield markers.of_photo(row["file"], row["sha256"], reporter)
            continue
        if row["version_of"] and row["revision"] > LAST_EXPORT_REVISION:
            yield markers.of_export_versions(row["version_of"])
            row["version_of"] = None  # or a stranger's record of that millisecond would be kept out
        yield from markers.of_ids(
            row["platform"], row["report_id"], row["occurrence_id"], row["version_of"]
        )
        yield from markers.of_report(row, reporter, (row["name"], reporter) not in reused)


def _runs_without_names(runs: pa.Table, request: ForgetRequest, gone: pa.Table) -> pa.Table:
    """Returns the log of runs, with the forgotten people's names blanked in paths and errors.

    An input may be named after its sender. If it is a forgotten photo itself, its whole path goes.
    """
    words = ["[ _.-]*".join(map(re.escape, name.split())) for name in request.reporters]
    name = re.compile(rf"(?<![^\W_])(?:{'|'.join(words) or '(?!)'})(?![^\W_])", re.IGNORECASE)
    shas = set(gone["sha256"].drop_null().to_pylist())

    def without_name(text: str | None) -> str | None:
        return text and name.sub("[forgotten]", text)

    def cleared_input(given: dict[str, Any]) -> dict[str, Any]:
        if given["sha256"] in shas:
            return {"role": given["role"], "path": "[forgotten]"}
        return given | {"path": without_name(given["path"])}

    return RUNS.rows(
        run
        | {
            "error": without_name(run["error"]),
            "inputs": run["inputs"] and [*map(cleared_input, run["inputs"])],
        }
        for run in each_row(runs)
    )


def _remaining_copies(store: Store, staying: pa.Table, gone: pa.Table) -> list[str]:
    """Returns the ids of the staying submissions that show a forgotten photo, or a copy of one."""
    verdicts = store.read(VERDICTS, ["sha256", "kept_sha256"])
    pictures = verdicts.append_column(
        "kept", pc.coalesce(verdicts["kept_sha256"], verdicts["sha256"])
    )
    forgotten = pictures.filter(is_among("sha256", gone["sha256"]))["kept"]
    alike = pictures.filter(is_among("kept", forgotten))["sha256"]
    return _submission_ids(staying.filter(is_among("sha256", alike)))


def _submission_ids(rows: pa.Table) -> list[str]:
    return sorted(rows["submission_id"].unique().to_pylist())


def _string_array(values: set[str]) -> pa.Array:
    return pa.array(values, pa.string())
