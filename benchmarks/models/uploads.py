"""The shipped models on photos that they never saw, through every gate as in the night."""

import csv
from collections import Counter

from benchmarks.models.judged import Judged, as_jpeg, unseen
from benchmarks.night.common import DATA
from bitesurv.settings.night import ModelSettings
from bitesurv.training.augmentations import darkened, seeded_rng
from bitesurv.training.evaluation import format_share
from bitesurv.training.examples import load_examples, read_labels
from tools.corpus import is_new_tick

VECTORS = ["aedes", "anopheles", "culex", "tick"]
FOUR_CLASSES = ["aedes", "anopheles", "culex", "other_insect"]


def read_set(name):
    """Its examples, and the row of each."""
    examples, _ = load_examples(read_labels(DATA / "photos" / name))
    with (DATA / "photos" / name / "labels.csv").open() as file:
        return examples, dict(zip(examples, csv.DictReader(file), strict=True))


def crops(corpus, caches):
    """Of `unsorted`, the experts say only that it is neither an invasive Aedes nor a Culex."""
    photos = [e for e in unseen(corpus.named_animals, "insects") if e.setting == "citizen"]
    for name, settings in {
        "insects": ModelSettings(),
        "full_ensemble": ModelSettings(full_ensemble=True),
        "mosqnet_sa": ModelSettings(insect="mosqnet_sa"),
    }.items():
        judged = Judged.of(photos, caches, settings)
        four = judged.where(lambda example: example.label in FOUR_CLASSES)
        four.show(f"{name}, four classes")
        four.where(lambda e: e.sha256 not in corpus.model_labelled).show("  labelled by experts")
        four.where(lambda e: e.label != "other_insect").show("  the paper's three genera")
        for label in [*FOUR_CLASSES, "other_mosquito", "tick"]:
            judged.where(lambda e, label=label: e.label == label).show(f"  {label}")
        for title, others in (
            ("other_insect", judged.where(lambda example: example.label == "other_insect")),
            ("unsorted", judged.where(lambda e: e.sha256 in corpus.model_labelled)),
        ):
            print(f"  {title}, certainly a vector:", format_share(others.certainly(VECTORS)))
        print(
            "  said:", Counter(zip((e.label for e in photos), judged.field("label"), strict=True))
        )
        for title, said in (
            ("named", judged.field("species")),
            ("best guess", judged.likeliest_species),
        ):
            pairs = zip((example.species for example in photos), said, strict=True)
            print(f"  true species, {title}:", Counter(pair for pair in pairs if any(pair)))


def other_animals(corpus, caches):
    ticks = [example for example in corpus.arthropods if is_new_tick(example)]
    Judged.of(ticks, caches).show("ticks from new sources")
    kept_out = unseen(corpus.arthropods, "gate")
    web = [e for e in kept_out if e.label == "other_insect" and e.setting != "citizen"]
    for title, examples in (
        ("bees, ants and others from the web", web),
        ("larvae", [example for example in corpus.arthropods if example.label == "larva"]),
    ):
        judged = Judged.of(examples, caches)
        print(
            f"{title}, {len(examples)}, certainly a vector:",
            format_share(judged.certainly(VECTORS)),
        )


def skin(corpus, caches):
    examples, rows = read_set("rashes")
    rashes, wrong = Judged.of(examples, caches), sorted({e.label for e in corpus.bites})
    for types in ("123456u", "12", "34", "56"):
        part = rashes.where(lambda example, types=types: rows[example]["skin_type"][0] in types)
        print(
            f"rashes of skin types {types}, {len(part.examples)}: "
            f"other_skin {format_share(part.right)}; "
            f"certainly a bite or healthy {format_share(part.certainly(wrong))}"
        )
    print("  subjects:", Counter(rashes.field("subject")))
    as_animals = rashes.certainly(VECTORS) & (rashes.field("subject") == "insect")
    print("  certainly a vector:", format_share(as_animals))
    bites = unseen(corpus.bites, "bites")
    for title, settings in {
        "bites": ModelSettings(),
        "full_ensemble": ModelSettings(full_ensemble=True),
        "deepbitenet": ModelSettings(skin="deepbitenet"),
    }.items():
        judged = Judged.of(bites, caches, settings)
        judged.show(title)
        print("  other_skin:", format_share(judged.field("label") == "other_skin"))
        if title != "bites":
            certain = Judged.of(examples, caches, settings).certainly(wrong)
            print("  rashes, certainly a bite or healthy:", format_share(certain))
    judged = Judged.of(
        bites, caches, file_of=lambda e: as_jpeg(darkened(e.pixels, seeded_rng(e, 5)))
    )
    judged.show("bites, darkened")
    print("  other_skin:", format_share(judged.field("label") == "other_skin"))


STUDIES = [crops, other_animals, skin]
