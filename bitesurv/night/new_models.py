"""Warns when a new model would serve a programme worse than the one before it."""

import json
import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.night.context import Night
from bitesurv.store.record.schemas import VERDICTS
from bitesurv.store.runs import standing_runs

FAR_FEWER = (
    2 / 3
)  # A model is certain of far fewer photos if its share is under this of the last's.
FEWEST_PHOTOS, MIN_DEVIATIONS = 10, 3

Summary = dict[str, Any]


def model_warnings(night: Night, verdicts: pa.Table) -> Iterator[str]:
    """Yields a warning for each model that lacks classes that the one before it had, or is certain
    of far fewer photos. `verdicts` are tonight's, which are not committed yet."""
    runs = [run for run in standing_runs(night.store) if run["models"]]
    for new in (model for model in night.models.summary() if model["task"] in ("insect", "skin")):
        used = [
            (model, run["models_version"])
            for run in runs
            for model in json.loads(run["models"])
            if model["task"] == new["task"]
        ]
        if not (others := [model for model, _ in used if model["version"] != new["version"]]):
            continue
        old, is_first_night = others[-1], used[-1][0]["version"] != new["version"]
        versions = [version for model, version in used if model["version"] == old["version"]]
        opening = f"Warning: the {new['task']} model {new['name']}"
        if is_first_night and (lost := sorted(_classes(old) - _classes(new))):
            yield f"{opening} can't name {', '.join(lost)}, which {old['name']} could."
        shares = _certain_shares(night, verdicts, str(new["task"]), versions)
        if shares is None and is_first_night and old.get("measured") and new["measured"]:
            shares = _coverage(new), _coverage(old), "its test photos"
        if shares and shares[0] < FAR_FEWER * shares[1]:
            yield (
                f"{opening} is certain of {shares[0]:.0%} of {shares[2]}, where {old['name']} was "
                f"certain of {shares[1]:.0%}. Uncertain photos don't count on the map. To go back, "
                "name the earlier model under [models], and run with --reclassify."
            )


def _classes(model: Summary) -> set[str]:
    """Returns a model's classes. Runs before 0.8 noted only those that it was tested on."""
    return set(model.get("classes") or (model.get("measured") or {}).get("confusion", ()))


def _coverage(model: Summary) -> float:
    return float(model["measured"].get("coverage", 0))


def _certain_shares(
    night: Night, tonight: pa.Table, subject: str, old_versions: list[str]
) -> tuple[float, float, str] | None:
    """Returns the shares of photos that the new and the old model were certain of, and which photos
    the first is of. Returns None if chance could explain the difference."""
    is_judged = (pc.field("subject") == subject) & pc.field("status").isin(
        ["classified", "uncertain"]
    )
    if len(new := tonight.filter(is_judged)) < FEWEST_PHOTOS:
        return None
    stored = night.store.read(VERDICTS, ["subject", "status", "models_version"])
    if not len(old := stored.filter(is_judged & pc.field("models_version").isin(old_versions))):
        return None
    now, before = (len(x.filter(pc.field("status") == "classified")) / len(x) for x in (new, old))
    pooled = (now * len(new) + before * len(old)) / (len(new) + len(old))
    deviation = math.sqrt(pooled * (1 - pooled) * (1 / len(new) + 1 / len(old)))
    is_clear = abs(now - before) >= MIN_DEVIATIONS * deviation
    return (now, before, f"tonight's {len(new):,} photos") if is_clear else None
