"""Each known shortcut, put into photos that lack it. A model that uses it changes its answer."""

from dataclasses import replace

import numpy as np

from bitesurv.models.classifier import decide, species_probabilities
from bitesurv.models.networks.network import Crop
from bitesurv.training.features import View
from bitesurv.training.metrics import ModelResults, predict_examples
from bitesurv.training.recipes import plain_view, views
from tools.bundling import fold_models
from tools.corpus import CALIBRATION, KEPT_OUT, WATERMARKED_SOURCE, in_folds
from tools.plans import PLANS, watermark_swapped

AEGYPTI = "Aedes aegypti"


def with_and_without(made, chosen, view_of, caches):
    before, after = ModelResults([]), ModelResults([])
    for fold_model in made:
        examples = [example for example in fold_model.unseen if chosen(example)]
        before += predict_examples(fold_model.model, examples, caches.as_in_the_night)
        after += predict_examples(
            fold_model.model, examples, caches.as_in_the_night, view_of=view_of
        )
    return before, after


def report(title, labels, before, after):
    shares = (np.isin(results.guesses, labels).mean() for results in (before, after))
    print(f"{title}, {len(before)} photos: {{:.1%}} before, {{:.1%}} after".format(*shares))


def cropped(name, rows, columns):
    """A view of the middle, with sides that are functions of the photo's."""

    def view_of(example):
        def draw():
            pixels = example.pixels
            shape = pixels.shape[:2]
            height, width = int(rows(shape)), int(columns(shape))
            top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
            return pixels[top : top + height, left : left + width]

        return View(f"{example.sha256[:24]}-{name}", draw)

    return view_of


def squareness(corpus, caches):
    def oblong(example):
        return example.label not in ("ant", "other_skin") and max(
            shape := example.pixels.shape[:2]
        ) > 1.25 * min(shape)

    made = list(fold_models("bites", PLANS["bites"](corpus), corpus, caches))
    results = with_and_without(made, oblong, cropped("square", min, min), caches)
    report("other bites called ant when cut square", ["ant"], *results)


def likeliest_species(model, examples, view_of, caches):
    """Each photo's best guess at a species, or None if its likeliest class has no species."""
    crops, description = [Crop(view_of(e).draw()) for e in examples], model.description
    guesses = []
    for scores in model.predict(crops, caches.as_in_the_night.device):
        named = species_probabilities(description, scores, decide(description, scores).label)
        guesses.append(max(named, key=named.get, default=None))
    return guesses


def crop_style(corpus, caches):
    def square_culex(example):
        return example.label == "culex" and example.source == "mosquito_alert"

    made = list(fold_models("insects", PLANS["insects"](corpus), corpus, caches))
    tight = cropped("tight", lambda shape: 0.85 * shape[0], lambda shape: 0.65 * shape[1])
    results = with_and_without(made, square_culex, tight, caches)
    report("Culex called Anopheles when cut tight and oblong", ["anopheles"], *results)
    for title, view_of in (("as they are", plain_view), ("cut tight and oblong", tight)):
        [fold_model] = made
        tigers = [e for e in fold_model.unseen if e.species == "Aedes albopictus"]
        guessed = likeliest_species(fold_model.model, tigers, view_of, caches)
        print(f"{len(tigers)} albopictus {title}, best guess aegypti: {guessed.count(AEGYPTI)}")
    # So few aegypti are in the test fold that those of the calibration fold are counted too.
    rare = [e for e in in_folds(corpus.insects, CALIBRATION, KEPT_OUT) if e.species == AEGYPTI]
    for source in ("mosquito_alert", "aicrowd_2023"):
        photos = [example for example in rare if example.source == source]
        guessed = likeliest_species(fold_model.model, photos, plain_view, caches)
        print(f"aegypti of {source} guessed: {guessed.count(AEGYPTI)} of {len(photos)}")
    for source in ("mosquito_alert", "aicrowd_2023"):
        results, _ = with_and_without(
            made,
            lambda e, source=source: e.source == source and e.label in ("aedes", "culex"),
            plain_view,
            caches,
        )
        called = (results.guesses == "anopheles").sum()
        print(f"Aedes and Culex of {source} called Anopheles: {called} of {len(results)}")


def watermark(corpus, caches):
    def unmarked(example):
        return example.source != WATERMARKED_SOURCE and example.label not in marked_classes

    marked_classes, plan = (
        ["eczema", "psoriasis", "fungal"],
        PLANS["skin_conditions"](corpus),
    )
    naive = replace(plan, recipe=replace(plan.recipe, views=views(1)))
    for name, each in (("naive_conditions", naive), ("skin_conditions", plan)):
        made = list(fold_models(name, each, corpus, caches))
        results = with_and_without(made, unmarked, watermark_swapped, caches)
        report(f"{name}: given a watermarked class when marked", marked_classes, *results)


STUDIES = [squareness, crop_style, watermark]
