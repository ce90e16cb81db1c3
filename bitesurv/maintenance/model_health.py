"""Says how well the models do on a store's own photos, and when it is worth training them again.

`bitesurv status` and the review page both show this.
"""

import json
import math
from dataclasses import dataclass

import duckdb

from bitesurv.sql_graph.relations import query_relation
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import REVIEWS
from bitesurv.store.runs import standing_runs

# Training is worth it once the new labels are this many, and half as many as were learnt before.
FEWEST_NEW_LABELS = 100
_Z = 1.96

# Only the audit's photos are a random sample, so only they measure the model.
_AUDITED = """
select count(*), count(*) filter (review.subject = 'insect' and review.label = model_label)
from reviews_in_force as review
join photos using (submission_id)
where audit and action = 'label' and models_version = ? and model_label is not null
"""
_LABELLED = """
select if(action is null, photos.subject, review.subject) as subject, count(*)
from photos
left join reviews_in_force as review using (submission_id)
where sha256 is not null and if(
    action is null,
    expert_label is not null and status in ('classified', 'uncertain'),
    action = 'label'
)
group by 1
"""


@dataclass(frozen=True)
class ModelHealth:
    """The insect model's accuracy in the audit, and the labels that no model has learnt from."""

    audited: int
    accuracy: float | None
    """The share of the audited photos whose best guess was right. None if there are none."""
    accuracy_low: float | None
    """This and `accuracy_high` are the ends of its 95% interval."""
    accuracy_high: float | None
    new_labels: dict[str, int]
    """For each subject, the labelled photos beyond those that its model was adapted to."""
    ready_to_train: list[str]
    """The subjects that have enough new labels."""

    def accuracy_in_words(self) -> str:
        if not self.audited:
            return "Accuracy on your own photos is not known yet. The audit measures it."
        return (
            f"On your own photos, the insect model is right on {self.accuracy:.0%} (95% interval "
            f"{self.accuracy_low:.0%} to {self.accuracy_high:.0%}, from {self.audited:,} audited)."
        )

    def training_in_words(self, subject: str) -> str:
        """Returns the sentence for a subject that is `ready_to_train`."""
        return (
            f"There are {self.new_labels[subject]:,} new labels for the {subject} model, which is "
            "enough to train it again."
        )


def model_health(store: Store, tables: duckdb.DuckDBPyConnection) -> ModelHealth:
    """Returns the health of the last run's models, by the published tables and today's reviews."""
    runs = [run for run in standing_runs(store) if run["models"]]
    last = runs[-1] if runs else {}
    adapted_on = {x["task"]: x.get("adapted_on", 0) for x in json.loads(last.get("models", "[]"))}
    reviews = query_relation("standing_reviews", record_reviews=store.read(REVIEWS))
    tables.register("reviews_in_force", reviews)
    [(audited, right)] = tables.execute(_AUDITED, [last.get("models_version")]).fetchall()
    labelled = dict(tables.execute(_LABELLED).fetchall())
    new = {x: max(labelled.get(x, 0) - adapted_on.get(x, 0), 0) for x in ("insect", "skin")}
    ready = [x for x in new if new[x] >= max(FEWEST_NEW_LABELS, adapted_on.get(x, 0) / 2)]
    if not audited:
        return ModelHealth(0, None, None, None, new, ready)
    # This is Wilson's interval.
    middle, photos = right + _Z**2 / 2, audited + _Z**2
    reach = _Z * math.sqrt(right * (audited - right) / audited + _Z**2 / 4)
    low, high = max((middle - reach) / photos, 0), min((middle + reach) / photos, 1)
    return ModelHealth(audited, right / audited, low, high, new, ready)
