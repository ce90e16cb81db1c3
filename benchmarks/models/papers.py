"""The papers' comparisons and ablations on bites, with frozen networks, under both splits."""

from dataclasses import replace

from benchmarks.models.cards import show
from benchmarks.night.common import DATA
from bitesurv.models.description import Stage
from bitesurv.training.evaluation import comparisons
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.metrics import ModelResults, predict_examples
from bitesurv.training.recipes import RECIPES, views
from bitesurv.training.train import fit_model
from tools.bundling import fold_models, pooled_results
from tools.plans import Plan

STACKED = replace(RECIPES["deepbitenet"], epochs=0)
TRIO = STACKED.stages[0].networks
AVERAGED = replace(STACKED, stages=(Stage(name="full", networks=TRIO, combination="average"),))


def measured(name, recipe, corpus, caches):
    plan = Plan(replace(recipe, precision=0.85), corpus.bites, tuple(range(5, 10)))
    results = pooled_results(list(fold_models(name, plan, corpus, caches)), caches)
    show(name, results)
    return results


def ablations(corpus, caches):
    recipes = {name: RECIPES[name] for name in TRIO} | {
        "stacked": STACKED,
        "averaged": AVERAGED,
        "averaged_without_augmentation": replace(AVERAGED, views=views(1)),
        "dinov2_small": RECIPES["dinov2_small"],
    }
    results = {name: measured(name, recipe, corpus, caches) for name, recipe in recipes.items()}
    for row in comparisons({n: results[n] for n in ("stacked", "averaged")}):
        print("McNemar:", *row)


def comparison_networks(corpus, caches):
    for name in (*TRIO, "mobilenet_v2", "resnet50", "vgg16"):
        measured(f"{name}_plain", replace(RECIPES[name], views=views(1)), corpus, caches)


def random_split(corpus, caches):
    """By file, with the copies left in, as the papers split."""
    files = load_examples(read_labels(DATA / "photos/bites"))[0]
    files = [replace(example, group=str(number)) for number, example in enumerate(files)]
    results = ModelResults([])
    for fold in range(2):
        rest = [example for number, example in enumerate(files) if number % 5 != fold]
        model = fit_model(STACKED, rest, caches.folder / "by_file", caches)
        results += predict_examples(model, files[fold::5], caches)
    show("stacked", results)


STUDIES = [ablations, comparison_networks, random_split]
