"""Keeping out of the store what was forgotten, and what its owner has taken down."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache

from bitesurv.errors import Reason
from bitesurv.intake.submission import Submission, final_place_and_date
from bitesurv.night.inputs.forgetting import forget_in_record
from bitesurv.photos.exif import Capture
from bitesurv.photos.tasks import content_of
from bitesurv.platforms import OWN_PLATFORMS, WITH_ACCOUNTS
from bitesurv.settings import Settings
from bitesurv.store.identity.names import LAST_EXPORT_REVISION, report_names, sighting_digest
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.privacy.markers import Markers, stored_names
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.privacy.takedowns import TAKEN_DOWN, taken_down_revisions
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import FORGOTTEN, SUBMISSIONS

_MAX_PHOTO_BYTES = 2**30


def admit(
    store: Store, settings: Settings, submissions: Sequence[Submission]
) -> tuple[Pseudonyms, Sequence[Submission]]:
    """The store's pseudonyms, and the submissions as they may be fetched and stored."""
    pseudonyms = Pseudonyms.of(store, settings.store.key_file)
    if markers := set(store.read(FORGOTTEN)["marker"].to_pylist()):
        submissions = _Forgotten(store, pseudonyms, markers).without(submissions)
    submissions = _without_taken_down(submissions, store)
    reporters = ((row.platform, row.reporter) for row in submissions if row.reporter)
    pseudonyms.recognise(store, reporters)
    return pseudonyms, submissions


def _without_taken_down(submissions: Sequence[Submission], store: Store) -> Sequence[Submission]:
    """A withdrawn record keeps its row, but no older export brings back its place or photo."""
    if all(row.platform in OWN_PLATFORMS for row in submissions):
        return submissions
    revisions = taken_down_revisions(store)

    def emptied_if_taken_down(row: Submission) -> Submission:
        if row.rejection is Reason.WITHDRAWN and row.platform in WITH_ACCOUNTS:
            return replace(row, latitude=None, longitude=None, uncertainty_m=None)
        if not revisions:
            return row
        keys = [*report_names(row.platform, row.report_id, row.file, row.occurrence_id)]
        keys += [row.version_of] if row.revision <= LAST_EXPORT_REVISION else []
        if row.revision >= max(revisions.get(key, 0) for key in keys):
            return row
        return replace(row, source=None, **TAKEN_DOWN)

    return list(map(emptied_if_taken_down, submissions))


class _Forgotten:
    """Tells, by the store's markers, which submissions were forgotten on request."""

    def __init__(self, store: Store, pseudonyms: Pseudonyms, stored: set[str]) -> None:
        self._store, self._pseudonyms, self._stored = store, pseudonyms, stored
        self._markers = Markers(pseudonyms)
        self._candidates = cache(pseudonyms.candidates)

    def without(self, submissions: Sequence[Submission]) -> list[Submission]:
        senders = {_sender(row) for row in submissions if row.reporter}
        self._learn_other_names(senders)
        people = {sender for sender in senders if self._is_forgotten_person(*sender)}
        # A sheet may name the reporter in only one of a report's rows.
        theirs = {
            (row.origin, row.report_id, day)
            for row in submissions
            if row.report_id and _sender(row) in people
            for day in (row.observed_on, None)
        }

        def is_theirs(row: Submission) -> bool:
            if row.reporter:
                return _sender(row) in people
            return (row.origin, row.report_id, row.observed_on) in theirs

        return [row for row in submissions if not (is_theirs(row) or self._is_forgotten_row(row))]

    def _learn_other_names(self, senders: set["_Sender"]) -> None:
        """A forgotten login may come in a new spelling, or with an account that `forget` never
        saw. Those are marked too, and any rows that the store has under them are forgotten."""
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
        if learnt:
            self._store.commit({FORGOTTEN: FORGOTTEN.rows({"marker": each} for each in learnt)})
            self._stored |= learnt
        # Format 1 may hold rows under a spelling that `forget` could not guess.
        if left := sorted(own_pseudonyms.intersection(self._pseudonyms.spellings.values())):
            found = self._store.read(SUBMISSIONS, ["reporter"], among=("reporter", left))
            if len(found):
                request = ForgetRequest(found["reporter"].unique().to_pylist())
                forget_in_record(self._store, request, self._pseudonyms)

    def _is_forgotten_person(
        self, platform: str, name: str | None, account: str | None, _: str | None
    ) -> bool:
        pseudonym = self._candidates(platform, name or "")[0]
        # A profile's name may be a stranger's login, so it decides only where no account does.
        second = (
            self._markers.of_person(self._candidates(platform, account)[0])
            if account
            else self._markers.of_other_name(pseudonym)
        )
        return not self._stored.isdisjoint([self._markers.of_person(pseudonym), second])

    def _is_forgotten_row(self, row: Submission) -> bool:
        known: Sequence[str | None] = [None]
        if row.reporter:
            known = self._candidates(row.platform, row.reporter)
        elif self._shows_forgotten_picture(row):
            return True
        if row.report_id is None:
            return self._is_forgotten_photo(row, known)
        return self._is_forgotten_report(row, known)

    def _is_forgotten_report(self, row: Submission, reporters: Sequence[str | None]) -> bool:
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
        sighting = sighting_digest(columns | {"name": name, "alias": alias})
        return any(
            markers.of_sighting(sighting, reporter) in stored
            or not stored.isdisjoint(markers.of_report(columns, reporter))
            for reporter in reporters
        )

    def _is_forgotten_photo(self, row: Submission, reporters: Sequence[str | None]) -> bool:
        """For a photo without a report. Only its content tells IMG_0001.jpg from tomorrow's."""
        markers, stored = self._markers, self._stored
        name = report_names(row.platform, None, row.file)[0]
        if markers.of_name(name) in stored:
            sighting = sighting_digest({"report_id": None, "name": name, "sha256": _sha256(row)})
            if any(markers.of_sighting(sighting, each) in stored for each in reporters):
                return True
        for file in stored_names(row.file):
            for reporter in {*reporters, None}:
                if markers.of_file_name(file, reporter) in stored:
                    sha256 = _sha256(row)
                    if sha256 is None or markers.of_photo(file, sha256, reporter) in stored:
                        return True
        return False

    def _shows_forgotten_picture(self, row: Submission) -> bool:
        """A forgotten report's photo may lie on in an inbox, after its sheet has gone."""
        return (
            bool(row.source)
            and self._markers.of_picture(row.file, None) in self._stored
            and self._markers.of_picture(row.file, _sha256(row) or "unreadable") in self._stored
        )


_Sender = tuple[str, str | None, str | None, str | None]
"""A platform, and a reporter's name, account and profile name on it."""


def _sender(row: Submission) -> _Sender:
    return row.platform, row.reporter, row.account, row.profile_name


def _sha256(row: Submission) -> str | None:
    return content_of(row.source, _MAX_PHOTO_BYTES).sha256 if row.source else None
