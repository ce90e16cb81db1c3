"""Runs `bitesurv train`, which turns labelled photos into a calibrated and measured model."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitesurv.errors import InputError
from bitesurv.models.arrays import Integers
from bitesurv.models.classifier import Scores, is_final, species_probabilities
from bitesurv.models.description import (
    GATE_CLASSES,
    MODEL_JSON,
    NEVER,
    EnsembleDescription,
    Stage,
    Task,
    Thresholds,
)
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.backbones import BACKBONES, NetworkFiles
from bitesurv.settings.night import IntakeSettings
from bitesurv.taxonomy import Taxonomy
from bitesurv.training.calibration import exit_threshold, threshold
from bitesurv.training.examples import (
    Example,
    check_classes,
    like_users_photos,
    load_examples,
    read_labels,
)
from bitesurv.training.features import FeatureCaches, TokenCache
from bitesurv.training.heads.rows import UNKNOWN, Features, TrainingSet
from bitesurv.training.heads.stage import FittedStage, fit_stage
from bitesurv.training.metrics import predict_examples
from bitesurv.training.recipes import Recipe, joint
from bitesurv.training.splits import fold_numbers, one_a_group, photo_hashes, without_copies
from bitesurv.training.store_photos import is_store, labelled_examples

Note = Callable[[str], object]


def read_examples(
    data: Sequence[str],
    subject: str | None,
    settings: IntakeSettings,
    note: Note,
    *,
    to_train: bool = False,
    most_a_store: int | None = None,
) -> list[Example]:
    """Reads labelled photos from class folders, tables and stores, and removes the copies.

    With `to_train`, it also checks that each class has enough photos.
    """
    stores = [location for location in data if is_store(location)]
    if stores and not subject:
        raise InputError("Say which of a store's labelled photos to use: --subject insect or skin.")
    rows = [
        row
        for location in data
        if location not in stores
        for row in read_labels(Path(location), settings)
    ]
    if to_train and not stores:
        check_classes(rows)  # This fails early, before any photo is read.
    examples, problems = load_examples(rows)
    for problem in problems:
        note(f"Skipped {problem}")
    examples += [e for x in stores for e in labelled_examples(x, str(subject), most_a_store)]
    if not examples:
        raise InputError(f"There is no usable labelled photo in {', '.join(data)}.")
    distinct = without_copies(examples)
    note(f"Photos: {len(distinct):,}, after removing {len(examples) - len(distinct):,} copies")
    if to_train:
        check_classes(distinct)
    return distinct


def check_free(folder: Path) -> None:
    """Raises `InputError` if a model or a file is at this path already."""
    if (folder / MODEL_JSON).exists() or folder.is_file():
        raise InputError(f"{folder} exists. Choose another folder, or delete it.")


def check_plan(recipe: Recipe) -> None:
    """Raises `InputError` if the epochs don't suit the recipe."""
    if recipe.teacher_epochs and not (recipe.teacher and BACKBONES[recipe.teacher].splits_at_top):
        raise InputError("--teacher-epochs goes with --architecture distilled.")
    if recipe.teacher and not recipe.epochs:
        raise InputError(f"{recipe.architecture} trains a student, so --epochs can't be 0.")
    if not recipe.epochs and any(not BACKBONES[name].checkpoint for name in recipe.networks):
        raise InputError(f"{recipe.architecture} has no published weights, so it needs --epochs.")


def train(
    recipe: Recipe, examples: Sequence[Example], folder: Path, caches: FeatureCaches
) -> Ensemble:
    """Trains a model on four fifths of the groups, measures it on the rest, and saves it."""
    folds = fold_numbers(examples, recipe.seed + 1)
    learnt = [example for example, fold in zip(examples, folds, strict=True) if fold]
    kept_out = [example for example, fold in zip(examples, folds, strict=True) if not fold]
    model = fit_model(recipe, learnt, folder, caches)
    results = predict_examples(
        model, one_a_group(like_users_photos(kept_out)), caches.as_in_the_night
    )
    measured = results.measured("a fifth of the groups, kept out of training; one photo a group")
    model = replace(model, description=model.description.model_copy(update={"measured": measured}))
    model.save()
    return model


