"""Classifiers alone, without the gates: on the test folds, by source, and on unseen sources."""

from dataclasses import replace

import numpy as np

from benchmarks.models.sources import OTHER_COLLECTIONS
from bitesurv.training.evaluation import format_share
from bitesurv.training.metrics import predict_examples
from bitesurv.training.recipes import joint
from bitesurv.training.splits import one_a_group
from bitesurv.training.train import fit_model
from tools.bundling import fold_models, pooled_results
from tools.corpus import KEPT_OUT, outside
from tools.courses import SIGLIP
from tools.plans import PLANS


def show(title, results):
    figures = results.measured("")
    print(
        f"{title}: {len(results)} photos, {format_share(results.right)} right, "
        f"F1 {figures.macro_f1:.2f}, "
        f"certain {figures.coverage:.1%}, of those {format_share(results.right[results.certain])}, "
        f"certain and wrong {format_share(results.certain & ~results.right)}, "
        f"calibration error {figures.calibration_error:.3f}"
    )


def on_unseen_folds(name, corpus, caches):
    made = list(fold_models(name, PLANS[name](corpus), corpus, caches))
    return pooled_results(made, caches.as_in_the_night)


def by_source(results):
    for source in sorted({each.example.source for each in results.answers}):
        show(f"  {source}", results.where(lambda e, source=source: e.source == source))


def by_class(results):
    for label, figures in zip(results.classes, results.per_class(), strict=True):
        print(
            f"  {label}: {(results.truth == label).sum()}, precision, recall, F1 {figures.round(2)}"
        )


def insects(corpus, caches):
    by_source(on_unseen_folds("insects", corpus, caches))


def bites(corpus, caches):
    results = on_unseen_folds("bites", corpus, caches).where(lambda e: e.setting == "citizen")
    show("bites", results)
    by_class(results)


def strange_bites(corpus, caches):
    """The student has learnt from these photos, so only its teacher can be kept from them."""
    plan = PLANS["bites"](corpus)
    strange = [e for e in corpus.bites if e.source in OTHER_COLLECTIONS or e.darker_skin]
    groups = {example.group for example in strange}
    rest = [example for example in outside(plan.examples, KEPT_OUT) if example.group not in groups]
    recipe = replace(plan.recipe, stages=(joint("full", SIGLIP),), taught=(), deferred_shares=())
    night = caches.as_in_the_night
    teacher = fit_model(recipe, rest, caches.folder / "strange_bites", night)
    results = predict_examples(teacher, one_a_group(strange), night)
    for title, part in (
        ("other collections", results.where(lambda e: e.source in OTHER_COLLECTIONS)),
        ("darker skin", results.where(lambda example: example.darker_skin)),
    ):
        show(title, part)
        print("  called other_skin:", format_share(part.guesses == "other_skin"))


def deepbitenet(corpus, caches):
    results = on_unseen_folds("deepbitenet", corpus, caches)
    show("deepbitenet", results)
    by_source(results)


def skin_conditions(corpus, caches):
    results = on_unseen_folds("skin_conditions", corpus, caches)
    show("skin_conditions", results)
    by_source(results)
    ranked = [(a, sorted(a.probabilities, key=a.probabilities.get)[-3:]) for a in results.answers]
    print("top three:", format_share(np.array([a.example.label in three for a, three in ranked])))


STUDIES = [insects, bites, strange_bites, deepbitenet, skin_conditions]
