"""The figures of docs/understanding/models.md.

    python -m benchmarks.models.figures [STUDY...]

It reads the folds and features that `make models` leaves in its cache, and makes any that it lacks.
"""

import sys

from benchmarks.models import cards, frames, gates, papers, shortcuts, uploads
from benchmarks.night.common import DATA
from bitesurv.executor.backend import usable_cores
from bitesurv.models.networks.network import Device
from bitesurv.training.features import FeatureCaches
from tools.corpus import CACHE, Corpus

STUDIES = {
    study.__name__: study
    for module in (frames, uploads, cards, gates, shortcuts, papers)
    for study in module.STUDIES
}

if __name__ == "__main__":
    caches = FeatureCaches(CACHE, Device(usable_cores()))
    corpus = Corpus.read(DATA / "photos", caches)
    for name in sys.argv[1:] or STUDIES:
        print(f"\n== {name}")
        STUDIES[name](corpus, caches)
