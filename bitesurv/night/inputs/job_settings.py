"""Which settings a night runs with: those that it is given, or else the store's."""

from pathlib import Path

from bitesurv.filesystems.layout import DEMO
from bitesurv.night.context import Job
from bitesurv.settings import Settings
from bitesurv.settings.night import ModelSettings
from bitesurv.settings.values import overridden
from bitesurv.store.demo import is_demo
from bitesurv.store.lock import Notify
from bitesurv.store.record.commits import Store
from bitesurv.store.settings import stored_settings


def settings_of(job: Job, store: Store | None) -> Settings:
    """The settings that the job runs with, and that the store has from then on."""
    is_on_demo, settings = is_demo(job.store), job.settings
    if settings is None:
        settings = stored_settings(store) if store else Settings()
        if is_on_demo and job.inputs:
            settings = _after_demo(settings)
        if job.regions:
            settings = _with_regions(settings, h3_resolution=None)
    elif is_on_demo and not (job.inputs or (job.pulls_feeds and settings.feeds.any)):
        no_feeds = dict.fromkeys(settings.feeds.queries)
        settings = overridden(settings, {"report": {"drawn_data": True}, "feeds": no_feeds})
    if job.regions and settings.surveillance.regions.file:  # or the next night would go back to it
        settings = _with_regions(settings, file=None)
    return settings


def without_lost_files(settings: Settings, notify: Notify) -> Settings:
    """Stored settings may name a file that has since gone. The store still has what it held."""

    def is_lost(what: str, path: object) -> bool:
        lost = isinstance(path, Path) and not path.exists()
        if lost:
            notify(f"{path} is no longer there, so the store keeps the {what} that it last read.")
        return lost

    surveillance = settings.surveillance
    if is_lost("regions", surveillance.regions.file):
        settings = _with_regions(settings, file=None)
    lost = {name: None for name, path in surveillance.tables if is_lost(name, path)}
    return overridden(settings, {"surveillance": {"tables": lost}})


def _after_demo(settings: Settings) -> Settings:
    """A user's own input ends the demo. What the user has set since stays, and the rest goes."""
    settings = overridden(settings, {"report": {"drawn_data": False}})
    if Path(settings.models.gate).parent.parent.name == DEMO:  # the store may have been moved
        return settings.model_copy(update={"models": ModelSettings()})
    return settings


def _with_regions(settings: Settings, **keys: None) -> Settings:
    return overridden(settings, {"surveillance": {"regions": keys}})
