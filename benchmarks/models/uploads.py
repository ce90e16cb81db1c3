"""The shipped models on photos that they never saw, through every gate as in the night."""

import csv
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from benchmarks.night.common import DATA
from bitesurv.models.detector import area, intersection
from bitesurv.models.model_set import load_classifier
from bitesurv.models.prediction import InsectBox
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.decode import decode_photo, working_pixels
from bitesurv.photos.quality import measurements, quality_rejection
from bitesurv.settings.night import ModelSettings, PhotoSettings
from bitesurv.training.augmentations import darkened, seeded_rng
from bitesurv.training.evaluation import format_share
from bitesurv.training.examples import load_examples, read_labels
from bitesurv.training.splits import one_a_group, was_trained_on
from tools.corpus import KEPT_OUT, in_folds, is_new_tick

VECTORS = ["aedes", "anopheles", "culex", "tick"]
FOUR_CLASSES = ["aedes", "anopheles", "culex", "other_insect"]


@dataclass
class Judged:
    """A rejected photo has no label, so it counts as wrong."""

    examples: list
    predictions: list

    @classmethod
    def of(cls, examples, caches, settings=None, edit=None):
        predictor = load_predictor(settings or ModelSettings(), caches.device)
        predictions = []
        for example in examples:
            pixels = working_pixels(example.working_copy)
            [found] = predictor.predict([edit(example, pixels) if edit else pixels])
            photo = decode_photo(example.working_copy, PhotoSettings())
            if quality_rejection(measurements(photo), PhotoSettings()):
                found = replace(found, subject=None, label=None, certain=False, box=None)
            predictions.append(found)
        return cls(list(examples), predictions)

    def where(self, test):
        pairs = [
            pair for pair in zip(self.examples, self.predictions, strict=True) if test(pair[0])
        ]
        return Judged([e for e, _ in pairs], [p for _, p in pairs])

    def field(self, name):
        return np.array([getattr(prediction, name) for prediction in self.predictions])

    @cached_property
    def right(self):
        return self.field("label") == np.array([example.label for example in self.examples])

    def certainly(self, labels):
        return self.field("certain") & np.isin(self.field("label"), labels)

    def show(self, title):
        certain = self.field("certain").astype(bool)
        deferred = np.mean(["/full@" in model for model in self.field("model")])
        print(
            f"{title}, {len(self.examples)}: right {format_share(self.right)}; certain "
            f"{certain.mean():.1%}, of those right {format_share(self.right[certain])}; "
            f"certain and wrong {format_share(certain & ~self.right)}; DINOv2 asked {deferred:.0%}"
        )


def unseen(examples, model):
    kept_out = one_a_group(in_folds(examples, KEPT_OUT))
    seen = was_trained_on(load_classifier(model), kept_out)
    return [example for example, was in zip(kept_out, seen, strict=True) if not was]


def read_set(name):
    """Its examples, and the row of each."""
    examples, _ = load_examples(read_labels(DATA / "photos" / name))
    with (DATA / "photos" / name / "labels.csv").open() as file:
        return examples, dict(zip(examples, csv.DictReader(file), strict=True))


def draw_boxes(judged, true_boxes, path):
    side, across = 330, 6
    sheet = Image.new("RGB", (across * side, -(-len(true_boxes) // across) * side))
    for number, (example, found) in enumerate(
        zip(judged.examples, judged.predictions, strict=True)
    ):
        image = ImageOps.contain(
            Image.fromarray(working_pixels(example.working_copy)), (side, side)
        )
        pen = ImageDraw.Draw(image)
        for box, colour in ((true_boxes[number], "lime"), (found.box, "red")):
            if box:
                pen.rectangle(np.multiply(box, image.size * 2).tolist(), outline=colour)
        words = f"{example.label}: {found.label}{'' if found.certain else '?'} x{found.insects}"
        pen.text((3, 3), words, "white", font_size=16, stroke_width=2, stroke_fill="black")
        sheet.paste(image, (number % across * side, number // across * side))
    sheet.save(path)
    print("pictures:", path)


def whole_frames(corpus, caches):
    examples, rows = read_set("whole_frames")
    judged = Judged.of(examples, caches)
    print("insect found:", format_share(judged.field("subject") == "insect"))
    judged.where(lambda example: example.label != "unknown_mosquito").show("of a known genus")
    edges = (rows[example]["box"].split() for example in examples)
    truths = [InsectBox(*map(float, each)) if each else None for each in edges]
    pairs = [
        (true, p.box) for true, p in zip(truths, judged.predictions, strict=True) if true and p.box
    ]
    common = np.array([area(intersection(*pair)) for pair in pairs])
    sizes = np.array([list(map(area, pair)) for pair in pairs])
    print(
        f"{len(pairs)} boxes, {(common > 0.5 * sizes.min(axis=1)).sum()} on the insect; median "
        f"intersection over union {np.median(common / (sizes.sum(axis=1) - common)):.2f}"
    )
    draw_boxes(judged, truths, caches.folder / "whole_frames.png")
    with (DATA / "photos/cameras/expected.csv").open() as file:
        rows = [row for row in csv.reader(file) if "mosquito" in "".join(row).lower()]
    predictor = load_predictor(ModelSettings(), caches.device)
    for row in rows:
        photo = decode_photo((DATA / "photos/cameras" / row[0]).read_bytes(), PhotoSettings())
        [found] = predictor.predict([photo.pixels])
        print(" ", row[-2], found.label, found.species, found.confidence, found.rule)


def crops(corpus, caches):
    """Of `unsorted`, the experts say only that it is neither an invasive Aedes nor a Culex."""
    fresh = {example.sha256 for example in corpus.more_insects}
    sorted_by_model = {e.sha256 for e in corpus.more_insects if e.label == "unsorted"}
    photos = [e for e in unseen(corpus.animals(caches), "insects") if e.setting == "citizen"]
    for name in ("insects", "mosqnet_sa"):
        judged = Judged.of(photos, caches, ModelSettings(insect=name))
        four = judged.where(lambda example: example.label in FOUR_CLASSES)
        four.where(lambda e: e.sha256 in fresh).show(f"{name}, more_insects, three classes")
        four.where(lambda e: e.sha256 not in fresh).show(f"{name}, insects, four classes")
        four.show(f"{name}, both")
        four.where(lambda e: e.label != "other_insect").show("  the paper's three genera")
        for label in [*FOUR_CLASSES, "other_mosquito"]:
            judged.where(lambda e, label=label: e.label == label).show(f"  {label}")
        unsorted = judged.where(lambda example: example.sha256 in sorted_by_model)
        print(
            "  unsorted, certainly Aedes or Culex:",
            format_share(unsorted.certainly(["aedes", "culex"])),
        )
        print(
            "  said:", Counter(zip((e.label for e in photos), judged.field("label"), strict=True))
        )
        named = zip((e.species for e in photos), judged.field("species"), strict=True)
        print("  true species, named:", Counter(pair for pair in named if any(pair)))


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
    for title, edit in (
        ("bites", None),
        ("the same, darkened", lambda example, pixels: darkened(pixels, seeded_rng(example, 5))),
    ):
        judged = Judged.of(bites, caches, edit=edit)
        judged.show(title)
        print("  other_skin:", format_share(judged.field("label") == "other_skin"))


STUDIES = [whole_frames, crops, other_animals, skin]
