"""Corrects counts of insects for the classifier's measured errors and abstentions.

The counts are multiplied by the inverse of the confusion matrix.
`docs/reference/estimates.md` explains why.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.series import Floats, ratio
from bitesurv.surveillance.workspace import Workspace

# Every class gets one imagined photo, split among the answers by these shares. A class with no
# measured photo then has very uncertain rates, rather than undefined ones.
IMAGINED_RIGHT, IMAGINED_ABSTAINED = 0.9, 0.05
# A mistake that has not been seen yet can still happen, so variances add this many photos to each
# answer.
UNSEEN_MISTAKES = 0.25
# A class counts as found at least this often. Otherwise one answer of a class that the model hardly
# ever names would stand for dozens of insects, and take many away from its look-alikes.
LEAST_FOUND = 0.1

# Once the audit drives the correction, the model's own test photos count as at most this many
# audited photos of each taxon.
HELD_OUT_BESIDE_AUDIT = 10

CONFUSIONS = pa.schema(
    {
        "models_version": pa.string(),
        "source": pa.string(),
        "drives_correction": pa.bool_(),
        "truth": pa.string(),
        "answer": pa.string(),
        "photos": pa.float64(),
    }
)


@dataclass(frozen=True)
class Correction:
    """A labeller's error rates, and how to count its answers so that those errors cancel out."""

    rates: Floats
    """The chance of each answer (columns; the last is "uncertain") for each true class (rows)."""
    photos: Floats
    """How many photos each row was measured on."""
    worth: Floats
    """What each answer (rows) adds to each class, so that counts are right on average."""

    @classmethod
    def measured(cls, confusion: Floats) -> Self:
        """Builds the correction from a confusion matrix of photos, laid out like `rates`."""
        classes = len(confusion)
        wrong = (1 - IMAGINED_RIGHT - IMAGINED_ABSTAINED) / (classes - 1)
        imagined = np.where(np.eye(classes, classes + 1), IMAGINED_RIGHT, wrong)
        imagined[:, -1] = IMAGINED_ABSTAINED
        photos = confusion.sum(axis=1) + 1
        rates = (confusion + imagined) / photos[:, None]
        lacking = (LEAST_FOUND - rates.diagonal()).clip(0)[:, None] / (1 - LEAST_FOUND)
        rates = (rates + lacking * np.eye(*rates.shape)) / (1 + lacking)
        return cls(rates, photos, _worth_of_answers(rates))

    @classmethod
    def trusting(cls, classes: int) -> Self:
        """Returns a correction that changes nothing, for people's labels and unmeasured models."""
        answers = np.eye(classes, classes + 1)
        return cls(answers, np.full(classes, np.inf), answers.T)

    def worth_after_review(self, reviewed: Floats) -> Floats:
        """Returns what each answer is worth once people have reviewed some of the photos.

        Each row of `reviewed` has the share of each answer that was reviewed, and gives one matrix
        like `worth`. Reviewed photos move from the model's answer to their true class.
        """
        mended = (reviewed @ self.rates.T)[:, :, None] * np.eye(*self.rates.shape)
        return _worth_of_answers(self.rates * (1 - reviewed[:, None]) + mended)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """Returns how the labeller's errors make two weighted sums of the counts vary together.

        `first` and `second` hold the sums' weights for each class. The result is the covariance of
        what one report adds to them, for each true class of that report.
        """
        to_first, to_second = self.worth @ first, self.worth @ second
        unseen = UNSEEN_MISTAKES / self.photos[:, None]
        rates = (self.rates + unseen) / (self.rates + unseen).sum(axis=1, keepdims=True)
        return np.asarray(rates @ (to_first * to_second) - (rates @ to_first) * (rates @ to_second))


def _worth_of_answers(rates: Floats) -> Floats:
    """Inverts the error rates, which gives what each answer adds to the count of each class."""
    # An abstention is no evidence of any class: photos unlike the measured ones would otherwise
    # all go to the classes that abstain most. Those classes' answers are worth more instead.
    inverse = np.linalg.pinv(rates[..., :-1])
    return np.concatenate([inverse, np.zeros_like(inverse[..., :1, :])], axis=-2)


def list_confusions(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `confusions`, which counts the model's answers for each true label.

    Each version of the models has counts from its held-out photos and from the audit.
    `drives_correction` says which of the two the correction rests on.
    """
    audits = workspace.rows("from audit_counts")
    models = workspace.rows(
        "select models_version, arg_max(models, night) as models from record_runs "
        "where undone_at is null or models_version in (select models_version from encounters) "
        "group by all"
    )
    held_out = [
        row for run in models for row in _held_out_confusions(run["models_version"], run["models"])
    ]
    listed = []
    for version in {row["models_version"] for row in [*audits, *held_out]} - {None}:
        audited = [row for row in audits if row["models_version"] == version]
        shipped = [row for row in held_out if row["models_version"] == version]
        audit_drives = bool(
            _confusion_matrix(audited, workspace.labels).sum()
            >= workspace.settings.surveillance.min_audited
        )
        listed += [row | {"source": "audit", "drives_correction": audit_drives} for row in audited]
        listed += [
            row | {"source": "held_out", "drives_correction": not audit_drives} for row in shipped
        ]
    return {"confusions": pa.Table.from_pylist(listed, CONFUSIONS)}


def measured_corrections(workspace: Workspace) -> dict[str, Correction]:
    """Returns the correction for each version of the models whose errors have been measured."""
    rows, corrections = workspace.rows("from confusions"), {}
    for version in {row["models_version"] for row in rows}:
        own = [row for row in rows if row["models_version"] == version]
        confusion = _confusion_matrix(
            [row for row in own if row["source"] == "held_out"], workspace.labels
        )
        if audited := [row for row in own if row["source"] == "audit" and row["drives_correction"]]:
            scale = ratio(HELD_OUT_BESIDE_AUDIT, confusion.sum(axis=1, keepdims=True), 1)
            confusion = _confusion_matrix(audited, workspace.labels) + confusion * np.minimum(
                scale, 1
            )
        if confusion.any():
            corrections[version] = Correction.measured(confusion)
    return corrections


def _held_out_confusions(version: str, models: str | None) -> Iterator[dict[str, Any]]:
    """Yields the insect model's confusion counts on its held-out photos, from `runs.models`."""
    for model in json.loads(models or "[]"):
        if model["task"] == "insect" and model.get("measured"):
            for truth, answers in model["measured"]["confusion"].items():
                for answer, photos in answers.items():
                    yield {
                        "models_version": version,
                        "truth": truth,
                        "answer": None if answer == "uncertain" else answer,
                        "photos": photos,
                    }


def _confusion_matrix(rows: Iterable[Mapping[str, Any]], labels: tuple[str, ...]) -> Floats:
    """Adds up these counts of photos into a confusion matrix.

    It has a row for each true label and a column for each answer. The last answer is "uncertain".
    """
    answers = (*labels, None)
    counts = np.zeros((len(labels), len(answers)))
    for row in rows:
        if row["truth"] in labels and row["answer"] in answers:
            counts[labels.index(row["truth"]), answers.index(row["answer"])] += row["photos"]
    return counts
