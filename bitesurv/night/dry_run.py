"""This module works out what a night would do with its input. It stores and fetches nothing."""

import uuid

from bitesurv.clock import utc_now
from bitesurv.intake.submission import Intake
from bitesurv.night.commit import receive
from bitesurv.night.download import cached_only
from bitesurv.night.inputs.admission import admit
from bitesurv.night.inputs.files import read_order
from bitesurv.night.inspect import find_known_files
from bitesurv.photos.tasks import FileDigest, digest_of
from bitesurv.settings import Settings
from bitesurv.store.opening import read_store
from bitesurv.store.record.schemas import INSPECTIONS, SUBMISSIONS
from bitesurv.store.runs import logged_run


def count_changes(
    intake: Intake, location: str | None, settings: Settings
) -> tuple[dict[str, int], int]:
    """Counts the reports that a night would find new, corrected, unchanged and ambiguous.

    Also returns how many submissions it would leave out because they were forgotten on request.
    Without a `location`, the input is compared with an empty store.
    """
    store = read_store(location or uuid.uuid4().hex, create=True)
    submissions = intake.submissions
    pseudonyms, wanted = admit(store, settings, submissions)
    wanted = cached_only(wanted, store)
    files = find_known_files(store, settings, (row.source for row in wanted if row.source))
    unread = [row for row in wanted if row.source in files.unread]
    # A new photo's content matters only where it may be one that the store has under that name.
    stored = store.read(SUBMISSIONS, ["file", "report_id"]).to_pydict() if unread else {}
    known = {name for column in stored.values() for name in column} - {None}
    for row in unread:
        if row.source and (row.file in known or row.report_id in known):
            files.contents[row.source] = digest_of(row.source, settings.photos.max_bytes)
    contents = {
        source: FileDigest(stamp) for source, stamp in files.unread.items()
    } | files.contents
    with logged_run(store, settings, utc_now()) as run:
        order = read_order(run, intake.readings)
        received = receive(run, wanted, contents, pseudonyms, order, INSPECTIONS.rows([]))
    return received.reports, len(submissions) - len(wanted)
