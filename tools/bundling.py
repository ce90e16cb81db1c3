"""Remakes and measures the bundled models: `python -m tools.bundling PHOTOS [NAME...]`.

The models that ship never see the corpus's last fold, and are measured on it.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bitesurv.executor.backend import usable_cores
from bitesurv.models.backbones import BACKBONES, BUNDLED, DETECTOR, NetworkFiles
from bitesurv.models.description import MODEL_JSON
from bitesurv.models.detector import Detector
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.network import Device
from bitesurv.photos.decode import working_pixels
from bitesurv.training.examples import Example, like_users_photos
from bitesurv.training.features import FeatureCaches
from bitesurv.training.metrics import ModelResults, predict_examples
from bitesurv.training.splits import one_a_group
from bitesurv.training.train import fit_model
from tools.corpus import KEPT_OUT, Corpus, in_folds, outside
from tools.plans import PLANS, Plan, crops, grounds
from tools.scenes import Scene

_DETECTOR_EPOCHS = 10


@dataclass(frozen=True)
class FoldModel:
    """A model that was trained without some folds, and the photos of those folds."""

    model: Ensemble
    unseen: list[Example]
    """The photos that the model has not seen, one for each group."""


def fold_models(
    name: str, plan: Plan, caches: FeatureCaches, *, reuse: bool = True
) -> Iterator[FoldModel]:
    """Yields a model for each of the plan's tests, trained without that test's folds.

    The models are kept in the cache, and are trained again only if `reuse` is off.
    """
    for folds in plan.test_folds:
        folder = caches.folder / "folds" / str(folds[0]) / name
        if not (reuse and (folder / MODEL_JSON).exists()):
            fit_model(plan.recipe, outside(plan.examples, *folds), folder, caches).save()
        yield FoldModel(Ensemble.load(folder), one_a_group(in_folds(plan.examples, *folds)))


def pooled_results(
    made: list[FoldModel], caches: FeatureCaches, full_ensemble: bool = False
) -> ModelResults:
    """Runs each model on the photos that it has not seen, and joins the results."""
    return sum(
        (predict_examples(t.model, t.unseen, caches, full_ensemble=full_ensemble) for t in made),
        ModelResults([]),
    )


_FETCHED_WHEN_USED = {"efficientnet_v2_m", "mobilenet_v2", "resnet50", "vgg16"}


def bundle_networks() -> None:
    """Writes any published network's graph that the package lacks, and its weights if they ship."""
    from bitesurv.training.networks.onnx_graph import bundle_network

    for name, backbone in BACKBONES.items():
        if backbone.repository and name != DETECTOR and not NetworkFiles(name).graph.exists():
            ships = name not in _FETCHED_WHEN_USED and not backbone.bundled_weights.exists()
            bundle_network(name, with_weights=ships)


def bundle_detector(corpus: Corpus, cache: Path) -> None:
    """Trains the detector without the test fold, and writes it into the package."""
    from tools.detection import train_detector

    frames = [
        Scene(working_pixels(example.working_copy), [corpus.tick_boxes[example.sha256]])
        for example in outside(corpus.arthropods, KEPT_OUT)
        if example.sha256 in corpus.tick_boxes
    ]
    learnt, ground = outside(crops(corpus), KEPT_OUT), grounds(corpus, *range(KEPT_OUT))
    train_detector(learnt, frames, ground, _DETECTOR_EPOCHS, Detector().folder, cache)


def bundle(name: str, corpus: Corpus, caches: FeatureCaches) -> None:
    """Trains and measures the named model, and replaces the package's copy of it."""
    if name == DETECTOR:
        bundle_detector(corpus, caches.folder)
        return
    made = list(fold_models(name, PLANS[name](corpus, caches), caches, reuse=False))
    results = pooled_results(made, caches.as_in_the_night)
    typical = set(like_users_photos([each.example for each in results.answers]))
    measured = results.where(typical.__contains__).measured(
        "grouped folds that played no part in any choice; one photo a group"
    )
    model = made[-1].model
    shutil.rmtree(BUNDLED / name, ignore_errors=True)
    shutil.copytree(model.folder, BUNDLED / name)
    description = model.description.model_copy(update={"measured": measured})
    replace(model, folder=BUNDLED / name, description=description).save()
    print(f"Made {name}")


if __name__ == "__main__":
    names = [DETECTOR, *PLANS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(names))
    parser.add_argument("--cache", type=Path, default=Path(".cache"))
    arguments = parser.parse_args()
    bundle_networks()
    photos = Corpus.read(arguments.photos, arguments.cache)
    for chosen in arguments.names or names:
        bundle(chosen, photos, FeatureCaches(arguments.cache, Device(usable_cores())))
