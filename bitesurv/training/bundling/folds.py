"""One model for each test fold. They are kept in the cache, where studies can read them again."""

from collections.abc import Iterator
from dataclasses import dataclass

from bitesurv.models.folder import DESCRIPTION, Model
from bitesurv.training.bundling.corpus import Corpus, in_folds, outside
from bitesurv.training.bundling.plans import Plan
from bitesurv.training.examples import Example
from bitesurv.training.feature_cache import FeatureCaches
from bitesurv.training.fitting import fit_model
from bitesurv.training.metrics import Results, answer
from bitesurv.training.splits import one_a_group


@dataclass(frozen=True)
class Trial:
    model: Model
    unseen: list[Example]
    """One photo a group."""


def trials(
    name: str, plan: Plan, corpus: Corpus, caches: FeatureCaches, *, reuse: bool = True
) -> Iterator[Trial]:
    examples = plan.examples(corpus)
    for folds in plan.test_folds:
        folder = caches.folder / "folds" / str(folds[0]) / name
        if not (reuse and (folder / DESCRIPTION).exists()):
            fit_model(plan.recipe, outside(examples, *folds), folder, caches).save()
        yield Trial(Model.load(folder), one_a_group(in_folds(examples, folds)))


def pooled_results(
    made: list[Trial], caches: FeatureCaches, stages: slice = slice(None)
) -> Results:
    return sum((answer(t.model, t.unseen, caches, stages) for t in made), Results([]))
