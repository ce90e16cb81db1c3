"""The `bitesurv train`, `evaluate`, `export` and `fetch` commands work on models."""

import json
import os
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bitesurv.cli.common import ConfigOption, stderr, stdout
from bitesurv.errors import IncompleteError, InputError

if TYPE_CHECKING:
    from bitesurv.models.description import MeasuredResults
    from bitesurv.settings.night import IntakeSettings
    from bitesurv.training.features import FeatureCaches

DataArgument = Annotated[
    list[str],
    typer.Argument(metavar="DATA", help="Class folders, labels tables, or reviewed stores."),
]
SubjectOption = Annotated[
    Literal["insect", "skin"] | None, typer.Option(help="Which labelled photos of a store to use.")
]
CacheOption = Annotated[
    Path, typer.Option(metavar="DIR", help="Where features and checkpoints are kept, to resume.")
]
PrecisionOption = Annotated[
    float, typer.Option(min=0.5, max=0.999, help="The share of certain answers that must be right.")
]
_CACHE = Path(".cache")


def train(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    subject: SubjectOption = None,
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Adapt this model. For a store, by default its own."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write an adapted model even if it is no better.")
    ] = False,
    architecture: Annotated[
        str | None,
        typer.Option(
            help="Train a new model: cascade (the default without a store), texture_cascade, "
            "distilled, texture_distilled, deepbitenet, mosqnet_sa, or a network."
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        typer.Option(min=0, help="Epochs of training the networks; 0 leaves them frozen."),
    ] = None,
    teacher_epochs: Annotated[
        int | None, typer.Option(min=0, help="Epochs of tuning DINOv2 first, for `distilled`.")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            min=0.5,
            max=0.999,
            help="The share of a new model's certain answers that must be right. By default 0.9.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Fixes the result.")] = 0,
    cache: CacheOption = _CACHE,
    config: ConfigOption = None,
) -> None:
    """Adapt a model to your reviewed photos, or train a new one on labelled photos.

    Example: bitesurv train store --subject insect --out models/ours

    Example: bitesurv train photos --architecture cascade --out models/new
    """
    from bitesurv.training import train as training
    from bitesurv.training.recipes import recipe_named
    from bitesurv.training.store_photos import is_store

    training.check_free(out)
    options = {"epochs": epochs, "teacher_epochs": teacher_epochs, "precision": precision}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if start_from or (not architecture and any(map(is_store, data))):
        if unfit := [*["architecture"] * bool(architecture), *given]:
            raise InputError(
                f"--{unfit[0].replace('_', '-')} is for a new model. To train one, give "
                "--architecture and no --from."
            )
        _adapt(data, start_from, subject, out, force, cache, config)
        return
    recipe = replace(recipe_named(architecture or "cascade"), seed=seed, **given)
    training.check_plan(recipe)
    if recipe.epochs or recipe.stages[-1].combination == "stack":
        require_tensorflow()
    examples = training.read_examples(
        data, subject, _intake_settings(config), stderr.print, to_train=True
    )
    model = training.train(recipe, examples, out, _feature_caches(cache))
    if model.description.measured:
        stdout.print(
            f"On photos kept out of training: {_accuracy_in_words(model.description.measured)}"
        )
    stdout.print(f"Model: {out}")


def _adapt(
    data: list[str],
    start_from: str | None,
    subject: str | None,
    out: Path,
    force: bool,
    cache: Path,
    config: Path | None,
) -> None:
    """Adapts a model to the labelled photos, and writes it if it is better or `force` is given."""
    from bitesurv.settings import load_settings
    from bitesurv.store.opening import read_store
    from bitesurv.store.settings import settings_for_call
    from bitesurv.training.adaptation.adapt import MOST_PHOTOS, adapt, model_to_adapt
    from bitesurv.training.store_photos import is_store, nights_answers
    from bitesurv.training.train import read_examples

    stores = list(filter(is_store, data))
    settings = (
        settings_for_call(read_store(stores[0]), config, stderr.print)
        if stores
        else load_settings(config)
    )
    old, subject = model_to_adapt(start_from, subject, settings.models)
    stderr.print(f"Adapting {old.description.name}@{old.version}")
    examples = read_examples(data, subject, settings.intake, stderr.print, most_a_store=MOST_PHOTOS)
    answers = sum((Counter(nights_answers(store, subject)) for store in stores), Counter[str]())
    caches = _feature_caches(cache, int8=settings.models.int8)
    adapted = adapt(
        old, examples, answers, caches, stderr.print, full_ensemble=settings.models.full_ensemble
    )
    stdout.print(*adapted.comparison.lines(), sep="\n")
    if not (adapted.comparison.is_better or force):
        raise IncompleteError("Nothing was written. Keep the old model, or give --force.")
    adapted.save(out)
    if stores and (measured := adapted.model.description.measured):
        stdout.print(
            f"Allowing for which photos were labelled, expect it to be right on "
            f"{measured.accuracy:.0%} of all your photos, and certain of {measured.coverage:.0%}."
        )
    setting = f"{subject} = {json.dumps(str(out.resolve()))}"
    stdout.print(f"To use it, set `{setting}` under [models] in your settings.")
    stdout.print(f"Model: {out}")