def fit_model(
    recipe: Recipe, examples: Sequence[Example], folder: Path, caches: FeatureCaches
) -> Ensemble:
    """Trains a model's networks, and then fits its heads and its thresholds.

    Trained networks are written to the folder at once. The rest waits for `Ensemble.save`.
    """
    folds = fold_numbers(examples, recipe.seed)
    learnt = [example for example, fold in zip(examples, folds, strict=True) if fold]
    features = (_distil_networks if recipe.teacher else _train_networks)(
        recipe, learnt, folder, caches
    )
    return fit_heads(recipe, examples, folds, features, folder)


def fit_heads(
    recipe: Recipe,
    examples: Sequence[Example],
    folds: Integers,
    features: Mapping[str, Features],
    folder: Path,
) -> Ensemble:
    """Fits a model's heads and thresholds on its networks' features.

    No trained network may have seen the photos of fold 0, which calibrate the model.
    """
    rows = TrainingSet.of(recipe, examples, folds, features)
    fitted = [fit_stage(stage, rows.for_stage(stage, recipe), recipe) for stage in recipe.stages]
    description = EnsembleDescription(
        name=folder.resolve().name,
        task=_task(rows.classes),
        architecture=recipe.architecture,
        classes=rows.classes,
        species=rows.species,
        own_networks=tuple(recipe.trained),
        stages=tuple(each.stage for each in fitted),
        thresholds=Thresholds(
            precision=recipe.precision,
            certain_from=NEVER,
            species_precision=recipe.species_precision,
            species_from=NEVER,
        ),
        seed=recipe.seed,
        training_photos=len(examples),
        data_fingerprint=data_fingerprint(examples),
    )
    description = _with_thresholds(description, fitted[-1].out_of_fold, rows, recipe)
    early = (_with_exit(description, each, fitted[-1], rows, recipe) for each in fitted[:-1])
    description = description.model_copy(update={"stages": (*early, fitted[-1].stage)})
    # Early answers are a little less often right, so the thresholds are set again with them.
    description = _with_thresholds(description, _cascade_scores(description, fitted), rows, recipe)
    arrays: dict[str, NDArray[Any]] = {k: a for each in fitted for k, a in each.arrays.items()}
    return Ensemble(folder, description, arrays | {"trained_on": photo_hashes(examples)})


def _train_networks(
    recipe: Recipe, learnt: Sequence[Example], folder: Path, caches: FeatureCaches
) -> dict[str, Features]:
    """Trains networks as the recipe says, and returns a function for each one's features."""
    return {name: _train_network(name, recipe, learnt, folder, caches) for name in recipe.networks}


def _distil_networks(
    recipe: Recipe, learnt: Sequence[Example], folder: Path, caches: FeatureCaches
) -> dict[str, Features]:
    """Prepares the teacher, distils its students, and returns each one's function for features."""
    from bitesurv.training.distillation import distil

    name = str(recipe.teacher)
    alone = replace(recipe, stages=(joint("full", name),))
    place = folder if name in recipe.networks else caches.folder / "teachers" / folder.name
    teacher = _train_network(name, alone, learnt, place, caches.as_in_the_night)
    return {
        other: teacher
        if other == name
        else caches[distil(other, recipe, learnt, teacher, folder, caches.folder)].features
        for other in recipe.networks
    }


def _train_network(
    name: str, recipe: Recipe, learnt: Sequence[Example], folder: Path, caches: FeatureCaches
) -> Features:
    """Trains one network if the recipe says so, and returns a function for its features."""
    if name not in recipe.trained:
        return caches[NetworkFiles(name)].features
    if BACKBONES[name].splits_at_top:
        from bitesurv.training.fine_tuning import tune_top_blocks

        tokens = TokenCache(name, caches)
        tuning = replace(recipe, epochs=recipe.epochs_of(name))
        return partial(tokens.features, tune_top_blocks(name, tuning, learnt, folder, tokens))
    from bitesurv.training.fine_tuning import fine_tune

    return caches[fine_tune(name, recipe, learnt, folder, caches)].features


