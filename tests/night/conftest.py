import pytest

from bitesurv.clock import utc_now
from bitesurv.intake import read_inputs
from bitesurv.intake.submission import Reading
from bitesurv.models.model_set import ModelSet
from bitesurv.night.context import Night, Progress
from bitesurv.night.read import Inputs
from bitesurv.pipeline import record_night
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.runs import logged_run
from tests.demo.nights import models
from tests.workers import kept_pool


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def run(store):
    """A night up to its commit. It returns the tally, and how many photos each stage took."""

    def night(
        *inputs, store=store, reclassify=False, submissions=(), keep_rejected_days=90, **sections
    ):
        usual = {"models": models(), "downloads": {"enabled": False}}
        settings = Settings(store={"keep_rejected_days": keep_rejected_days}, **usual | sections)
        opened, progress = open_store(store, create=True), Progress()
        intake = read_inputs(list(map(str, inputs)), None, settings.intake)
        intake.readings.append(Reading("", "rows", list(submissions)))
        given = Inputs(ModelSet.load(settings.models), intake)
        with kept_pool() as pool, logged_run(opened, settings, utc_now()) as logged:
            pool.max_photos_without_ray = 10_000
            context = Night(opened, settings, given.models, pool, logged, progress)
            tally = record_night(context, given, reclassify)
        return tally, {stage: count.total for stage, count in progress.stages.items()}

    return night
