"""Runs `bitesurv train --from`: adapts a model, calibrates it, and compares it with the old one.

Each photo is answered by heads that were moved without its reporter's photos. Those answers
calibrate and measure the model, which is then moved with all the photos.
"""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from bitesurv.errors import InputError
from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.classifier import Scores, is_final, softmax
from bitesurv.models.description import EnsembleDescription, Stage
from bitesurv.models.ensemble import ADAPTED_ON, LOG_EPSILON, Ensemble
from bitesurv.models.model_set import load_classifier
from bitesurv.settings.night import ModelSettings
from bitesurv.training.adaptation.comparison import ModelComparison
from bitesurv.training.adaptation.heads import LabelledFeatures, with_new_heads
from bitesurv.training.adaptation.weighting import Weighting
from bitesurv.training.calibration import temperature, threshold
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches
from bitesurv.training.heads.rows import UNKNOWN, species_label
from bitesurv.training.metrics import ModelResults
from bitesurv.training.recipes import plain_view
from bitesurv.training.splits import FOLDS, photo_hashes, was_trained_on

MOST_PHOTOS = 3000  # A store gives this many at most, since more add minutes and little else.
FEWEST_TESTED = 20
HALFWAY_PHOTOS = 50  # A temperature moves halfway toward what this many photos say.
FAMILIAR_SHARE = 0.95


@dataclass(frozen=True)
class Adapted:
    """A model that is not saved yet, and how it compares with the one that it came from."""

    model: Ensemble
    comparison: ModelComparison

    def save(self, folder: Path) -> None:
        """Writes the model with copies of its networks, so that the folder stands alone."""
        folder.mkdir(parents=True, exist_ok=True)
        for network in self.model.networks:
            for path in (network.own_weights, network.graph) if network.own_weights else ():
                shutil.copyfile(path, folder / path.name)
        replace(_described(self.model, name=folder.resolve().name), folder=folder).save()


@dataclass(frozen=True)
class _Folds:
    """For each fold, the photos in it and the model whose heads were moved without them."""

    photos: LabelledFeatures
    rows: list[Integers]
    models: list[Ensemble]

    def each(self, work: Callable[[Ensemble, LabelledFeatures], Sequence[Any]]) -> list[Any]:
        """Applies `work` to each fold, and returns its results in the order of the photos."""
        pairs = zip(self.models, self.rows, strict=True)
        found = [x for model, rows in pairs for x in work(model, self.photos.take(rows))]
        return [found[number] for number in np.argsort(np.concatenate(self.rows))]


def model_to_adapt(
    name: str | None, subject: str | None, in_force: ModelSettings
) -> tuple[Ensemble, str]:
    """Returns the named model, or else the subject's model in force, along with its subject."""
    if not (name or subject):
        raise InputError("Say which model to adapt: --subject insect or skin.")
    model = load_classifier(name or getattr(in_force, str(subject)))
    if not isinstance(model, Ensemble):
        raise InputError(
            f"{model.description.name} is an ONNX classifier, which can't be adapted. Adapt "
            "another model with --from, or train a new one with --architecture."
        )
    task = model.description.task
    if subject and task != subject and task != "other":
        raise InputError(f"{model.description.name} is a model for {task}, and not for {subject}.")
    return model, subject or task


def adapt(
    old: Ensemble,
    examples: Sequence[Example],
    answers: Mapping[str, int],
    caches: FeatureCaches,
    note: Callable[[str], object],
    *,
    full_ensemble: bool = False,
) -> Adapted:
    """Adapts a model to these photos. `answers` counts their store's photos by the night's answer.

    A stage that only `full_ensemble` asks is a download, and is left out unless that is given.
    """
    source, classes = f"{old.description.name}@{old.version}", old.description.classes
    old = _with_stages_in_use(old, full_ensemble)
    if others := sorted({each.label for each in examples} - set(classes)):
        note(f"Left out the photos of {', '.join(others)}, for which the model has no class.")
    examples = [each for each in examples if each.label in classes]
    tested = _unseen_rows(old, examples)
    views = list(map(plain_view, examples))
    photos = LabelledFeatures(
        {files.architecture: caches[files].features(views) for files in old.networks},
        np.array([classes.index(each.label) for each in examples]),
        np.array([species_label(each, old.description.species) for each in examples]),
    )
    unseen = [examples[row] for row in tested.tolist()]
    splits = _splits_by_reporter(examples, note)
    held_out = [np.flatnonzero(np.isin(tested, rows)) for _, rows in splits]
    kept = [(learnt, rows) for (learnt, _), rows in zip(splits, held_out, strict=True) if len(rows)]
    models = [with_new_heads(old, photos.take(learnt)) for learnt, _ in kept]
    folds = _Folds(photos.take(tested), [rows for _, rows in kept], models)

    weighting = Weighting.of(unseen, answers)
    stages = tuple(_calibrated(stage, folds, weighting) for stage in old.description.stages)
    description = old.description.model_copy(update={"stages": stages})
    scores = folds.each(
        lambda model, rows: _scores(_described(model, stages=stages), rows, full_ensemble)
    )
    description = _with_safe_threshold(description, scores, folds.photos.labels, weighting.weights)
    old_scores = _scores(old, folds.photos, full_ensemble)
    before = ModelResults.of(old.description, unseen, old_scores)
    after = ModelResults.of(description, unseen, scores)

    arrays = dict(with_new_heads(old, photos).arrays)
    if _species_right(scores, folds.photos) < _species_right(old_scores, folds.photos):
        arrays |= {key: array for key, array in old.arrays.items() if ".species." in key}
    earlier = old.arrays.get(ADAPTED_ON, np.zeros(0, np.uint64))
    arrays[ADAPTED_ON] = np.union1d(earlier, photo_hashes(examples))
    method = (
        f"adapted from {source}; cross-validated by reporter, and weighted to the store's photos"
    )
    model = _described(
        replace(old, description=description, arrays=arrays),
        measured=weighting.measured(after, old.description.measured, method),
        training_photos=description.training_photos + len(arrays[ADAPTED_ON]) - len(earlier),
    )
    return Adapted(model, ModelComparison.of(before, after, weighting.weights))


