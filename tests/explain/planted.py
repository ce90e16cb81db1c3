"""Photos whose class is a planted patch, and models fitted to see it."""

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from bitesurv.models.description import EnsembleDescription, Stage, Thresholds
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.backbones import NetworkFiles
from bitesurv.models.networks.network import Device, Network

HEIGHT, WIDTH, PATCH = 200, 260, 56
CLASSES = ("bare", "patched")
SMALL, LARGE = "mobilenet_v3_small", "mobilenet_v3_large"


def photo(seed, corner=None):
    """A mosaic, so that edges alone give nothing away, with a chequered patch at `corner`."""
    random = np.random.default_rng(seed)
    pixels = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    for _ in range(40):
        centre, colour = random.integers((WIDTH, HEIGHT)), random.integers(70, 190, 3)
        cv2.circle(pixels, centre.tolist(), int(random.integers(10, 45)), colour.tolist(), -1)
    mask = np.zeros((HEIGHT, WIDTH), bool)
    if corner is not None:
        mask[corner[0] : corner[0] + PATCH, corner[1] : corner[1] + PATCH] = True
        pixels[mask] = (40 + 180 * ((np.indices(mask.shape) // 7).sum(axis=0) % 2))[mask, None]
    return pixels, mask


def fitted_heads():
    random = np.random.default_rng(0)
    corners = [random.integers((HEIGHT - PATCH, WIDTH - PATCH)) for _ in range(24)]
    photos = [photo(seed, corner)[0] for seed, at in enumerate(corners) for corner in (None, at)]
    heads = {}
    for name in (SMALL, LARGE):
        features = Network(NetworkFiles(name), Device()).features(photos)
        fit = LogisticRegression(C=0.01).fit(features, np.arange(len(photos)) % 2)
        heads[name] = fit.coef_.T * [-0.5, 0.5], fit.intercept_ * [-0.5, 0.5]
    return heads


def model(folder, heads, combination, own_networks=()):
    kernel = np.vstack([kernel for kernel, _ in heads.values()])
    layers = heads | {
        "joint": (kernel, sum(bias for _, bias in heads.values())),
        "hidden": (np.tile(np.eye(2), (len(heads), 1)), np.zeros(2)),
        "output": (3 * np.eye(2), np.zeros(2)),
    }
    arrays = {}
    for name, (kernel, bias) in layers.items():
        arrays |= {f"only.{name}.kernel": kernel, f"only.{name}.bias": bias}
    description = EnsembleDescription(
        name="planted",
        task="other",
        architecture="planted",
        classes=CLASSES,
        own_networks=own_networks,
        stages=[Stage(name="only", networks=tuple(heads), combination=combination, temperature=2)],
        thresholds=Thresholds(precision=1, certain_from=0, species_precision=1, species_from=1),
        seed=0,
        training_photos=48,
        data_fingerprint="planted",
    )
    return Ensemble(folder, description, {k: v.astype(np.float32) for k, v in arrays.items()})
