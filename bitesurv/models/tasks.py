"""A worker's part of inference."""

from collections.abc import Sequence
from dataclasses import asdict

from bitesurv.models.judge import load_judge
from bitesurv.models.network import Device, gpu_runtime_installed
from bitesurv.photos.decode import working_pixels
from bitesurv.settings.models import ModelSettings
from bitesurv.store.files import Files
from bitesurv.store.working_copies import working_copy_path


def judge_working_copies(
    files: Files,
    settings: ModelSettings,
    version: str,
    shas: Sequence[str],
    *,
    gpu: bool,
) -> list[dict[str, object]]:
    """Rows of the `opinions` table."""
    judge = load_judge(settings, Device(gpu=gpu and gpu_runtime_installed()), version)
    photos = [working_pixels(files.read(working_copy_path(sha256))) for sha256 in shas]
    rows = []
    for sha256, opinion in zip(shas, judge.opinions(photos), strict=True):
        predictions = [
            {"model": prediction.model, "class": name, "probability": probability}
            for prediction in opinion.predictions
            for name, probability in prediction.probabilities.items()
        ]
        key = {"sha256": sha256, "models_version": version}
        rows.append(asdict(opinion) | key | {"final": True, "predictions": predictions})
    return rows
