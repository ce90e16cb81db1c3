"""The night's stages, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from bitesurv.demo.store import clear_demo
from bitesurv.errors import IncompleteError
from bitesurv.forget.markers import without_forgotten
from bitesurv.intake import read_inputs
from bitesurv.intake.downloads import download
from bitesurv.models.lineup import Lineup
from bitesurv.night import pending
from bitesurv.night.closing import Tally, commit_night, next_arrival
from bitesurv.night.context import Night
from bitesurv.night.inspection import survey
from bitesurv.night.progress import Progress
from bitesurv.night.screening import inspect_and_screen
from bitesurv.night.submissions import receive
from bitesurv.night.verdicts import decide
from bitesurv.publish import Published, publish
from bitesurv.records.clock import utc_now
from bitesurv.records.photo import Reason
from bitesurv.records.submission import Submission
from bitesurv.settings import Settings
from bitesurv.store.pseudonyms import Pseudonyms
from bitesurv.store.record import Store
from bitesurv.store.table import RecordTable
from bitesurv.store.upkeep import exclusively, expire_working_copies, sweep
from bitesurv.surveillance.delivery import deliver_alerts
from bitesurv.surveillance.reference import read_reference
from bitesurv.workers.pool import Pool


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    store: str
    settings: Settings = field(default_factory=Settings)
    photo_root: str | None = None
    regions: Path | None = None
    address: str | None = None
    """Of a Ray cluster to join."""
    reclassify: bool = False
    """Judges every photo in the store again, with tonight's models and gates."""


@dataclass(frozen=True)
class Outcome:
    tally: Tally
    published: Published


def run_night(job: Job, progress: Progress) -> Outcome:
    """Whatever fails, the last good tables stay, and running the job again carries on."""
    settings = job.settings
    lineup = Lineup.load(settings.models)
    pool = Pool(job.address, settings.night.max_photos_without_ray)
    try:
        intake = read_inputs(job.inputs, job.photo_root, settings.intake, exclude=[job.store])
        for note in intake.notes:
            progress.note(note)
        if job.inputs and not settings.report.drawn_data and clear_demo(job.store):
            progress.note("Deleted the demo that was in this store.")
        store = Store.open(job.store, create=bool(job.inputs))
        with exclusively(store, progress.note):
            reference = read_reference(settings, job.regions, store)
            with pool:
                night = Night(store, settings, lineup, pool, progress)
                tally = record_night(night, intake.submissions, reference, job.reclassify)
            published = publish(store)
            expire_working_copies(store, utc_now(), settings.store.keep_rejected_days)
            sweep(store)
            deliver_alerts(store, settings)
    except OSError as error:
        raise IncompleteError(
            f"{getattr(error, 'cause', error)}\nLeft to do: {progress.left}. The last tables and "
            "report stand. Run the same command again to carry on."
        ) from error
    return Outcome(tally, published)


def record_night(
    night: Night,
    submissions: Sequence[Submission],
    reference: Mapping[RecordTable, pa.Table],
    reclassify: bool = False,
) -> Tally:
    store, settings = night.store, night.settings
    pseudonyms = Pseudonyms.of(store, settings.store)
    began_from, arrival = store.snapshot().manifest, next_arrival(store)

    given, submissions = len(submissions), without_forgotten(submissions, store, pseudonyms)
    if forgotten := given - len(submissions):
        night.progress.note(f"Left out {forgotten:,} submissions that were forgotten on request.")
    night.pool.expect(sum(row.rejection is Reason.UNREACHABLE for row in submissions))
    downloaded = partial(night.progress.reach, "Downloading photos")
    submissions = download(submissions, store, settings, night.pool, on_progress=downloaded)
    files = survey(night, (row.source for row in submissions if row.source))
    inspect_and_screen(night, files)
    received = receive(store, submissions, files.contents, pseudonyms, arrival)

    to_judge = pending.everything if reclassify else pending.without_verdict
    verdicts = decide(night, to_judge(store, received.rows))
    return commit_night(night, arrival, received, verdicts, reference, began_from)
