"""Trains the detector mostly on drawn scenes, since few photos with boxes are at hand."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from keras import ops

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.detector import cell_centres
from bitesurv.models.networks.backbones import BACKBONES, DETECTOR
from bitesurv.models.networks.network import squared
from bitesurv.models.networks.published import published_weights
from bitesurv.models.prediction import InsectBox
from bitesurv.photos.decode import working_pixels
from bitesurv.photos.framing import Pixels
from bitesurv.training.loop import TrainingRun, adamw, seed_everything, steps_an_epoch, train_loop
from bitesurv.training.networks.convnets import NEW, Tensor
from bitesurv.training.networks.keras_models import build_network
from tools.corpus import Corpus, for_networks
from tools.scenes import Cutout, Grounds, Scene, from_further, photographed, pick, random_scene

_SCENES, _EPOCHS, _BATCH = 64_000, 4, 32
_RATE = 2.5e-3
_REAL_SHARE, _FAR_SHARE = 0.18, 0.3
# The detector starts by assuming that a cell is empty, and that a box is three cells wide.
_FIRST_OUTPUT = (-4, 0, 0, 1.1, 1.1)


def train_detector(corpus: Corpus, cache: Path) -> keras.Model:
    """Trains the insect detector on drawn scenes, real crops and the ticks that have a box."""
    crops, grounds = for_networks(corpus.crops), Grounds.of(corpus, for_networks)
    frames = [
        Scene(working_pixels(example.working_copy), [corpus.tick_boxes[example.sha256]])
        for example in for_networks(corpus.arthropods)
        if example.sha256 in corpus.tick_boxes
    ]
    seed_everything(0)
    network, side = build_network(DETECTOR, published_weights(DETECTOR)), BACKBONES[DETECTOR].side
    output = network.get_layer(f"{NEW}output")
    output.set_weights([0.1 * output.get_weights()[0], np.array(_FIRST_OUTPUT)])
    network.compile(adamw(_RATE, _EPOCHS * steps_an_epoch(_SCENES // _EPOCHS, _BATCH)), _loss)

    def draw(side: int, rng: np.random.Generator) -> Scene:
        """Returns a random square scene: mostly a drawn one, and sometimes a real photo."""
        if (kind := rng.random()) > _REAL_SHARE:
            return random_scene(crops, grounds, side, rng)
        if kind < _REAL_SHARE / 4:
            real = _varied(pick(frames, rng), rng)
        else:
            crop = pick(crops, rng).pixels
            real = _varied(Scene(crop, [Cutout.of(crop, 128).box]), rng)
        return Scene(squared(real.pixels, side), real.boxes)

    def near_or_far(rng: np.random.Generator) -> Scene:
        if rng.random() > _FAR_SHARE:
            return draw(side, rng)
        return from_further(draw(round(side * rng.uniform(0.28, 0.65)), rng), grounds, side, rng)

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        scenes = [near_or_far(rng) for _ in rows]
        wanted = [targets(each.boxes, network.output.shape[1:3]) for each in scenes]
        return np.array([each.pixels for each in scenes]), np.array(wanted)

    train_loop(
        TrainingRun(network, _SCENES // _EPOCHS, batch, _EPOCHS, 0, _SCENES, _BATCH),
        cache,
    )
    return network


def _varied(real: Scene, rng: np.random.Generator) -> Scene:
    """Returns a real scene cropped and turned at random, with its box moved to match."""
    frame = np.array(real.pixels.shape[1::-1])
    corners = np.reshape(real.boxes[0], (2, 2)) * frame
    start = rng.uniform(0, np.minimum(corners[0] + 0.03 * frame, 0.3 * frame)).astype(int)
    end = rng.uniform(np.maximum(corners[1] - 0.03 * frame, 0.7 * frame), frame).astype(int)
    pixels = real.pixels[start[1] : end[1], start[0] : end[0]]
    corners = ((corners - start) / (end - start)).clip(0, 1)
    # Transposing and flipping in turn reach all eight orientations.
    for move in range(rng.integers(8)):
        pixels, corners = (
            (pixels.swapaxes(0, 1), corners[:, ::-1])
            if move % 2
            else (pixels[::-1], np.sort(corners * (1, -1) + (0, 1), axis=0))
        )
    varied = photographed(np.ascontiguousarray(pixels, np.float32), rng)
    return Scene(varied, [InsectBox(*corners.ravel().tolist())])


def targets(boxes: Sequence[InsectBox], shape: tuple[int, int]) -> Floats:
    """Returns the grid that the detector should give for these boxes.

    Each cell has the five values that `detections` reads, with the heat from 0 to 1, and then the
    weights of its heat and of its box in the loss.
    """
    cells = np.zeros((*shape, 7), np.float32)
    cells[..., 5] = 1
    for box in boxes:
        size, centre = np.subtract(box[2:], box[:2]), np.add(box[2:], box[:2]) / 2
        spread = np.maximum(size / 7, 0.55 / np.array(shape[::-1]))
        offsets = centre - cell_centres(shape)
        heat = np.exp(-((offsets / spread) ** 2).sum(axis=-1) / 2)
        heat /= heat.max()
        near = heat > np.maximum(cells[..., 0], 0.05)
        cells[near, 0], cells[near, 1:3] = heat[near], offsets[near] / size
        cells[near, 3:5] = np.log(size * shape[::-1])
        # A large insect covers more cells, and counts no more for that.
        cells[near, 5] = max(6 / heat.sum(), 0.5)
        cells[near, 6] = heat[near] ** 2 / (heat**2).sum()
    return cells


def _loss(wanted: Tensor, found: Tensor) -> Tensor:
    """Returns the detector's loss: the quality focal loss on the heat, plus the boxes' error."""
    heat, log_odds = wanted[..., 0], found[..., 0]
    entropy = ops.binary_crossentropy(heat, log_odds, from_logits=True)
    focal = wanted[..., 5] * entropy * (heat - ops.sigmoid(log_odds)) ** 2
    box = wanted[..., 6] * ops.sum(ops.abs(wanted[..., 1:5] - found[..., 1:]), axis=-1)
    return ops.sum(focal + box, axis=(1, 2))
