"""The read stage comes first. It reads the inputs and the feeds, and leaves out what the store may
not keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.intake import Intake, read_inputs
from bitesurv.intake.submission import Reading, Submission
from bitesurv.models.model_set import ModelSet
from bitesurv.night.context import Job, Night, Progress
from bitesurv.night.inputs.admission import admit
from bitesurv.night.inputs.feeds import read_feeds
from bitesurv.night.inputs.files import ReadOrder, files_named, first_reads, read_order
from bitesurv.night.inputs.refusals import tables_without_photos
from bitesurv.settings import Settings
from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import Manifest
from bitesurv.store.record.reference_schemas import TRAPS
from bitesurv.store.record.schemas import SUBMISSIONS
from bitesurv.store.record.table import RecordTable
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy, read_reference
from bitesurv.taxonomy import Taxonomy


@dataclass(frozen=True)
class Inputs:
    """Everything that a job names, read and checked: its models, submissions and other tables."""

    models: ModelSet
    intake: Intake
    reference: Mapping[RecordTable, pa.Table] = field(default_factory=dict)
    summary: Sequence[str] = ()
    """These lines tell the user how a file of regions was read."""
    unseen_tables: Sequence[str] = ()
    """These are the names of the tables whose content the store has not read before."""


@dataclass(frozen=True)
class AdmittedInput:
    """The result of the read stage: the part of the inputs and feeds that may enter the store."""

    submissions: Sequence[Submission]
    readings: Sequence[Reading]
    order: ReadOrder
    reference: Mapping[RecordTable, pa.Table]
    cursors: pa.Table
    """These rows say how far each feed has now been read."""
    pseudonyms: Pseudonyms
    read_at: Manifest
    """This is the store's commit at the end of the stage. The night's own commit is refused if the
    tables that it depends on have changed since."""


def read_job(job: Job, settings: Settings, store: Store | None, progress: Progress) -> Inputs:
    """Loads a job's models, and reads and checks its inputs, regions and other tables.

    Raises `InputError` for a fault of a whole file. It needs no store, and writes to none.
    """
    taxonomy = current_taxonomy(settings, store)
    models = ModelSet.load(settings.models, taxonomy.labels)
    intake = read_submissions(job, settings, taxonomy)
    unseen = unseen_tables(intake, store)
    for table, fault in tables_without_photos(unseen, intake, store, settings.intake):
        if not table.is_in_folder:
            raise InputError(fault)
        intake.set_aside(table, fault)
    if intake.faults and not (intake.submissions or settings.feeds.any):
        raise InputError("\n".join(intake.faults))
    for note in intake.notes:
        progress.note(note)
    summary: list[str] = []
    reference = read_reference(settings, job.regions, store, progress.note, summary.append)
    traps = reference.get(TRAPS, store.read(TRAPS) if store else TRAPS.rows([]))
    if len(traps) and (strays := _stray_days(traps)):
        progress.note(
            f"The table of traps has catches on {', '.join(strays)}, years before all others. "
            "They are kept but not counted: check the year."
        )
    return Inputs(models, intake, reference, summary, [table.name for table in unseen])


def read_submissions(job: Job, settings: Settings, taxonomy: Taxonomy) -> Intake:
    """Reads the submissions in a job's inputs.

    An input folder may also hold the store, or files that the settings name. Those are skipped.
    """
    others = [path for _, path in files_named((), job.regions, settings) if path]
    exclude = filter(None, [job.store, *others])
    return read_inputs(job.inputs, job.photo_root, settings.intake, exclude, taxonomy)


def unseen_tables(intake: Intake, store: Store | None) -> list[Reading]:
    """Returns the input's tables whose content the store has not read before."""
    seen = first_reads(store, intake.readings) if store else {}
    return [table for table in intake.readings if table.sha256 and table.name not in seen]


def _stray_days(traps: pa.Table) -> list[str]:
    """Returns the days on which the traps have catches years before all their others."""
    no_reports = SUBMISSIONS.rows([]).append_column("label", pa.array([], pa.string()))
    strays = query_relation("stray_trap_days", record_traps=traps, reviewed=no_reports)
    return list(map(str, strays["collected_on"].to_pylist()))


def read(night: Night, inputs: Inputs) -> AdmittedInput:
    """Pulls the feeds, and returns their submissions and the inputs', less any forgotten ones."""
    pulled = read_feeds(night)
    readings = [*inputs.intake.readings, *pulled.intake.readings]
    offered = Intake(readings).submissions
    pseudonyms, submissions = admit(night.store, night.settings, offered)
    if forgotten := len(offered) - len(submissions):
        night.progress.note(f"Left out {forgotten:,} submissions that were forgotten on request.")
    return AdmittedInput(
        submissions,
        readings,
        read_order(night.run, readings),
        inputs.reference,
        pulled.cursors,
        pseudonyms,
        night.store.snapshot().manifest,
    )
