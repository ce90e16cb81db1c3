"""How much adapting a model to a new source gains there, and what it loses on its own test photos.

    python -m benchmarks.models.adaptation

Each figure is the mean of three draws of the labelled photos, by group. The rest of the source is
the test, and has at least a third of it. Photos are counted as wrong by the best guess.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.models import sources
from bitesurv.executor.backend import usable_cores
from bitesurv.models.networks.network import Device
from bitesurv.training.adaptation.adapt import adapt
from bitesurv.training.features import FeatureCaches
from bitesurv.training.metrics import predict_examples
from tools.corpus import CACHE, Corpus

SOURCES = (
    sources.rashes,
    sources.cheap_camera,
    sources.cdc_colonies,
    sources.other_bite_collections,
)
DRAWS = range(3)


def split(photos, labels, seed):
    groups = np.random.default_rng(seed).permutation(sorted({each.group for each in photos}))
    order = {group: number for number, group in enumerate(groups)}
    photos = sorted(photos, key=lambda each: order[each.group])
    given = photos[: min(labels, len(photos) * 2 // 3)]
    return given, [each for each in photos if order[each.group] > order[given[-1].group]]


def shuffled(photos, seed):
    others = np.random.default_rng(seed).permutation(photos)
    return [
        replace(x, label=y.label, species=y.species) for x, y in zip(photos, others, strict=True)
    ]


def trial(source, labels, seed, caches):
    given, test = split(source.photos, labels, seed)
    adapted, muddled = (
        adapt(source.model, x, {}, caches, print) for x in (given, shuffled(given, seed))
    )
    old, new, own_old, own_new = (
        predict_examples(model, photos, caches)
        for photos in (test, source.own_test)
        for model in (source.model, adapted.model)
    )
    return (
        *(len(given), len(test), 1 - old.right.mean(), 1 - new.right.mean()),
        *(x.certain.mean() for x in (old, new)),
        *((x.certain & ~x.right).mean() for x in (old, new)),
        100 * (own_new.right.mean() - own_old.right.mean()),
        *(len(DRAWS) * x.comparison.is_better for x in (adapted, muddled)),
    )


def main():
    photos = Path(os.environ["BITESURV_TEST_DATA"], "photos")
    caches = FeatureCaches(CACHE, Device(usable_cores()))
    corpus, caches = Corpus.read(photos, caches), caches.as_in_the_night
    line = (
        "{:.0f} labels, {:.0f} tested: wrong {:.1%} to {:.1%}; certain {:.0%} to {:.0%}; "
        "certain and wrong {:.1%} to {:.1%}; own test {:+.1f} points; "
        "written {:.0f} times, shuffled {:.0f}"
    )
    for make in SOURCES:
        source = make(corpus, caches, photos)
        for labels in (50, 200):
            figures = np.mean([trial(source, labels, seed, caches) for seed in DRAWS], axis=0)
            print(f"{make.__name__}: {line.format(*figures)}", flush=True)


if __name__ == "__main__":
    main()
