"""Saliency: the size of the gradient at each pixel. The only map that needs TensorFlow."""

from functools import lru_cache

import cv2
import keras
import numpy as np
import tensorflow as tf

from bitesurv.explain.question import Question
from bitesurv.models.arrays import Floats
from bitesurv.models.description import Stage
from bitesurv.models.folder import Model
from bitesurv.models.network import squared
from bitesurv.training.keras_model import keras_parts


def saliency(question: Question) -> Floats:
    """At the photo's size: the largest of the three colours, summed over the stage's networks."""
    networks, head = stage_in_keras(question.model, question.stage)
    pixels = question.sight.pixels
    inputs = [tf.constant(squared(pixels, n.input_shape[1])[None], tf.float32) for n in networks]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(inputs)
        [logits] = head([network(x) for network, x in zip(networks, inputs, strict=True)])
        evidence = logits[question.class_number] - tf.reduce_mean(logits)
    sizes = [np.abs(gradient[0]).max(axis=-1) for gradient in tape.gradient(evidence, inputs)]
    return np.asarray(np.sum([cv2.resize(size, pixels.shape[1::-1]) for size in sizes], axis=0))


@lru_cache(maxsize=4)
def stage_in_keras(model: Model, stage: Stage) -> tuple[list[keras.Model], keras.Model]:
    alone = model.description.model_copy(update={"stages": (stage,)})
    networks, head = keras_parts(Model(model.folder, alone, model.arrays))
    return list(networks.values()), head