def evaluate(
    data: DataArgument,
    models: Annotated[
        list[str],
        typer.Option(
            "--model", metavar="MODEL", help="A folder or bundled name. Repeat to compare."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "evaluation.html"
    ),
    calibrate: Annotated[
        bool,
        typer.Option(
            "--calibrate", help="Calibrate an ONNX classifier on the photos, and save it."
        ),
    ] = False,
    save_to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save a calibrated copy here, not over the model."),
    ] = None,
    precision: PrecisionOption = 0.9,
    subject: SubjectOption = None,
    cache: CacheOption = _CACHE,
    config: ConfigOption = None,
) -> None:
    """Measure models on labelled photos that they never saw, and write a page.

    The page has precision, recall and F1 by class with intervals, the confusion matrix, ROC
    curves, calibration, and results by source and for darker skin. Several models are compared by
    McNemar's test, with Bonferroni's correction.

    Example: bitesurv evaluate photos --model models/ours --model insects
    """
    from bitesurv.models.model_set import load_classifier
    from bitesurv.training import calibration
    from bitesurv.training.evaluation import render
    from bitesurv.training.examples import like_users_photos
    from bitesurv.training.metrics import predict_examples
    from bitesurv.training.splits import fair_test
    from bitesurv.training.train import read_examples

    if calibrate and len(models) > 1:
        raise InputError("--calibrate takes one --model.")
    if save_to and not calibrate:
        raise InputError("--save-to goes with --calibrate.")
    if save_to and save_to.exists():
        raise InputError(f"{save_to} exists. Choose another folder, or delete it.")
    loaded = {name: load_classifier(name) for name in models}
    raw = calibration.uncalibrated(loaded[models[0]]) if calibrate else None
    examples = read_examples(data, subject, _intake_settings(config), stderr.print)
    test = (
        fair_test([raw], like_users_photos(examples))
        if raw
        else fair_test([*loaded.values()], examples)
    )
    stderr.print(f"Left out {test.trained_on:,} photos that a model was trained or calibrated on.")
    caches = _feature_caches(cache).as_in_the_night
    if raw:
        calibrated, found = calibration.calibrate(raw, test.examples, precision, caches.device)
        calibration.save_calibrated(calibrated, save_to or raw.folder)
        results, description = {models[0]: found}, calibrated.description
        if lacking := sorted(set(description.classes) - set(found.classes)):
            stderr.print(f"No photo of {', '.join(lacking)}, so errors on those are not measured.")
        stdout.print(
            f"Calibrated {save_to or raw.folder}: temperature {description.temperature:.2f}, "
            f"certain from {description.certain_from:.2f}"
        )
    else:
        results = {name: predict_examples(m, test.examples, caches) for name, m in loaded.items()}
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(render(results, test), encoding="utf-8")
    for name, each in results.items():
        stdout.print(f"{name}: {_accuracy_in_words(each.measured(''))}")
    stdout.print(f"Page: {out}")


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A folder or bundled name.")],
    data: Annotated[
        Path, typer.Option("--check-on", metavar="DATA", help="Class folders or a labels table.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    photos: Annotated[int, typer.Option(min=1, help="How many photos to check on.")] = 200,
    first_stage: Annotated[
        bool, typer.Option("--first-stage", help="Write a cascade's small first stage alone.")
    ] = False,
) -> None:
    """Write a model as ONNX and as TFLite, for a phone. It needs TensorFlow.

    Both files are checked against Keras. Under 98% agreement, the exit status is 1.

    Example: bitesurv export models/ours --check-on photos --out phone
    """
    from random import Random

    from bitesurv.models.ensemble import HEADS_FILE, Ensemble
    from bitesurv.training.examples import load_examples, read_labels

    loaded, rows = Ensemble.load(model), read_labels(data)
    if (out / HEADS_FILE).exists():
        raise InputError(f"{out} holds a trained model, which this would spoil. Choose another.")
    examples, _ = load_examples(Random(0).sample(rows, min(photos, len(rows))))
    if not examples:
        raise InputError(f"None of the photos in {data} can be read.")
    require_tensorflow()
    from bitesurv.training import export as exporting

    stage = loaded.stages_asked(full_ensemble=False)[0 if first_stage else -1]
    files = exporting.export(loaded, stage, [example.pixels for example in examples], out)
    for file in files:
        stdout.print(
            f"{file.path}: {file.share_of_float_size:.0%} of the float32 size; agrees with Keras "
            f"on {file.agreement:.1%} of {len(examples)} photos; probabilities differ by at most "
            f"{file.largest_difference:.2g}"
        )
    if poor := [file.path.name for file in files if file.agreement < exporting.MIN_AGREEMENT]:
        raise IncompleteError(
            f"{' and '.join(poor)}: under {exporting.MIN_AGREEMENT:.0%} agreement."
        )


def fetch(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME", help="A model's folder or bundled name, or an architecture to train."
        ),
    ],
) -> None:
    """Download the published weights that models need, ahead of their first use.

    It prints the folder that holds them. For a machine with no network, copy that folder to the
    same place there, or name the copy in HF_HUB_CACHE.

    Example: bitesurv fetch insects skin_conditions
    """
    from bitesurv.models.ensemble import Ensemble
    from bitesurv.models.networks import published
    from bitesurv.models.networks.backbones import BACKBONES
    from bitesurv.training.recipes import RECIPES

    needed = []
    for name in names:
        if name in RECIPES and not Path(name).is_dir():
            needed += [each for n in RECIPES[name].networks if (each := BACKBONES[n].download)]
        else:
            model = Ensemble.load(name)
            needed += model.downloads(model.description.stages)
    for checkpoint in dict.fromkeys(needed):
        stdout.print(
            f"{checkpoint.repository}: {published.fetch(checkpoint).stat().st_size / 1e6:,.0f} MB"
        )
    if needed:
        from huggingface_hub.constants import HF_HUB_CACHE

        stdout.print(
            f"They are in {HF_HUB_CACHE}. For a machine with no network, copy that folder to the "
            "same place there, or to any folder that you name in HF_HUB_CACHE."
        )
    else:
        stdout.print("Nothing needs fetching.")


