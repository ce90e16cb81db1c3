"""Classifiers alone, without the gates: on the test folds, by source, and on unseen sources."""

from dataclasses import replace

import numpy as np

from bitesurv.training.evaluation import format_share
from bitesurv.training.metrics import predict_examples
from bitesurv.training.splits import one_a_group
from tools.bundling import fold_models, pooled_results
from tools.plans import PLANS

OTHER_COLLECTIONS = ("khupatel", "roboflow")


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
    made = list(fold_models(name, PLANS[name](corpus, caches), caches))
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
    """One fold is few photos, so a second model is made, without two others.

    It also lacks the other collections, and the darker skin, which it is then tested on.
    """
    plan = PLANS["bites"](corpus, caches)
    strange = [e for e in corpus.bites if e.source in OTHER_COLLECTIONS or e.darker_skin]
    groups = {example.group for example in strange}
    rest = [example for example in plan.examples if example.group not in groups]
    [second] = fold_models("bites", replace(plan, examples=rest, test_folds=((7, 8),)), caches)
    night = caches.as_in_the_night
    results = on_unseen_folds("bites", corpus, caches) + pooled_results([second], night)
    results = results.where(lambda example: example.setting == "citizen")
    show("bites", results)
    by_class(results)
    best_bites = [
        max((p, label) for label, p in each.probabilities.items() if label != "other_skin")[1]
        for each in results.answers
    ]
    print("the best of the eight bite classes is right:", format_share(results.truth == best_bites))
    left_out = predict_examples(second.model, one_a_group(strange), night)
    for title, part in (
        ("all", results),
        ("other collections", left_out.where(lambda e: e.source in OTHER_COLLECTIONS)),
        ("darker skin", left_out.where(lambda example: example.darker_skin)),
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


STUDIES = [insects, bites, deepbitenet, skin_conditions]
