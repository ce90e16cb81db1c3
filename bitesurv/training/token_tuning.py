"""Training DINOv2's top blocks, in Keras, on cached tokens.

Each step shows a photo's class token and a random few of its patches. That is quicker, and a view
never looks the same twice. Heads fitted on the frozen features start it off.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from bitesurv.models.architectures import dinov2
from bitesurv.models.architectures.build import named_variables
from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.network_files import NetworkFiles
from bitesurv.training.epochs import Course, follow, seed_everything, steps_an_epoch
from bitesurv.training.examples import Example
from bitesurv.training.linear import Dense, logistic, principal_axes
from bitesurv.training.recipes import Recipe, plain_view
from bitesurv.training.rows import UNKNOWN, species_label, species_of
from bitesurv.training.saving import save_changes
from bitesurv.training.splits import group_weights
from bitesurv.training.tokens import TokenCache

_RATE, _WARM_UP = 4e-5, 0.1
_SHARE_OF_PATCHES = 0.44
_SMOOTHING = 0.05
_SPECIES_WEIGHT = 0.5  # without a say, what tells species apart would be trained away


def tune_top_blocks(
    name: str, recipe: Recipe, examples: Sequence[Example], folder: Path, cache: TokenCache
) -> NetworkFiles:
    """Every view counts alike, so a photo with more views is learnt from more."""
    seed_everything(recipe.seed)
    photo, views = zip(
        *[(n, v) for n, e in enumerate(examples) for v in recipe.views(e)], strict=True
    )
    published, targets, weights = NetworkFiles(name), _targets(examples), group_weights(examples)
    patches = (published.side // dinov2.PATCH) ** 2
    shown = round(_SHARE_OF_PATCHES * patches)

    frozen = cache.features(published, [plain_view(example) for example in examples])
    heads = [_first_head(frozen[:, -2 * dinov2.WIDTH :], t, weights, recipe) for t in targets]
    top = _top_blocks(published, 1 + shown)
    classifier = _classifier(top, heads, recipe.epochs * steps_an_epoch(len(views)))

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Any, Any]:
        chosen = (np.append(0, 1 + rng.permutation(patches)[:shown]) for _ in rows)
        tokens = [cache.tokens(views[row])[some] for row, some in zip(rows, chosen, strict=True)]
        photos = np.take(photo, rows)
        one_hot = [np.eye(each.max() + 1)[each[photos]] for each in targets]
        return (
            np.array(tokens),
            one_hot,
            [weights[photos] * (t[photos] != UNKNOWN) for t in targets],
        )

    identity = name, [view.key for view in views], [each.tolist() for each in (*targets, weights)]
    follow(Course(classifier, len(views), batch, recipe.epochs, recipe.seed, identity), cache.root)
    return save_changes(published, named_variables(top), folder)


def _targets(examples: Sequence[Example]) -> list[Integers]:
    """Each photo's class and, if the photos name any, its species."""
    classes = np.unique([example.label for example in examples], return_inverse=True)[1]
    if not (species := species_of(examples)):
        return [classes]
    return [classes, np.array([species_label(example, species) for example in examples])]


def _first_head(features: Floats, targets: Integers, weights: Floats, recipe: Recipe) -> Dense:
    known, axes = targets != UNKNOWN, principal_axes(features, np.repeat([1, 0.5], dinov2.WIDTH))
    inputs, outputs = axes(features[known]), targets.max() + 1
    return axes.then(logistic(inputs, targets[known], weights[known], outputs, 4 * recipe.penalty))


def _top_blocks(published: NetworkFiles, tokens: int) -> keras.Model:
    inputs = keras.Input((tokens, dinov2.WIDTH))
    top, weights = keras.Model(inputs, dinov2.top_blocks(inputs)), published.weights()
    for key, variable in named_variables(top).items():
        variable.assign(weights[key])
    return top


def _classifier(top: keras.Model, heads: Sequence[Dense], steps: int) -> keras.Model:
    features = ops.concatenate([top.output[:, 0], ops.mean(top.output[:, 1:], axis=1)], axis=1)
    outputs = []
    for head in heads:
        layer = layers.Dense(len(head.bias))
        outputs.append(layer(features))
        layer.set_weights([head.kernel, head.bias])
    classifier = keras.Model(top.input, outputs, name="dinov2")
    warm_up = round(_WARM_UP * steps)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=_RATE, warmup_steps=warm_up
    )
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=_SMOOTHING)
    classifier.compile(
        keras.optimizers.Adam(rate, global_clipnorm=1),
        [loss] * len(heads),
        loss_weights=[1, _SPECIES_WEIGHT][: len(heads)],
    )
    return classifier
