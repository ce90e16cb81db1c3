"""This is the task that a night's workers run to classify a batch of working copies."""

from collections.abc import Sequence
from dataclasses import asdict

from bitesurv.filesystems.files import Files
from bitesurv.models.network import Device, gpu_fault
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.tasks import load_working_copy
from bitesurv.settings.night import ModelSettings
from bitesurv.store.record.schemas import box_cell


def classify_working_copies(
    files: Files,
    settings: ModelSettings,
    version: str,
    shas: Sequence[str],
    *,
    gpu: bool,
) -> tuple[list[dict[str, object]], str | None]:
    """Classifies photos' working copies, and returns their rows of `pending_predictions`.

    It also returns why a GPU that was asked for could not be used, if so. A photo whose working
    copy is lost gets no row.
    """
    fault = gpu_fault() if gpu else None
    predictor = load_predictor(settings, Device(gpu=gpu and not fault), version)
    loaded = ((sha256, load_working_copy(files, sha256)) for sha256 in shas)
    photos = {sha256: pixels for sha256, pixels in loaded if pixels is not None}
    rows = []
    for sha256, result in zip(
        photos, predictor.predict([*photos.values()]) if photos else (), strict=True
    ):
        predictions = [
            {"model": prediction.model, "class": name, "probability": probability}
            for prediction in result.predictions
            for name, probability in prediction.probabilities.items()
        ]
        key = {"sha256": sha256, "models_version": version}
        rows.append(
            asdict(result) | key | {"predictions": predictions, "box": box_cell(result.box)}
        )
    return rows, fault
