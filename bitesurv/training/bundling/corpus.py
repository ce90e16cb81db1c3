"""The public photo sets, in ten fixed folds.

Every choice of architecture or setting is made within folds 0 to 4. Figures come from folds 5 to
9, each answered by a model that learnt from the other nine. The models that ship never see fold 9.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bitesurv.training.examples import Example, load_examples, read_labels
from bitesurv.training.splits import without_copies

CHOOSING, TESTING, KEPT_OUT = range(5), range(5, 10), 9

_SETS = ("bites", "insects", "skin_conditions", "everyday")
_LAB_PHOTOS_A_KIND = 40  # lab photos are many and alike, and teach little about citizens' photos


@dataclass(frozen=True)
class Corpus:
    bites: list[Example]
    insects: list[Example]
    skin_conditions: list[Example]
    everyday: list[Example]

    @classmethod
    def read(cls, photos: Path) -> Self:
        """Copies are looked for across the sets too. Each group's name starts with its fold."""
        examples = []
        for name in _SETS:
            rows = read_labels(photos / name)
            ticks = _everyday_ticks(photos / name) if name == "everyday" else set()
            loaded = _with_folds(load_examples(r for r in rows if r.path.name not in ticks)[0])
            examples += [replace(e, label=f"{name}/{e.label}") for e in loaded]
        by_set = defaultdict(list)
        for example in without_copies(examples):
            name, label = example.label.split("/")
            if label != "unusable":
                by_set[name].append(replace(example, label=label))
        return cls(**by_set)

    @property
    def animals(self) -> list[Example]:
        """What the insect models learn from: all citizens' photos, and some of every other kind."""
        kinds = defaultdict(list)
        for example in self.insects:
            kinds[example.setting, example.source, example.label, example.species].append(example)
        chosen = [
            example
            for (setting, *_), examples in kinds.items()
            for example in examples[: None if setting == "citizen" else _LAB_PHOTOS_A_KIND]
        ]
        return chosen + [replace(e, label="other_insect") for e in self.arthropods]

    @property
    def arthropods(self) -> list[Example]:
        return [e for e in self.everyday if e.label == "arthropod"]

    @property
    def subjects(self) -> list[Example]:
        """What the gate learns from."""
        classes = {
            "insect": self.insects + self.arthropods,
            "skin": self.bites + self.skin_conditions,
            "irrelevant": [e for e in self.everyday if e.label == "other"],
        }
        return [
            replace(example, label=label, species=None, setting=None)
            for label, examples in classes.items()
            for example in examples
        ]


def fold(example: Example) -> int:
    return int(example.group[0])


def in_folds(examples: Iterable[Example], folds: Iterable[int]) -> list[Example]:
    wanted = set(folds)
    return [example for example in examples if fold(example) in wanted]


def outside(examples: Iterable[Example], *folds: int) -> list[Example]:
    return in_folds(examples, set(range(10)) - set(folds))


def _everyday_ticks(folder: Path) -> set[str]:
    """These are left out, since the other arthropods of that set are taught as `other_insect`."""
    with (folder / "labels.csv").open() as file:
        return {row["file"] for row in csv.DictReader(file) if row["shows"] == "tick"}


def _with_folds(examples: Sequence[Example]) -> list[Example]:
    """A fold follows from a group's content alone, so it stays put when photos are added."""
    firsts: dict[str, str] = {}
    for example in sorted(examples, key=lambda example: example.sha256):
        firsts.setdefault(example.group, example.sha256)
    return [
        replace(example, group=f"{int(first[-8:], 16) % 10}-{first[:16]}")
        for example in examples
        for first in [firsts[example.group]]
    ]