def data_fingerprint(examples: Sequence[Example]) -> str:
    """Returns a digest of the training photos and their labels, whatever their order."""
    lines = sorted(f"{e.sha256} {e.label} {e.species} {e.group}" for e in examples)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _task(classes: tuple[str, ...]) -> Task:
    """Infers what a model is for from its classes, such as "gate", "insect" or "skin"."""
    if classes == GATE_CLASSES:
        return "gate"
    labels = Taxonomy.bundled().labels
    return next((task for task in labels if set(classes) <= set(labels[task])), "other")


def _with_exit(
    model: EnsembleDescription,
    early: FittedStage,
    last: FittedStage,
    rows: TrainingSet,
    recipe: Recipe,
) -> Stage:
    """Returns an early stage with its `final_from`: the confidence from which the cascade stops.

    That follows from the recipe's `deferred_shares` if it has them, and otherwise from its
    `max_regret`.
    """
    if recipe.deferred_shares:
        share = recipe.deferred_shares[model.stages.index(early.stage)]
        confidences = [scores.classes.max() * scores.familiar for scores in early.out_of_fold]
        least = round(float(np.quantile(confidences, share)), 6) if share else 0
        return early.stage.model_copy(update={"final_from": least, "may_give_up": True})
    stops = np.array([is_final(model, scores) for scores in early.out_of_fold])
    first, full = (np.array([s.classes for s in each.out_of_fold]) for each in (early, last))
    # The last stage's own probabilities tell the loss with less noise than the labels do.
    regrets = full.max(axis=1) - full[np.arange(len(full)), first.argmax(axis=1)]
    regrets *= rows.validation_weights / rows.validation_weights.sum()
    affordable = exit_threshold(first.max(axis=1)[stops], regrets[stops], recipe.max_regret)
    return early.stage.model_copy(update={"final_from": affordable})


def _cascade_scores(model: EnsembleDescription, fitted: Sequence[FittedStage]) -> list[Scores]:
    """Returns each validation row's scores from the stage at which the cascade stops."""
    by_stage = [each.out_of_fold for each in fitted]
    return [next(s for s in photo if is_final(model, s)) for photo in zip(*by_stage, strict=True)]


def _certain_from(answers: Sequence[Scores], rows: TrainingSet, recipe: Recipe) -> float:
    """Returns the confidence from which answers on familiar photos reach the recipe's precision."""
    familiar = np.array([scores.familiar for scores in answers])
    probabilities = np.array([scores.classes for scores in answers])
    right = probabilities.argmax(axis=1) == rows.labels[rows.validation]
    weights = rows.validation_weights[familiar]
    confidences = probabilities.max(axis=1)[familiar]
    return threshold(confidences, right[familiar], weights, recipe.precision, recipe.margin)


def _with_thresholds(
    model: EnsembleDescription, answers: Sequence[Scores], rows: TrainingSet, recipe: Recipe
) -> EnsembleDescription:
    """Returns the description with its thresholds for certain labels and for species fitted."""
    certain_from = _certain_from(answers, rows, recipe)
    found = {"certain_from": certain_from, "species_from": _species_from(model, answers, rows)}
    return model.model_copy(update={"thresholds": model.thresholds.model_copy(update=found)})


def _species_from(
    model: EnsembleDescription, answers: Sequence[Scores], rows: TrainingSet
) -> float:
    """Returns the probability from which a named species is right often enough, or else `NEVER`."""
    guesses = []
    weights = rows.species_validation_weights
    for scores, row, weight in zip(answers, rows.validation, weights, strict=True):
        best = int(scores.classes.argmax())
        named = species_probabilities(model, scores, model.classes[best])
        truth = rows.species_labels[row]
        if named and (truth != UNKNOWN or rows.labels[row] != best):
            name = max(named, key=named.__getitem__)
            is_right = truth != UNKNOWN and model.species[truth][1] == name
            guesses.append((named[name], is_right, weight))
    if not guesses:
        return NEVER
    confidence, right, weights = map(np.array, zip(*guesses, strict=True))
    return threshold(confidence, right, weights, model.thresholds.species_precision)
