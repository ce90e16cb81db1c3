"""Collects a model's answers on test photos, and computes accuracy and other figures from them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from bitesurv.models.arrays import Flags, Floats, Integers
from bitesurv.models.classifier import Classifier, PolicyAnswer, Scores, decide
from bitesurv.models.description import Description, MeasuredResults
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.network import Crop
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches, View
from bitesurv.training.recipes import plain_view

_BINS = 10


@dataclass(frozen=True)
class ExampleResult:
    """A model's answer for one labelled photo."""

    example: Example
    decision: PolicyAnswer
    probabilities: dict[str, float]
    stage: str


def predict_examples(
    model: Classifier,
    examples: Sequence[Example],
    caches: FeatureCaches,
    *,
    full_ensemble: bool = False,
    view_of: Callable[[Example], View] = plain_view,
) -> "ModelResults":
    """Classifies labelled photos as the night does. An ensemble's features come from the cache."""
    shown = [view_of(example) for example in examples]
    if isinstance(model, Ensemble):
        asked = model.networks_of(model.stages_asked(full_ensemble=full_ensemble))
        features = {files: caches[files].features(shown) for files in asked}
        nothing = np.empty((0, 0, 3), np.uint8)
        crops = [
            Crop(nothing, {files: rows[number, None, None] for files, rows in features.items()})
            for number in range(len(examples))
        ]
        scores = model.predict(crops, caches.device, full_ensemble=full_ensemble)
    else:
        scores = [model.predict([Crop(view.draw())], caches.device)[0] for view in shown]
    return ModelResults.of(model.description, examples, scores)


@dataclass(frozen=True)
class ModelResults:
    """A model's answers for many labelled photos, and the figures that follow from them."""

    answers: list[ExampleResult]

    @classmethod
    def of(cls, model: Description, examples: Sequence[Example], scores: Sequence[Scores]) -> Self:
        """Turns each photo's scores into an answer, by the model's thresholds."""
        return cls(
            [
                ExampleResult(
                    example,
                    decide(model, each),
                    dict(zip(model.classes, each.classes.tolist(), strict=True)),
                    each.stage,
                )
                for example, each in zip(examples, scores, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self.answers)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.answers + other.answers)

    def where(self, test: Callable[[Example], object]) -> Self:
        """Returns the results of only the photos that pass the test."""
        return type(self)([each for each in self.answers if test(each.example)])

    @cached_property
    def truth(self) -> np.ndarray[tuple[int], np.dtype[np.str_]]:
        """Each photo's true label."""
        return np.array([each.example.label for each in self.answers], str)

    @cached_property
    def guesses(self) -> np.ndarray[tuple[int], np.dtype[np.str_]]:
        """The model's best guess for each photo, whether or not it is certain."""
        return np.array([each.decision.label for each in self.answers], str)

    @cached_property
    def right(self) -> Flags:
        """Whether each photo's best guess is its true label."""
        return np.asarray(self.truth == self.guesses)

    @cached_property
    def certain(self) -> Flags:
        """Whether the model is certain of each photo."""
        return np.array([each.decision.certain for each in self.answers], bool)

    @cached_property
    def confidences(self) -> Floats:
        return np.array([each.decision.confidence for each in self.answers])

    @cached_property
    def classes(self) -> list[str]:
        """The true labels that occur among the photos, in alphabetical order."""
        return sorted(set(self.truth.tolist()))

    def per_class(self, rows: Integers | slice = slice(None)) -> Floats:
        """Returns a row of precision, recall and F1 for each class, on these photos."""
        figures = precision_recall_fscore_support(
            self.truth[rows], self.guesses[rows], labels=self.classes, zero_division=0
        )
        return np.array(figures[:3]).T

    def confusion(self, answers: NDArray[np.str_]) -> dict[str, dict[str, int]]:
        """Counts how many photos of each true class got each of these answers."""
        names = sorted({*self.classes, *answers.tolist()})
        # scikit-learn warns if there is only one class.
        with warnings.catch_warnings(action="ignore"):
            rows = confusion_matrix(self.truth, answers, labels=names).tolist()
        return {
            name: dict(zip(names, row, strict=True))
            for name, row in zip(names, rows, strict=True)
            if name in self.classes
        }

    def bootstrap(self, figure: Callable[[Integers], Floats | float]) -> Floats:
        """Computes a figure on 1,000 resamples of the photos.

        Each group must have only one photo.
        """
        draws = np.random.default_rng(0).integers(len(self), size=(1000, len(self)))
        return np.array([figure(rows) for rows in draws])

    def reliability(self) -> list[tuple[float, float, int]]:
        """Bins the photos by confidence, and returns each bin's confidence, accuracy and count.

        A bin is a tenth of the range wide, and empty bins are left out.
        """
        bins = np.minimum(self.confidences * _BINS, _BINS - 1).astype(int)
        chosen = (bins == number for number in np.unique(bins))
        return [(self.confidences[c].mean(), self.right[c].mean(), int(c.sum())) for c in chosen]

    def measured(self, method: str) -> MeasuredResults:
        """Returns the summary that `model.json` keeps. `method` says how the photos were chosen."""
        said = np.where(self.certain, self.guesses, "uncertain")
        gaps = sum(count * abs(claim - share) for claim, share, count in self.reliability())
        return MeasuredResults(
            photos=len(self),
            accuracy=round(self.right.mean(), 4),
            macro_f1=round(self.per_class()[:, 2].mean(), 4),
            coverage=round(self.certain.mean(), 4),
            accuracy_when_certain=(
                round(self.right[self.certain].mean(), 4) if self.certain.any() else None
            ),
            calibration_error=round(gaps / len(self), 4),
            method=method,
            confusion={
                label: {answer: count for answer, count in row.items() if count}
                for label, row in self.confusion(said).items()
            },
        )


def mcnemar(first: ModelResults, second: ModelResults) -> tuple[int, int, float]:
    """Compares two models on the same photos by McNemar's exact test.

    Returns how many photos only the first got right, how many only the second did, and the p-value.
    """
    wins, losses = (
        int((first.right & ~second.right).sum()),
        int((second.right & ~first.right).sum()),
    )
    return wins, losses, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
