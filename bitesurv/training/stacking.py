"""DeepBiteNet's meta-classifier."""

import keras
import numpy as np

from bitesurv.models.arrays import Floats, Integers
from bitesurv.training.linear import Dense

_STEPS, _BATCH = 2000, 16  # about the paper's 30 epochs


def fit_stack(
    out_of_fold: Floats, targets: Integers, weights: Floats, classes: int, seed: int
) -> tuple[Dense, Dense]:
    """The hidden and output layers, from members' probabilities for photos that they never saw."""
    keras.utils.set_random_seed(seed)
    hidden, output = keras.layers.Dense(128, "relu"), keras.layers.Dense(classes)
    stack = keras.Sequential([hidden, keras.layers.Dropout(0.5), output])
    stack.compile(
        keras.optimizers.Adam(5e-4),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        steps_per_execution=500,
    )
    drawn = np.random.default_rng(seed).choice(
        len(targets), _STEPS * _BATCH, p=weights / weights.sum()
    )
    stack.fit(out_of_fold[drawn].astype(np.float32), targets[drawn], _BATCH, verbose=0)
    return Dense(*hidden.get_weights()), Dense(*output.get_weights())
