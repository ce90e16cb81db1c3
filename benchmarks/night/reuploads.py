"""Copies caught and distinct photos dropped: python -m benchmarks.night.reuploads WORK"""

import csv
import hashlib
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.night import lookalikes
from benchmarks.night.common import DATA, timed_night, tool
from bitesurv.executor.pool import Pool
from bitesurv.settings import Settings
from bitesurv.training.examples import read_labels
from tests.demo.nights import models
from tests.nights import outcomes

HARD = {"crop", "screenshot", "caption"}


def distinct_photos(count):
    """Bites and citizens' insects, one a group, from the half that no threshold was set on."""
    rows = read_labels(DATA / "photos/bites") + read_labels(DATA / "photos/insects")
    rows = [row for row in rows if row.setting in (None, "citizen") and row.label != "unusable"]
    untouched = (r for r in rows if hashlib.sha256(r.path.read_bytes()).hexdigest() >= "8")
    groups = {row.group or row.path: row.path for row in untouched}
    return random.Random(1).sample(sorted(groups.values()), count)


def measure(work, store, **gates):
    # Dedup comes before the classifiers, so quick ones change nothing here.
    settings = Settings(models=models() | {"gate": "gate", "find_insects": True} | gates)
    with Pool(None, settings.night.max_photos_without_ray) as pool:
        timed_night(work / "photos", store, pool, settings)
    rows = outcomes(store, "file, status, coalesce(duplicate_of, file)")
    status, kept = ({row[0]: row[column] for row in rows} for column in (1, 2))
    with (work / "truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    caught = defaultdict(list)
    for row in truth:
        if row["edit"] != "original":
            found = kept[row["file"]] == kept[row["original"]]
            rejected = "rejected" in (status[row["file"]], status[row["original"]])
            for name in (row["edit"], "all hard" if row["edit"] in HARD else "all common"):
                caught[name].append((found, rejected))
    for name, pairs in sorted(caught.items()):
        found, rejected = map(sum, zip(*pairs, strict=True))
        print(
            f"{name}: {found} of {len(pairs)} caught; a gate rejected a photo of {rejected} pairs"
        )
    originals = [row["file"] for row in truth if row["edit"] == "original"]
    dropped, rejected = (
        len(originals) - len({kept[file] for file in originals}),
        sum(status[file] == "rejected" for file in originals),
    )
    print(
        f"of {len(originals)} distinct photos, {dropped} dropped as copies and {rejected} by a gate"
    )


def main(work, stores):
    if not (work / "reuploads").exists():
        tool("make_reuploads.py", work / "reuploads", *distinct_photos(1200), "--seed=1")
    if not (work / "lookalikes").exists():
        lookalikes.write(work / "lookalikes", seed=2)  # thresholds were set on 0 and 1
    print("Real photos")
    measure(work / "reuploads", stores / "reuploads")
    print("Different insects on one background")
    # The subject gate would turn away the empty cards, and so hide a wrong merge.
    measure(work / "lookalikes", stores / "lookalikes", irrelevant_from=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
