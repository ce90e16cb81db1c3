"""Reads the public photo sets that the bundled models learn from, and splits them into folds.

There are ten fixed folds. Networks learn from the first eight, fold 8 calibrates the models, and
fold 9 is kept for testing.
"""

import csv
import pickle
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np

from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.prediction import InsectBox
from bitesurv.training.examples import Example, LabelRow, load_examples, read_labels
from bitesurv.training.features import FeatureCaches
from bitesurv.training.heads.layers import logistic, principal_axes
from bitesurv.training.heads.rows import balanced
from bitesurv.training.recipes import plain_view
from bitesurv.training.splits import without_copies

CACHE = Path(".cache/models")
CALIBRATION, KEPT_OUT = 8, 9

# This turns the folds' numbers. Change it before a retraining, to get a test fold not yet scored.
_ROTATION = 6

WATERMARKED_SOURCE = "dermnet_com"
UNNAMED = ("larva", "unknown_mosquito")
"""The labels of animals that the insect models have no class for."""

_SETS = ("bites", "insects", "more_insects", "skin_conditions", "everyday")
_CROPPED_SOURCES = ("mosquito_alert", "aicrowd_2023", "ong_skin", "icddrb_dhaka")
_CACHED = "corpus.pickle"
# This marks a test group. It sorts before any fold, so a merged group keeps the mark.
_RESERVED = "!"
_TICK_BOXES = Path(__file__).with_name("tick_boxes.csv")  # These boxes are model-labelled.
_LAB_PHOTOS_A_KIND = 50  # Lab photos are many and alike, and teach little about citizens' photos.
_MOST_TAUGHT_A_KIND = 1500
_MOSQUITOES_AMONG_UNSORTED = 0.2
_SORTING_PHOTOS_A_CLASS = 400