def require_tensorflow() -> None:
    """Raises `InputError` if TensorFlow is not installed, and otherwise quietens its logging."""
    if not find_spec("tensorflow"):
        raise InputError('This needs TensorFlow. In the repository, run: pip install ".[train]"')
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def _intake_settings(config: Path | None) -> "IntakeSettings":
    """Returns the settings for reading tables, from a settings file or else the defaults."""
    from bitesurv.settings import load_settings

    return load_settings(config).intake


def _feature_caches(folder: Path, *, int8: bool = False) -> "FeatureCaches":
    """Returns the caches of networks' features in `folder`, which use a GPU if one works."""
    from bitesurv.executor.backend import usable_cores
    from bitesurv.models.networks.network import Device, gpu_fault, gpu_runtime_installed
    from bitesurv.training.features import FeatureCaches

    if gpu_runtime_installed() and gpu_fault():
        stderr.print(f"The networks run on the CPU: {gpu_fault()}.")
    return FeatureCaches(folder, Device(usable_cores(), gpu=not gpu_fault(), int8=int8))


def _accuracy_in_words(measured: "MeasuredResults") -> str:
    """Returns a model's measured accuracy, and how often it is certain, as one line."""
    right = measured.accuracy_when_certain
    return (
        f"{measured.accuracy:.1%} right of {measured.photos:,}, macro F1 {measured.macro_f1:.2f}; "
        f"certain of {measured.coverage:.0%}"
        + ("" if right is None else f", {right:.1%} of those right")
    )
