"""Prepares the demo's night. It trains small models on drawings, and writes input files that a user
can look at and copy."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from bitesurv.demo.drawings import DRAWERS, draw
from bitesurv.demo.season import write_season
from bitesurv.errors import InputError
from bitesurv.filesystems.layout import DEMO
from bitesurv.models.arrays import Floats
from bitesurv.models.description import EnsembleDescription, Stage, Task, Thresholds
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.network import Device, Network
from bitesurv.night.context import Job, Progress
from bitesurv.pipeline import run_night
from bitesurv.settings import load_settings
from bitesurv.store.demo import FILES, HEADING, SETTINGS, clear_demo, is_demo
from bitesurv.store.lock import StoreLock
from bitesurv.store.opening import find_store, open_store, read_store
from bitesurv.store.record.schemas import RUNS
from bitesurv.training.examples import Example
from bitesurv.training.heads.layers import Dense
from bitesurv.training.metrics import ModelResults

TASKS: tuple[Task, ...] = ("gate", "insect", "skin")

_NETWORK = "mobilenet_v3_small"
_STAGE = Stage(name="drawn", networks=(_NETWORK,), combination="joint")
_CERTAIN_FROM = 0.6
# Half of the drawings are used to fit a model, and half to measure it.
_DRAWINGS_OF_A_KIND = 60


def write_models(folder: Path, seed: int) -> None:
    """Trains a model on drawings for each of `TASKS`, and writes each as an ordinary model
    folder."""
    # The extra 1 makes these drawings differ from the season's, which use the same seed.
    random = np.random.default_rng([seed, 1])
    kinds = [kind for kind in DRAWERS for _ in range(_DRAWINGS_OF_A_KIND)]
    network = Network(NetworkFiles(_NETWORK), Device())
    features = network.features([draw(subject, label, random) for subject, label in kinds])
    subjects, labels = np.array(kinds).T
    for task in TASKS:
        chosen = np.full(len(kinds), True) if task == "gate" else subjects == task
        rows, answers = features[chosen], (subjects if task == "gate" else labels)[chosen]
        _fit_model(folder / task, task, rows, answers, seed).save()


def _fit_model(
    folder: Path, task: Task, features: Floats, labels: NDArray[np.str_], seed: int
) -> Ensemble:
    """Returns a model for one task. Its logistic regression is fitted on the even rows of the
    features, and its accuracy is measured on the odd ones."""
    head = LogisticRegression(max_iter=500).fit(features[::2], labels[::2])
    thresholds = Thresholds(
        precision=0, certain_from=_CERTAIN_FROM, species_precision=1, species_from=1
    )
    description = EnsembleDescription(
        name=f"demo_{task}",
        task=task,
        architecture=_NETWORK,
        classes=tuple(map(str, head.classes_)),
        stages=(_STAGE,),
        thresholds=thresholds,
        seed=seed,
        training_photos=len(labels[::2]),
        data_fingerprint="drawings",
    )
    arrays = Dense(head.coef_.T, head.intercept_).arrays(f"{_STAGE.name}.joint")
    scores = Ensemble(folder, description, arrays).stage_scores(_STAGE, [features[1::2]])
    unseen = [Example("", b"", label, group="") for label in labels[1::2].tolist()]
    results = ModelResults.of(description, unseen, scores)
    measured = results.measured("on drawings that played no part in fitting")
    thresholds = thresholds.model_copy(update={"precision": measured.accuracy_when_certain or 0})
    found = {"thresholds": thresholds, "measured": measured}
    return Ensemble(folder, description.model_copy(update=found), arrays)


def prepare_demo(store: Path, photo_weeks: int, seed: int) -> Job:
    """Sets up the demo's store, loads the season's history as an earlier night, and returns the job
    that classifies the photos. Raises `InputError` if the store holds a user's own data."""
    if (
        find_store(store)
        and not is_demo(store)
        and any(read_store(store).read(RUNS)["night"].to_pylist())
    ):
        raise InputError(f"{store} holds data of yours. Give the demo another --store.")
    opened = open_store(store, create=True)
    with StoreLock(opened.files):
        clear_demo(opened)
    folder = store / DEMO
    if any((folder / name).exists() for name in FILES):
        raise InputError(f"{folder} holds files of yours. Give the demo another --store.")
    folder.mkdir(0o700, exist_ok=True)
    models = "".join(f'{task} = "models/{task}"\n' for task in TASKS)
    # The detector was trained on photos, and does not recognise drawings.
    models += "find_insects = false\n"
    (store / SETTINGS).write_bytes(
        f"{HEADING}\n[models]\n{models}\n[report]\ndrawn_data = true\n".encode()
    )
    write_models(folder / "models", seed)
    last_sunday = date.today() - timedelta(days=date.today().isoweekday())
    history, photos = write_season(folder, last_sunday, photo_weeks, seed)
    settings = load_settings(store / SETTINGS)
    run_night(Job([str(history)], str(store), settings), Progress())
    return Job([str(photos)], str(store), settings)
