"""Passes labelled photos through every gate and model, as a night does."""

import io
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from bitesurv.models.model_set import load_classifier
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.decode import decode_photo
from bitesurv.photos.quality import measurements, quality_rejection
from bitesurv.settings.night import ModelSettings, PhotoSettings
from bitesurv.training.evaluation import format_share
from bitesurv.training.splits import one_a_group, was_trained_on
from tools.corpus import KEPT_OUT, in_folds


def as_jpeg(pixels, quality=90):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def judge(content, device, settings=None):
    """A photo that fails the test of quality has no label, so it counts as wrong."""
    predictor = load_predictor(settings or ModelSettings(), device)
    photo = decode_photo(content, PhotoSettings())
    [found] = predictor.predict([predictor.gate.frame(photo)])
    if quality_rejection(measurements(photo), PhotoSettings()):
        return replace(found, subject=None, label=None, certain=False, box=None)
    return found


@dataclass
class Judged:
    examples: list
    predictions: list

    @classmethod
    def of(cls, examples, caches, settings=None, file_of=lambda example: example.working_copy):
        return cls(list(examples), [judge(file_of(e), caches.device, settings) for e in examples])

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

    @property
    def likeliest_species(self):
        """Each photo's best guess at a species, named or not, or None if its class has none."""

        def likeliest(prediction):
            guesses = prediction.predictions[-1]
            named = {name: p for name, p in guesses.probabilities.items() if name != "any other"}
            return max(named, key=named.get) if "/species@" in guesses.model else None

        return np.array(list(map(likeliest, self.predictions)))

    def certainly(self, labels):
        return self.field("certain") & np.isin(self.field("label"), labels)

    def show(self, title):
        certain = self.field("certain").astype(bool)
        deferred = np.mean(["/second@" in model for model in self.field("model")])
        print(
            f"{title}, {len(self.examples)}: right {format_share(self.right)}; certain "
            f"{format_share(certain)}, of those right {format_share(self.right[certain])}; "
            f"certain and wrong {format_share(certain & ~self.right)}; second stage {deferred:.0%}"
        )


def unseen(examples, model):
    """The test fold's photos, one a group, less any that the model knows by their hashes."""
    kept_out = one_a_group(in_folds(examples, KEPT_OUT))
    seen = was_trained_on(load_classifier(model), kept_out)
    return [example for example, was in zip(kept_out, seen, strict=True) if not was]
