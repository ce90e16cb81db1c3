"""Trains the detector mostly on drawn scenes, since few photos with boxes are at hand."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from keras import ops

from bitesurv.models.arrays import Floats, Integers
from bitesurv.models.backbones import BACKBONES, DETECTOR
from bitesurv.models.detector import Detector, cell_centres
from bitesurv.models.network import squared
from bitesurv.models.prediction import InsectBox
from bitesurv.training.examples import Example
from bitesurv.training.loop import TrainingRun, adamw, seed_everything, steps_an_epoch, train_loop
from bitesurv.training.networks.convnets import NEW, Tensor
from bitesurv.training.networks.keras_models import trainable_network
from bitesurv.training.networks.onnx_graph import save_network
from tools.scenes import Cutout, Grounds, Scene, photographed, pick, random_scene

_SCENES_AN_EPOCH = 6400
_RATE = 2e-3
_REAL_SHARE = 0.2
# The detector starts by assuming that a cell is empty, and that a box is a fifth of the frame.
_FIRST_OUTPUT = (-4, 0, 0, -1.7, -1.7)


def train_detector(
    crops: Sequence[Example],
    frames: Sequence[Scene],
    grounds: Grounds,
    epochs: int,
    folder: Path,
    cache: Path,
) -> Detector:
    """Trains the insect detector, and saves it in the folder.

    `crops` are square photos around one insect. `frames` are the few real photos that have a box.
    """
    seed_everything(0)
    network, side = trainable_network(DETECTOR, with_norms=True), BACKBONES[DETECTOR].side
    output = network.get_layer(f"{NEW}output")
    output.set_weights([0.1 * output.get_weights()[0], np.array(_FIRST_OUTPUT)])
    network.compile(adamw(_RATE, epochs * steps_an_epoch(_SCENES_AN_EPOCH)), _loss)

    def draw(rng: np.random.Generator) -> Scene:
        """Returns a random training scene: mostly a drawn one, and sometimes a real photo."""
        if (kind := rng.random()) > _REAL_SHARE:
            return random_scene(crops, grounds, round(0.9 * side), rng)
        if kind < _REAL_SHARE / 4:
            return _varied(pick(frames, rng), rng)
        crop = pick(crops, rng).pixels
        return _varied(Scene(crop, [Cutout.of(crop, 128).box]), rng)

    def batch(rows: Integers, rng: np.random.Generator) -> tuple[Floats, Floats, None]:
        scenes = [draw(rng) for _ in rows]
        pixels = np.array([squared(scene.pixels, side) for scene in scenes], np.float32)
        return pixels, np.array([targets(s.boxes, network.output.shape[1]) for s in scenes]), None

    photos = [example.sha256 for example in (*crops, *grounds.skin, *grounds.everyday)]
    train_loop(TrainingRun(network, _SCENES_AN_EPOCH, batch, epochs, 0, photos), cache)
    save_network(network, folder)
    return Detector(folder)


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


def targets(boxes: Sequence[InsectBox], side: int) -> Floats:
    """Returns the grid that the detector should give for these boxes.

    Each cell has the five values that `detections` reads, with the heat from 0 to 1, and then the
    weights of its heat and of its box in the loss.
    """
    cells = np.zeros((side, side, 7), np.float32)
    cells[..., 5] = 1
    for box in boxes:
        size, centre = np.subtract(box[2:], box[:2]), np.add(box[2:], box[:2]) / 2
        spread = np.maximum(size / 7, 0.55 / side)
        offsets = centre - cell_centres(side)
        heat = np.exp(-((offsets / spread) ** 2).sum(axis=-1) / 2)
        heat /= heat.max()
        near = heat > np.maximum(cells[..., 0], 0.05)
        cells[near, 0], cells[near, 1:3] = heat[near], offsets[near] / size
        cells[near, 3:5] = np.log(size)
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
