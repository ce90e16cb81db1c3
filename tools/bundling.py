"""Remakes and measures the bundled models: `python -m tools.bundling PHOTOS [NAME...]`.

Each step leaves its result in the cache, so the same command carries on after an interruption. The
models that ship never see the corpus's last fold, and are measured on it.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file, save_file

from bitesurv.executor.backend import usable_cores
from bitesurv.models.description import MODEL_JSON
from bitesurv.models.detector import Detector
from bitesurv.models.ensemble import SHARING_THE_STUDENT, STUDENTS_FOLDER, Ensemble
from bitesurv.models.networks.backbones import BACKBONES, BUNDLED, DETECTOR, NetworkFiles
from bitesurv.models.networks.network import Device
from bitesurv.models.networks.published import Weights, in_float16, published_weights
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.decode import working_pixels
from bitesurv.settings.night import ModelSettings
from bitesurv.training.examples import Example, like_users_photos
from bitesurv.training.features import FeatureCaches
from bitesurv.training.metrics import ModelResults, predict_examples
from bitesurv.training.networks.keras_models import build_network
from bitesurv.training.networks.onnx_graph import onnx_graph, save_weights, weights_of
from bitesurv.training.splits import one_a_group
from bitesurv.training.train import fit_heads, fit_model
from tools.corpus import CACHE, CALIBRATION, Corpus, fold, in_folds, outside
from tools.detection import train_detector
from tools.plans import PLANS, Plan
from tools.teaching import teach


@dataclass(frozen=True)
class FoldModel:
    """A model that was trained without a fold, and the photos of that fold."""

    model: Ensemble
    unseen: list[Example]
    """The photos that the model has not seen, one for each group."""


def fold_models(
    name: str, plan: Plan, corpus: Corpus, caches: FeatureCaches, *, reuse: bool = True
) -> Iterator[FoldModel]:
    """Yields a model for each of the plan's test folds, fitted without that fold.

    The models are kept in the cache, and are fitted again only if `reuse` is off.
    """
    for tested in plan.test_folds:
        folder = caches.folder / "folds" / str(tested) / name
        if not (reuse and (folder / MODEL_JSON).exists()):
            _fit(replace(plan, examples=outside(plan.examples, tested)), corpus, folder, caches)
        yield FoldModel(Ensemble.load(folder), one_a_group(in_folds(plan.examples, tested)))


def _fit(plan: Plan, corpus: Corpus, folder: Path, caches: FeatureCaches) -> None:
    """Fits a model on the plan's photos, and saves it in the folder with its trained networks."""
    recipe, night = plan.recipe, caches.as_in_the_night
    if not recipe.taught:
        fit_model(recipe, plan.examples, folder, caches).save()
        return
    own = {name: _write_network(name, corpus, folder, caches) for name in recipe.taught}
    features = {n: night[own.get(n, NetworkFiles(n))].features for n in recipe.networks}
    folds = np.array([fold(example) != CALIBRATION for example in plan.examples], int)
    model = fit_heads(recipe, plan.examples, folds, features, folder)
    for name in plan.copied:
        _save(name, published_weights(name), folder)
    described = model.description.model_copy(update={"own_networks": (*own, *plan.copied)})
    replace(model, description=described).save()


def _write_network(name: str, corpus: Corpus, folder: Path, caches: FeatureCaches) -> NetworkFiles:
    """Writes a trained network into a model's folder."""
    return _save(name, trained_weights(name, corpus, caches), folder)


def _save(name: str, weights: Weights, folder: Path) -> NetworkFiles:
    return save_weights(name, onnx_graph(build_network(name)), weights, folder)


def trained_weights(name: str, corpus: Corpus, caches: FeatureCaches) -> Weights:
    """Returns a network's trained weights, and trains it first unless the cache has them."""
    path = caches.folder / "trained" / f"{name}.safetensors"
    if not path.exists():
        network = (
            train_detector(corpus, caches.folder)
            if name == DETECTOR
            else teach(name, corpus, caches.as_in_the_night)
        )
        path.parent.mkdir(exist_ok=True)
        save_file(in_float16(weights_of(network)), path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    return load_file(path)


def pooled_results(
    made: list[FoldModel], caches: FeatureCaches, full_ensemble: bool = False
) -> ModelResults:
    """Runs each model on the photos that it has not seen, and joins the results."""
    return sum(
        (predict_examples(t.model, t.unseen, caches, full_ensemble=full_ensemble) for t in made),
        ModelResults([]),
    )


def bundle_graphs() -> None:
    """Writes the graph of any published network that the package lacks."""
    for name, backbone in BACKBONES.items():
        files = NetworkFiles(name)
        if backbone.checkpoint and name != DETECTOR and not files.graph.exists():
            onnx.save(onnx_graph(build_network(name)), files.graph)


def bundle(name: str, corpus: Corpus, caches: FeatureCaches) -> None:
    """Trains and measures the named model, and replaces the package's copy of it."""
    if name == DETECTOR:
        _write_network(DETECTOR, corpus, Detector().folder, caches)
        return
    made = list(fold_models(name, PLANS[name](corpus), corpus, caches, reuse=False))
    if made[-1].model.description.task == "insect":
        made = [replace(each, unseen=_close_ups(each.unseen, corpus, caches)) for each in made]
    results = pooled_results(made, caches.as_in_the_night)
    typical = set(like_users_photos([each.example for each in results.answers]))
    measured = results.where(typical.__contains__).measured(
        "grouped folds that played no part in any choice; one photo a group"
    )
    model = made[-1].model
    shutil.rmtree(BUNDLED / name, ignore_errors=True)
    if BUNDLED / name not in SHARING_THE_STUDENT:
        shutil.copytree(model.folder, BUNDLED / name)
    description = model.description.model_copy(update={"measured": measured})
    replace(model, folder=BUNDLED / name, description=description).save()
    print(f"Made {name}")


def _close_ups(examples: list[Example], corpus: Corpus, caches: FeatureCaches) -> list[Example]:
    """Cuts each photo to its insect, as a night does.

    The errors that are measured on these photos correct a night's counts, so the two must match.
    """
    # The package's gate may have new heads on the old student until `insects` is replaced too.
    [fitted] = fold_models("gate", PLANS["gate"](corpus), corpus, caches)
    gate = load_predictor(ModelSettings(gate=str(fitted.model.folder)), caches.device).gate
    boxes = (gate([working_pixels(example.working_copy)])[0].box for example in examples)
    return [e.cut_to(box) if box else e for e, box in zip(examples, boxes, strict=True)]


if __name__ == "__main__":
    names = [DETECTOR, *PLANS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(names))
    parser.add_argument("--cache", type=Path, default=CACHE)
    arguments = parser.parse_args()
    feature_caches = FeatureCaches(arguments.cache, Device(usable_cores()))
    photos = Corpus.read(arguments.photos, feature_caches)
    bundle_graphs()
    chosen = set(arguments.names or names)
    if chosen & (together := {each.name for each in (STUDENTS_FOLDER, *SHARING_THE_STUDENT)}):
        chosen |= together
    for name in sorted(chosen, key=names.index):
        bundle(name, photos, feature_caches)
