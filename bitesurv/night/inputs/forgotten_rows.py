"""This module recognises the rows of an input that were forgotten on request.

`forget` leaves markers in the store, which are digests of the people, reports and photos that it
removed. A row that gives the same digest is kept out.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, partial

import pyarrow.compute as pc

from bitesurv.intake.submission import Submission, final_place_and_date
from bitesurv.night.inputs.forgetting import forget_in_record
from bitesurv.photos.exif import Capture
from bitesurv.photos.tasks import digest_of
from bitesurv.store.identity.names import (
    LAST_EXPORT_REVISION,
    day_digest,
    photo_name_digest,
    report_names,
    sighting_digest,
)
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.privacy.markers import Markers, file_name_spellings
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store
from bitesurv.store.record.rows import each_row
from bitesurv.store.record.schemas import FORGOTTEN, SUBMISSIONS

_MAX_PHOTO_BYTES = 2**30


class ForgottenRows:
    """A filter that uses the store's markers to drop the submissions that were forgotten."""

    def __init__(self, store: Store, pseudonyms: Pseudonyms, stored_markers: set[str]) -> None:
        self._store, self._pseudonyms, self._stored = store, pseudonyms, stored_markers
        self._markers = Markers(pseudonyms)
        self._candidates = cache(pseudonyms.candidates)

    def without(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Returns the submissions without those of forgotten people, reports and photos.

        If a forgotten person comes with new names or photos, those are marked in the store too.
        """
        senders = {_sender(row) for row in submissions if row.reporter}
        self._mark_other_names(senders)
        people = {sender for sender in senders if self._is_forgotten_person(*sender)}
        # A sheet may name the reporter in only one of a report's rows.
        theirs = {
            (row.origin, row.report_id, day)
            for row in submissions
            if row.report_id and _sender(row) in people
            for day in (row.observed_on, None)
        }

        def is_theirs(row: Submission) -> bool:
            """Says whether a row belongs to a report of a forgotten person."""
            if row.reporter:
                return _sender(row) in people
            return (row.origin, row.report_id, row.observed_on) in theirs

        self._mark_their_photos([row for row in submissions if row.source and is_theirs(row)])
        return [row for row in submissions if not (is_theirs(row) or self._is_forgotten_row(row))]

    def _mark_their_photos(self, theirs: Sequence[Submission]) -> None:
        """Marks the photos that a forgotten person has sent since, and forgets any that are stored.

        Otherwise they would count as loose photos, before their sheet comes or after it has gone.
        """
        pictures = {(photo_name_digest(r.file), sha256) for r in theirs if (sha256 := _sha256(r))}
        shas = ("sha256", [sha256 for _, sha256 in pictures])
        stored = self._store.read(
            SUBMISSIONS, ["submission_id", "platform", "file", "sha256"], among=shas
        )
        named = set(stored.filter(pc.field("platform") != "folder")["sha256"].to_pylist())
        pictures = {picture for picture in pictures if picture[1] not in named}
        loose = [
            r for r in each_row(stored) if (photo_name_digest(r["file"]), r["sha256"]) in pictures
        ]
        if loose:
            request = ForgetRequest(reports=[row["submission_id"] for row in loose])
            forget_in_record(self._store, request, self._pseudonyms)
        self._add_markers(
            {marker for picture in pictures for marker in self._markers.of_picture(*picture)}
        )

    def _add_markers(self, markers: set[str]) -> None:
        """Commits those of the markers that the store does not have yet."""
        if new := markers - self._stored:
            self._store.commit({FORGOTTEN: FORGOTTEN.rows({"marker": each} for each in new)})
            self._stored |= new

    def _mark_other_names(self, senders: set["_Sender"]) -> None:
        """Marks any new names of forgotten people, and forgets the rows stored under them.

        A forgotten login may come in a new spelling, or with an account that `forget` never saw.
        """
        markers, learnt, own_pseudonyms = self._markers, set(), set()
        for platform, login, account, profile_name in senders:
            known = self._candidates(platform, login or "")
            if any(markers.of_person(pseudonym) in self._stored for pseudonym in known):
                ids = [known[0], *(self._candidates(platform, account)[:1] if account else ())]
                if unmarked := set(map(markers.of_person, ids)) - self._stored:
                    learnt |= unmarked
                    if profile_name:
                        learnt.add(
                            markers.of_other_name(self._candidates(platform, profile_name)[0])
                        )
                own_pseudonyms.update(known)
        self._add_markers(learnt)
        # A store from format 1 may hold rows under a spelling that `forget` could not guess.
        if older_pseudonyms := sorted(
            own_pseudonyms.intersection(self._pseudonyms.spellings.values())
        ):
            found = self._store.read(
                SUBMISSIONS, ["reporter"], among=("reporter", older_pseudonyms)
            )
            if len(found):
                request = ForgetRequest(found["reporter"].unique().to_pylist())
                forget_in_record(self._store, request, self._pseudonyms)

    def _is_forgotten_person(
        self, platform: str, name: str | None, account: str | None, _: str | None
    ) -> bool:
        """Says whether a reporter was forgotten, under this name or this account."""
        pseudonym = self._candidates(platform, name or "")[0]
        # A forgotten profile name may be a stranger's login, so it counts only for a sender who has
        # no account.
        account_or_profile_marker = (
            self._markers.of_person(self._candidates(platform, account)[0])
            if account
            else self._markers.of_other_name(pseudonym)
        )
        return not self._stored.isdisjoint(
            [self._markers.of_person(pseudonym), account_or_profile_marker]
        )

    def _is_forgotten_row(self, row: Submission) -> bool:
        """Says whether a row's report or photo was forgotten, even if its reporter was not."""
        known: Sequence[str | None] = [None]
        if row.reporter:
            known = self._candidates(row.platform, row.reporter)
        elif self._shows_forgotten_picture(row):
            return True
        if row.report_id is None:
            return self._is_forgotten_photo(row, known)
        return self._is_forgotten_report(row, known)

    def _is_forgotten_report(self, row: Submission, reporters: Sequence[str | None]) -> bool:
        """Says whether a row with a `report_id` belongs to a forgotten report.

        `reporters` are the pseudonyms that its reporter may have had.
        """
        markers, stored = self._markers, self._stored
        assert row.report_id
        is_export = row.revision <= LAST_EXPORT_REVISION
        if row.version_of and is_export and markers.of_export_versions(row.version_of) in stored:
            return True
        if any(
            markers.of_report_in_format_1(row.platform, id_, row.file, reporter) in stored
            for id_ in filter(None, (row.report_id, row.version_of))
            for reporter in reporters
        ):
            return True
        ids = markers.of_ids(row.platform, row.report_id, row.occurrence_id, row.version_of)
        if stored.isdisjoint(ids):
            return False
        columns = asdict(replace(row, source=None)) | final_place_and_date(row, Capture())._asdict()
        name, alias = report_names(row.platform, row.report_id, row.file, row.occurrence_id)
        columns |= {"name": name, "alias": alias}
        return any(
            markers.of_sighting(sighting_digest(columns), reporter) in stored
            or markers.of_sighting(day_digest(columns), reporter) in stored
            or not stored.isdisjoint(markers.of_report(columns, reporter))
            for reporter in reporters
        )

    def _is_forgotten_photo(self, row: Submission, reporters: Sequence[str | None]) -> bool:
        """Says whether a row without a `report_id` is a forgotten photo.

        Where the name matches, the file is read, since only its content tells one IMG_0001.jpg from
        another.
        """
        markers, stored = self._markers, self._stored
        name = report_names(row.platform, None, row.file)[0]
        if markers.of_id_digest(name) in stored:
            sighting = sighting_digest({"report_id": None, "name": name, "sha256": _sha256(row)})
            if any(markers.of_sighting(sighting, each) in stored for each in reporters):
                return True
        for file in file_name_spellings(row.file):
            for reporter in {*reporters, None}:
                if markers.of_file_name(file, reporter) in stored:
                    sha256 = _sha256(row)
                    if sha256 is None or markers.of_photo(file, sha256, reporter) in stored:
                        return True
        return False

    def _shows_forgotten_picture(self, row: Submission) -> bool:
        """Says whether a row's file has the name and content of a forgotten report's photo.

        Such a photo may stay in an inbox after the sheet that named it has gone.
        """
        if not row.source:
            return False
        markers_with = partial(self._markers.of_picture, photo_name_digest(row.file))
        is_worth_reading = markers_with("")[0] in self._stored
        return is_worth_reading and markers_with(_sha256(row) or "unreadable")[1] in self._stored


_Sender = tuple[str, str | None, str | None, str | None]
"""This is a platform, and a reporter's name, account and profile name on it."""


def _sender(row: Submission) -> _Sender:
    """Returns the platform and the names that identify who sent a row."""
    return row.platform, row.reporter, row.account, row.profile_name


def _sha256(row: Submission) -> str | None:
    """Reads a row's photo and returns its checksum, or None if there is no file to read."""
    return digest_of(row.source, _MAX_PHOTO_BYTES).sha256 if row.source else None
