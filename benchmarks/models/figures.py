"""The figures of the model cards and of docs/papers.md.

    python -m benchmarks.models.figures [STUDY...]

It reads the folds and features that `make models` leaves in .cache, and makes any that are absent.
"""

import sys
from pathlib import Path

from benchmarks.models import cards, gates, papers, shortcuts, uploads
from benchmarks.night.common import DATA
from bitesurv.executor.backend import usable_cores
from bitesurv.models.network import Device
from bitesurv.training.features import FeatureCaches
from tools.corpus import Corpus

STUDIES = {
    study.__name__: study
    for module in (uploads, cards, gates, shortcuts, papers)
    for study in module.STUDIES
}

if __name__ == "__main__":
    corpus = Corpus.read(DATA / "photos", Path(".cache"))
    for name in sys.argv[1:] or STUDIES:
        print(f"\n== {name}")
        STUDIES[name](corpus, FeatureCaches(Path(".cache"), Device(usable_cores())))
