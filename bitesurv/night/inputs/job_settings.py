"""This module chooses a night's settings: those that it is given, or else the store's."""

from pathlib import Path

from bitesurv.filesystems.layout import DEMO
from bitesurv.night.context import Job
from bitesurv.settings import Settings
from bitesurv.settings.night import ModelSettings
from bitesurv.settings.values import with_overrides
from bitesurv.store.demo import is_demo
from bitesurv.store.lock import Notify
from bitesurv.store.record.commits import Store
from bitesurv.store.settings import stored_settings


def settings_of(job: Job, store: Store | None) -> Settings:
    """Returns the settings that the job runs with, and that the store keeps from then on."""
    is_on_demo, settings = is_demo(job.store), job.settings
    if settings is None:
        settings = stored_settings(store) if store else Settings()
        if is_on_demo and job.inputs:
            settings = _after_demo(settings)
        if job.regions:
            settings = _with_regions(settings, h3_resolution=None)
    elif is_on_demo and not (job.inputs or (job.pulls_feeds and settings.feeds.any)):
        no_feeds = dict.fromkeys(settings.feeds.queries)
        settings = with_overrides(settings, {"report": {"drawn_data": True}, "feeds": no_feeds})
    # `--regions` replaces the settings' file, or else the next night would go back to that file.
    if job.regions and settings.surveillance.regions.file:
        settings = _with_regions(settings, file=None)
    return settings


def without_lost_files(settings: Settings, notify: Notify) -> Settings:
    """Returns the settings without any file of regions or table that no longer exists.

    The user is told of each. The store keeps what it last read from the file.
    """

    def is_lost(what: str, path: object) -> bool:
        """Says whether a file has gone, and tells the user if it has."""
        lost = isinstance(path, Path) and not path.exists()
        if lost:
            notify(f"{path} is no longer there, so the store keeps the {what} that it last read.")
        return lost

    surveillance = settings.surveillance
    if is_lost("regions", surveillance.regions.file):
        settings = _with_regions(settings, file=None)
    lost = {name: None for name, path in surveillance.tables.files.items() if is_lost(name, path)}
    return with_overrides(settings, {"surveillance": {"tables": lost}})


def _after_demo(settings: Settings) -> Settings:
    """Returns a demo store's settings without the demo's own, for the user's first real input.

    What the user has set since the demo stays.
    """
    settings = with_overrides(settings, {"report": {"drawn_data": False}})
    # The demo's models are recognised by their folder's name, since the store may have been moved.
    if Path(settings.models.gate).parent.parent.name == DEMO:
        return settings.model_copy(update={"models": ModelSettings()})
    return settings


def _with_regions(settings: Settings, **keys: None) -> Settings:
    """Returns the settings with these keys of `[surveillance.regions]` set to None."""
    return with_overrides(settings, {"surveillance": {"regions": keys}})
