"""This module keeps out of the store what was forgotten, and what its owner has taken down."""

from collections.abc import Sequence
from dataclasses import replace

from bitesurv.errors import Reason
from bitesurv.intake.submission import Submission
from bitesurv.night.inputs.forgotten_rows import ForgottenRows
from bitesurv.platforms import OWN_PLATFORMS, WITH_ACCOUNTS
from bitesurv.settings import Settings
from bitesurv.store.identity.names import (
    LAST_EXPORT_REVISION,
    report_names,
)
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.privacy.takedowns import NO_PLACE, TAKEN_DOWN, taken_down_revisions
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import FORGOTTEN


def admit(
    store: Store, settings: Settings, submissions: Sequence[Submission]
) -> tuple[Pseudonyms, Sequence[Submission]]:
    """Returns the store's pseudonyms, and the submissions that may be fetched and stored.

    Forgotten submissions are left out, and those that were taken down lose their place and photo.
    """
    pseudonyms = Pseudonyms.of(store, settings.store.key_file)
    if markers := set(store.read(FORGOTTEN)["marker"].to_pylist()):
        submissions = ForgottenRows(store, pseudonyms, markers).without(submissions)
    submissions = _without_taken_down(submissions, store)
    reporters = ((row.platform, row.reporter) for row in submissions if row.reporter)
    pseudonyms.link_old_spellings(store, reporters)
    return pseudonyms, submissions


def _without_taken_down(submissions: Sequence[Submission], store: Store) -> Sequence[Submission]:
    """Returns the submissions, with those emptied that their owners took off their platform.

    A withdrawn record keeps its row, but no older export may bring back its place or photo.
    """
    if all(row.platform in OWN_PLATFORMS for row in submissions):
        return submissions
    revisions = taken_down_revisions(store)

    def emptied_if_taken_down(row: Submission) -> Submission:
        """Strips a withdrawn row of its place, and empties a row older than its takedown."""
        if row.rejection is Reason.WITHDRAWN and row.platform in WITH_ACCOUNTS:
            return replace(row, **NO_PLACE)
        if not revisions:
            return row
        keys = [*report_names(row.platform, row.report_id, row.file, row.occurrence_id)]
        keys += [row.version_of] if row.revision <= LAST_EXPORT_REVISION else []
        if row.revision >= max(revisions.get(key, 0) for key in keys):
            return row
        return replace(row, source=None, **TAKEN_DOWN)

    return list(map(emptied_if_taken_down, submissions))