@dataclass(frozen=True)
class Corpus:
    """All the public photo sets, without copies. Each group's name starts with its fold."""

    bites: list[Example]
    insects: list[Example]
    more_insects: list[Example]
    skin_conditions: list[Example]
    everyday: list[Example]
    tick_boxes: dict[str, InsectBox]
    """The box around the tick in a whole photo, by the photo's SHA-256."""
    model_labelled: frozenset[str] = frozenset()
    """The SHA-256 of each photo that came as `unsorted`, and that a model gave its label."""

    @classmethod
    def read(cls, photos: Path, caches: FeatureCaches) -> "Corpus":
        """Returns the corpus. Making it takes minutes, so it is kept in the cache."""
        if not (path := caches.folder / _CACHED).exists():
            corpus = cls._from_photos(photos, caches.folder)
            path.write_bytes(pickle.dumps(corpus._with_unsorted_labelled(caches)))
        return cls.cached(caches.folder)

    @staticmethod
    def cached(cache: Path) -> "Corpus":
        """Returns the corpus that `read` left in the cache."""
        return cast(Corpus, pickle.loads((cache / _CACHED).read_bytes()))

    @classmethod
    def _from_photos(cls, photos: Path, cache: Path) -> Self:
        """Reads every photo set, assigns the folds, and removes copies across all the sets."""
        examples, boxes = [], {}
        test_files = _test_files(photos)
        by_name = {
            row.pop("file"): InsectBox(*map(float, row.values())) for row in _csv_rows(_TICK_BOXES)
        }
        for name in _SETS:
            rows = _labels(photos / name)
            for row, example in zip(rows, _with_folds(load_examples(rows)[0]), strict=True):
                is_reserved = row.path in test_files or (example.setting and is_new_tick(example))
                group = _RESERVED + example.group[1:] if is_reserved else example.group
                examples.append(replace(example, label=f"{name}/{example.label}", group=group))
                if row.path.name in by_name:
                    boxes[example.sha256] = by_name[row.path.name]
        by_set: dict[str, list[Example]] = defaultdict(list)
        for example in without_copies(examples, cache):
            name, label = example.label.split("/")
            group = example.group.replace(_RESERVED, str(KEPT_OUT))
            if label != "unusable":
                by_set[name].append(replace(example, label=label, group=group))
        return cls(**by_set, tick_boxes=boxes, model_labelled=frozenset())

    @cached_property
    def arthropods(self) -> list[Example]:
        """Every photo of an animal.

        Only Aedes keep their species: ticks have too few to test on.
        """
        everyday = [replace(e, setting="web") for e in self.everyday if e.label != "other"]
        found = self.insects + self.more_insects + everyday
        return [replace(e, species=e.species if e.label == "aedes" else None) for e in found]

    @cached_property
    def irrelevant(self) -> list[Example]:
        """The everyday photos that show neither an animal nor skin."""
        return [example for example in self.everyday if example.label == "other"]

    @cached_property
    def tick_close_ups(self) -> list[Example]:
        """The photos of ticks that have a box, each cut to its close-up."""
        return [
            example.cut_to(self.tick_boxes[example.sha256])
            for example in self.arthropods
            if example.sha256 in self.tick_boxes
        ]

    @cached_property
    def crops(self) -> list[Example]:
        """The photos that are cut square around one animal. Ticks repeat, to make up a tenth."""
        insects = [e for e in self.arthropods if e.source in _CROPPED_SOURCES]
        return insects + self.tick_close_ups * (len(insects) // (9 * len(self.tick_close_ups)))

    @cached_property
    def skin(self) -> list[Example]:
        """The bite model's photos.

        Only the set of bites calibrates it, since that is the harder part.
        """
        groups = {example.group for example in self.bites}
        return [replace(example, setting="citizen") for example in self.bites] + [
            replace(e, label="no_bite" if e.label == "healthy" else "other_skin")
            for e in self.skin_conditions
            if e.group not in groups
        ]

    @cached_property
    def animals(self) -> list[Example]:
        """The photos of animals, with the setting `whole` for a tick's uncut photo."""
        return self.tick_close_ups + [
            replace(example, setting="whole") if example.sha256 in self.tick_boxes else example
            for example in self.arthropods
        ]

    @cached_property
    def named_animals(self) -> list[Example]:
        """The photos that the insect models' heads learn from.

        Lab photos are limited to a few of each kind, and the `UNNAMED` are left out.
        """
        kinds = defaultdict(list)
        for example in self.animals:
            kinds[kind_of(example)].append(example)
        return [
            example
            for (setting, _, label, _), examples in kinds.items()
            for example in examples[: _LAB_PHOTOS_A_KIND if setting == "lab" else None]
            if label not in UNNAMED
        ]

    @cached_property
    def sampled_animals(self) -> list[Example]:
        """The named animals that the teachers are run on. That is slow, so plentiful kinds are
        thinned out, except in the folds that calibrate and test."""
        kinds = defaultdict(list)
        for example in for_networks(self.named_animals):
            kinds[kind_of(example)].append(example)
        thinned = (each[:: -(-len(each) // _MOST_TAUGHT_A_KIND)] for each in kinds.values())
        unseen = in_folds(self.named_animals, CALIBRATION, KEPT_OUT)
        return [example for each in thinned for example in each] + unseen

    def _with_unsorted_labelled(self, caches: FeatureCaches) -> Self:
        """Labels the `unsorted` photos, and drops those of them that copy a labelled one."""
        labelled = [example for example in self.arthropods if example.label != "unsorted"]
        groups = {example.group for example in labelled}
        unsorted = [e for e in self.more_insects if e.label == "unsorted" and e.group not in groups]
        made = _label_unsorted(unsorted, outside(labelled, KEPT_OUT), caches)
        return replace(
            self,
            more_insects=[e for e in self.more_insects if e.label != "unsorted"] + made,
            model_labelled=frozenset(example.sha256 for example in made),
        )


def kind_of(example: Example) -> tuple[str | None, str | None, str, str | None]:
    """Returns a photo's setting, source, label and species. Photos of one kind look alike."""
    return example.setting, example.source, example.label, example.species


def fold(example: Example) -> int:
    return int(example.group[0])


def in_folds(examples: Iterable[Example], *folds: int) -> list[Example]:
    return [example for example in examples if fold(example) in folds]


def for_networks(examples: Iterable[Example]) -> list[Example]:
    """Returns the photos of the folds that networks learn from."""
    return outside(examples, CALIBRATION, KEPT_OUT)


def outside(examples: Iterable[Example], *folds: int) -> list[Example]:
    return [example for example in examples if fold(example) not in folds]


def is_new_tick(example: Example) -> bool:
    """Says whether a photo is of a tick from a source that training leaves out."""
    learnt = example.source == "tickidnet" or example.setting in ("lab", "whole")
    return example.label == "tick" and not learnt


def _test_files(photos: Path) -> set[Path]:
    """Returns the crops that were cut from the whole test frames, which must not be trained on."""
    rows = _csv_rows(photos / "whole_frames/labels.csv")
    return {photos / "insects" / row["crop_in_insects"] for row in rows}


def _labels(folder: Path) -> list[LabelRow]:
    """Reads a set's labels, and splits the everyday set's arthropods into ticks and others."""
    rows = read_labels(folder)
    if folder.name != "everyday":
        return rows
    ticks = {row["file"] for row in _csv_rows(folder / "labels.csv") if row["shows"] == "tick"}
    return [
        replace(row, label="tick" if row.path.name in ticks else "other_insect", setting="web")
        if row.label == "arthropod"
        else row
        for row in rows
    ]


def _csv_rows(path: Path) -> list[dict[str, str]]:
    """Reads a CSV file into one dict for each row."""
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _with_folds(examples: Sequence[Example]) -> list[Example]:
    """Renames each group so that its name starts with its fold.

    A fold follows from a group's content alone, so it stays put when photos are added.
    """
    firsts: dict[str, str] = {}
    for example in sorted(examples, key=lambda example: example.sha256):
        firsts.setdefault(example.group, example.sha256)
    return [
        replace(example, group=f"{(int(first[-8:], 16) + _ROTATION) % 10}-{first[:16]}")
        for example in examples
        for first in [firsts[example.group]]
    ]


def _label_unsorted(
    unsorted: Sequence[Example], labelled: Sequence[Example], caches: FeatureCaches
) -> list[Example]:
    """Labels the `unsorted` photos as other mosquitoes or other insects, by their DINOv2 features.

    Experts found these photos to be neither invasive Aedes nor Culex. A fixed share of them, the
    most mosquito-like, become `other_mosquito`.
    """
    kinds = defaultdict(list)
    for example in labelled:
        if example.setting == "citizen" and example.label != "tick":
            kinds[example.label].append(example)
    known = [e for examples in kinds.values() for e in examples[:_SORTING_PHOTOS_A_CLASS]]
    views = [plain_view(example) for example in (*known, *unsorted)]
    features = caches.as_in_the_night[NetworkFiles("dinov2_small")].features(views)
    inputs = principal_axes(features)(features)
    is_mosquito = np.array([example.label != "other_insect" for example in known], int)
    weights = balanced(np.ones(len(known)), is_mosquito, 1)
    head = logistic(inputs[: len(known)], is_mosquito, weights, 2, penalty=0.1)
    odds = head(inputs[len(known) :])[:, 1]
    least = np.quantile(odds, 1 - _MOSQUITOES_AMONG_UNSORTED)
    return [
        replace(example, label="other_mosquito" if each >= least else "other_insect")
        for example, each in zip(unsorted, odds, strict=True)
    ]
