"""Which models need published weights, and `bitesurv fetch`."""

import hashlib
import os
import subprocess
import sys

from bitesurv.models.ensemble import Ensemble
from bitesurv.models.model_set import ModelSet
from bitesurv.models.networks.backbones import BACKBONES
from bitesurv.models.networks.network import Device
from bitesurv.settings.night import ModelSettings
from bitesurv.training.examples import Example
from bitesurv.training.features import FeatureCaches
from bitesurv.training.metrics import predict_examples
from tests.demo.nights import drawing

SIGLIP = BACKBONES["siglip2_base"].checkpoint


def fetch(name, cache):
    command = [sys.executable, "-m", "bitesurv", "fetch", name]
    settings = os.environ | {"HF_HUB_CACHE": str(cache), "COLUMNS": "1000"}
    return subprocess.run(command, env=settings, capture_output=True, text=True)


def test_only_the_full_ensemble_of_the_default_models_needs_a_download():
    for model in ModelSet.load(ModelSettings()).by_task.values():
        assert model.downloads(model.stages_asked(full_ensemble=False)) == []
    reached = sorted(files.architecture for files in ModelSet.load(ModelSettings()).networks)
    assert reached == ["dinov2_small", "mobilenet_v3_large_160"]
    bites = Ensemble.load("bites")
    assert bites.downloads(bites.stages_asked(full_ensemble=True)) == [SIGLIP]


def test_a_machine_with_no_network_is_told_how_to_get_the_weights(tmp_path):
    result = fetch("bites", tmp_path)
    assert result.returncode == 1
    assert f"Can't fetch {SIGLIP.repository}" in result.stderr
    assert "copy the folder" in result.stderr


def test_other_weights_than_the_pinned_ones_are_refused(tmp_path):
    repository = "models--" + SIGLIP.repository.replace("/", "--")
    snapshot = tmp_path / repository / "snapshots" / SIGLIP.revision
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").write_bytes(b"something else")
    result = fetch("bites", tmp_path)
    assert result.returncode == 1
    assert f"{snapshot}/model.safetensors is not the expected checkpoint" in result.stderr


def test_evaluating_a_default_model_runs_no_network_that_a_night_does_not(tmp_path):
    example = Example(hashlib.sha256(drawing(0)).hexdigest(), drawing(0), "flea", "a group")
    caches = FeatureCaches(tmp_path, Device())
    assert len(predict_examples(Ensemble.load("bites"), [example], caches)) == 1
    assert [files.architecture for files in caches] == ["mobilenet_v3_large_160"]
