import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitesurv.models.detector import close_up, detections
from bitesurv.models.model_set import ModelSet
from bitesurv.models.networks import network
from bitesurv.models.prediction import InsectBox
from bitesurv.models.tasks import classify_working_copies
from bitesurv.settings.night import ModelSettings
from bitesurv.store.opening import open_store
from bitesurv.store.working_copies import write_working_copy
from tests.demo.nights import drawing, models
from tools.detection import targets


def answered(boxes):
    """What a perfect network would give for these boxes."""
    cells = targets(boxes, (18, 24))[..., :5]
    heat = cells[..., 0].clip(1e-6, 1 - 1e-6)
    cells[..., 0] = np.log(heat / (1 - heat))
    return cells


@st.composite
def boxes(draw):
    width, height = (draw(st.floats(0.03, 1)) for _ in range(2))
    left, top = (draw(st.floats(0, 1)) * (1 - side) for side in (width, height))
    return InsectBox(left, top, left + width, top + height)


@settings(derandomize=True)
@given(boxes())
def test_what_training_asks_for_is_read_back_as_the_same_box(box):
    [found] = detections(answered([box]))
    assert found.box == pytest.approx(box, abs=0.002)


def test_each_insect_is_found_once_and_an_empty_frame_has_none():
    several = [
        InsectBox(0.1, 0.1, 0.5, 0.4),
        InsectBox(0.7, 0.2, 0.76, 0.25),
        InsectBox(0.6, 0.6, 0.8, 0.9),
    ]
    found = sorted(detection.box for detection in detections(answered(several)))
    assert np.abs(np.subtract(found, sorted(several))).max() < 0.002
    assert detections(answered([])) == []


@settings(derandomize=True)
@given(boxes(), st.integers(8, 512), st.integers(8, 512))
def test_a_close_up_holds_its_box_and_is_a_part_of_the_photo(box, height, width):
    places = np.indices((height, width)).transpose(1, 2, 0)
    part = close_up(places, box)
    (top, left), (bottom, right) = part[0, 0], part[-1, -1] + 1
    assert np.shares_memory(part, places)
    assert max(left - box.left * width, top - box.top * height) <= 1
    assert max(box.right * width - right, box.bottom * height - bottom) <= 1


@pytest.mark.skipif(network.gpu_runtime_installed(), reason="CUDA may really start here")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_session_that_falls_back_to_the_cpu_is_noticed(monkeypatch):
    assert "not installed" in network.gpu_fault.__wrapped__()
    monkeypatch.setattr(network, "gpu_runtime_installed", lambda: True)
    assert "could not start CUDA" in network.gpu_fault.__wrapped__()


def test_a_worker_without_cuda_answers_on_its_cpu_and_says_why(tmp_path):
    files, settings = open_store(tmp_path / "store", create=True).files, ModelSettings(**models())
    write_working_copy(files, "0" * 64, drawing(0))
    version = ModelSet.load(settings).version
    (on_cpu, no_fault), (fallen_back, fault) = (
        classify_working_copies(files, settings, version, ["0" * 64], gpu=gpu)
        for gpu in (False, True)
    )
    assert (no_fault, fault) == (None, network.gpu_fault())
    assert fallen_back[0]["label"] == on_cpu[0]["label"] == "aedes"
