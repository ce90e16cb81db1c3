"""This module runs a night: it calls the stages in order, from reading the input to publishing the
tables and sending the alerts. Each stage has its own module in `bitesurv/night/`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bitesurv.clock import utc_now
from bitesurv.errors import IncompleteError, cause_of, storage_faults
from bitesurv.executor.pool import Pool
from bitesurv.night.alert import deliver_alerts
from bitesurv.night.classify import classify
from bitesurv.night.commit import NightCounts, commit
from bitesurv.night.context import Job, Night, Progress
from bitesurv.night.dedup import dedup
from bitesurv.night.download import download
from bitesurv.night.inputs.files import files_named, note_files
from bitesurv.night.inputs.job_settings import settings_of, without_lost_files
from bitesurv.night.inputs.refusals import (
    raise_unread_inputs,
    refuse_private_hosts,
    refuse_wrong_call,
)
from bitesurv.night.inspect import Inspection
from bitesurv.night.new_rules import commit_settings
from bitesurv.night.publish import PublishResult, publish
from bitesurv.night.read import Inputs, read, read_job
from bitesurv.settings import Settings
from bitesurv.store.demo import clear_demo, is_demo
from bitesurv.store.lock import StoreLock
from bitesurv.store.opening import find_store, open_store, read_store
from bitesurv.store.privacy.takedowns import erase_taken_down
from bitesurv.store.runs import logged_run
from bitesurv.store.upkeep import delete_leftover_files, finish_erasure, has_erased_photos
from bitesurv.store.working_copies import expire_working_copies
from bitesurv.surveillance.alerts.channels import missing_secrets


@dataclass(frozen=True)
class NightResult:
    """The outcome of a finished night: how its submissions fared, and what was published."""

    run_id: str
    tally: NightCounts
    published: PublishResult
    inputs_summary: tuple[str, ...] = ()
    sent: int = 0
    """The alerts that were delivered. One that went by both webhook and mail counts twice."""


def run_night(job: Job, progress: Progress, pool: Pool | None = None) -> NightResult:
    """Runs a whole night: records the job's input, publishes the tables and sends the alerts.

    Whatever fails, the last good tables stay, and running the job again carries on.
    """
    pool = pool or Pool(job.address)
    with _locked_night(job, progress, pool) as (night, inputs):
        store, settings = night.store, night.settings
        with pool:
            counts = record_night(night, inputs, job.reclassify)
        # The readings are freed first, since a large input takes as much memory as publishing.
        inputs.intake.readings.clear()
        published = _publish(night)
        try:
            sent = deliver_alerts(store, settings)
        finally:
            expire_working_copies(store, settings.store.kept_since(utc_now()))
            delete_leftover_files(store)
        for missing in missing_secrets(settings.alerts):
            progress.note(f"No alert waits, but the next one can't be sent: {missing}.")
        raise_unread_inputs(night.run, inputs.intake.faults)
        night.run.finish(published.built_at)
    return NightResult(night.run.run_id, counts, published, tuple(inputs.summary), sent)


def record_night(night: Night, inputs: Inputs, reclassify: bool = False) -> NightCounts:
    """Runs the stages from reading to the commit, and returns the counts of tonight's input.

    Each stage hands its rows to the next. Nothing is published yet.
    """
    admitted = read(night, inputs)
    submissions = download(night, admitted.submissions)
    refuse_private_hosts(inputs.unseen_tables, submissions, night.settings.intake)
    inspection = Inspection(night, submissions, reclassify)
    classified = classify(night, inspection)
    verdicts = dedup(night, inspection, classified)
    counts = commit(night, admitted, submissions, inspection, verdicts)
    erase_taken_down(night.store)
    return counts


def change_settings(location: str, settings: Settings, progress: Progress) -> PublishResult:
    """Gives a store new settings, in a run that has no input.

    The run reads the regions and the tables that the settings name, and then publishes.
    """
    job = Job([], location, settings, pulls_feeds=False)
    with _locked_night(job, progress, Pool(None)) as (night, inputs):
        commit_settings(night, inputs.reference)
        for line in inputs.summary:
            progress.note(line)
        published = _publish(night)
        night.run.finish(published.built_at)
    return published


def _publish(night: Night) -> PublishResult:
    """Publishes the night, after finishing any erasure of photos that is still pending."""
    if has_erased_photos(night.store):
        finish_erasure(night.store)
    return publish(night.store, finishing=night.run.run_id)


@contextmanager
def _locked_night(job: Job, progress: Progress, pool: Pool) -> Iterator[tuple[Night, Inputs]]:
    """Opens and locks the store, starts the run's log, and yields the night with its inputs.

    A fault of the storage becomes an `IncompleteError` that says what is left to do.
    """
    try:
        existing_store = find_store(job.store)
        settings = settings_of(job, existing_store and read_store(job.store))
        has_input = bool(job.inputs) or (job.pulls_feeds and settings.feeds.any)
        refuse_wrong_call(job, settings)
        ends_demo = has_input and not settings.report.drawn_data and is_demo(job.store)
        # A first night that is refused must neither make a store nor clear away the demo.
        is_first = has_input and (ends_demo or not existing_store)
        inputs = read_job(job, settings, None, progress) if is_first else None

        store = open_store(job.store, create=has_input, notify=progress.note)
        with StoreLock(store.files, progress.note):
            if ends_demo and clear_demo(store):
                progress.note("Deleted the demo that was in this store.")
            else:
                # The process that held the lock before us may have changed the settings.
                settings = settings_of(job, store)
            pool.max_photos_without_ray = settings.night.max_photos_without_ray
            readable_settings = (
                settings if job.settings else without_lost_files(settings, progress.note)
            )
            with logged_run(store, settings, job.started_at) as run:
                note_files(run, files_named(job.inputs, job.regions, readable_settings))
                if not inputs or run.night > 1:
                    inputs = read_job(job, readable_settings, store, progress)
                yield Night(store, settings, inputs.models, pool, run, progress), inputs
    except storage_faults() as error:
        raise IncompleteError(
            f"{cause_of(error)}\nLeft to do: {progress.left}. The last tables and map stand. "
            "Once that is mended, run the same command to carry on."
        ) from error