def _described(model: Ensemble, **changes: object) -> Ensemble:
    return replace(model, description=model.description.model_copy(update=changes))


def _with_stages_in_use(model: Ensemble, full_ensemble: bool) -> Ensemble:
    """Returns the model without the stages that no photo reaches."""
    stages = model.description.stages if full_ensemble else model.stages_asked(full_ensemble=False)
    unused = tuple(f"{stage.name}." for stage in model.description.stages[len(stages) :])
    used = {name for stage in stages for name in stage.networks}
    own = tuple(name for name in model.description.own_networks if name in used)
    arrays = {key: array for key, array in model.arrays.items() if not key.startswith(unused)}
    return _described(replace(model, arrays=arrays), stages=stages, own_networks=own)


def _unseen_rows(old: Ensemble, examples: Sequence[Example]) -> Integers:
    """Returns the positions of the photos that the old model was not fitted on.

    Its having seen a reporter's other photos can only flatter it, so those photos stay.
    """
    singly = [replace(each, group=each.sha256) for each in examples]
    rows = np.flatnonzero(~was_trained_on(old, singly)) if examples else np.zeros(0, int)
    if len(rows) < FEWEST_TESTED:
        raise InputError(
            f"Only {len(rows)} labelled photos are new to {old.description.name}, and it takes "
            f"{FEWEST_TESTED} to compare two models. Review more photos first."
        )
    return rows


def _splits_by_reporter(
    examples: Sequence[Example], note: Callable[[str], object]
) -> list[tuple[Integers, Integers]]:
    """Returns for each fold the positions of the photos outside it, and of those in it."""
    groups = [each.group for each in examples]
    if len(set(groups)) == 1:
        note(
            "All the photos are one reporter's, so the test says nothing of other people's photos."
        )
        groups = [each.sha256 for each in examples]
    return list(GroupKFold(min(FOLDS, len(set(groups)))).split(groups, groups=groups))


def _stage_scores(model: Ensemble, stage: Stage, photos: LabelledFeatures) -> list[Scores]:
    return model.stage_scores(stage, [photos.features[name] for name in stage.networks])


def _scores(model: Ensemble, photos: LabelledFeatures, full_ensemble: bool) -> list[Scores]:
    """Returns each photo's scores from the stage at which the cascade stops."""
    stages = model.stages_asked(full_ensemble=full_ensemble)
    by_photo = zip(*(_stage_scores(model, stage, photos) for stage in stages), strict=True)
    return [next(x for x in each if is_final(model.description, x)) for each in by_photo]


def _calibrated(stage: Stage, folds: _Folds, weighting: Weighting) -> Stage:
    """Returns a stage whose temperature suits the new photos, and to which they are familiar."""
    scores = folds.each(lambda model, photos: _stage_scores(model, stage, photos))
    logits = np.log(np.array([each.classes for each in scores]) + LOG_EPSILON)
    fitted = temperature(logits, folds.photos.labels, weighting.weights, softmax)
    trust = weighting.effective_photos / (weighting.effective_photos + HALFWAY_PHOTOS)
    # It never falls, since that would also make the model surer of the classes that labels lack.
    changes = {"temperature": stage.temperature * max(fitted**trust, 1)}
    if stage.max_novelty is not None:
        distances = folds.each(
            lambda model, x: model.novelty_indexes[stage].novelty(x.joined(stage.networks)).tolist()
        )
        most = np.quantile(
            distances, FAMILIAR_SHARE, weights=weighting.weights, method="inverted_cdf"
        )
        changes["max_novelty"] = max(stage.max_novelty, float(most))
    return stage.model_copy(update=changes)


def _with_safe_threshold(
    model: EnsembleDescription, scores: Sequence[Scores], labels: Integers, weights: Floats
) -> EnsembleDescription:
    """Returns the description with its old threshold for certainty, unless that is clearly too low.

    Calibrated answers above a threshold are right at least that often, however the photos were
    chosen. Fitting it anew to hard photos would leave the model certain of nothing.
    """
    chances, old = np.array([each.classes for each in scores]), model.thresholds.certain_from
    rows = (chances.max(axis=1) >= old) & (weights > 0)
    if not rows.any():
        return model
    confidences, right = chances.max(axis=1)[rows], (chances.argmax(axis=1) == labels)[rows]
    as_photos = weights[rows] * weights[rows].sum() / (weights[rows] ** 2).sum()
    promised = min(model.thresholds.precision, old)
    if (
        np.average(right, weights=as_photos)
        + 2 * np.sqrt(promised * (1 - promised) / as_photos.sum())
        >= promised
    ):
        return model
    raised = max(old, threshold(confidences, right, as_photos, promised, margin=0))
    return model.model_copy(
        update={"thresholds": model.thresholds.model_copy(update={"certain_from": raised})}
    )


def _species_right(scores: Sequence[Scores], photos: LabelledFeatures) -> int:
    """Counts the photos whose species gets most of its class's probability."""
    pairs = zip(scores, photos.species, strict=True)
    return sum(each.species[truth] > 0.5 for each, truth in pairs if truth != UNKNOWN)
