"""Published weights for tests, which never download any."""

from contextlib import contextmanager
from unittest import mock

import pytest
from safetensors.numpy import save_file

from bitesurv.errors import IncompleteError
from bitesurv.models.ensemble import Ensemble
from bitesurv.models.networks.backbones import BACKBONES, Checkpoint
from bitesurv.models.networks.network import load_network
from bitesurv.models.networks.published import fetch
from bitesurv.models.networks.weights import network_weights


def skip_unless_fetched(*names):
    for name in names:
        try:
            if download := BACKBONES[name].download:
                fetch(download)
        except IncompleteError:
            pytest.skip(f"It needs the weights that `bitesurv fetch {name}` downloads.")


@contextmanager
def bundled_networks_as_published(folder):
    """The networks in `insects` stand in for the published MobileNetV3-Large and DINOv2."""
    paths, usual = {}, Checkpoint.bundled.fget
    for files in Ensemble.load("insects").networks:
        if files.own_weights:
            path = paths[BACKBONES[files.architecture].checkpoint] = folder / files.architecture
            save_file(network_weights(files), path)
    with mock.patch.object(Checkpoint, "bundled", property(lambda c: paths.get(c) or usual(c))):
        load_network.cache_clear()
        yield
    load_network.cache_clear()
