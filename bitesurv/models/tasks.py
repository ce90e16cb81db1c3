"""The task that a night's workers run: classify a batch of working copies."""

from collections.abc import Sequence
from dataclasses import asdict

from bitesurv.models.network import Device, gpu_runtime_installed
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.tasks import load_working_copy
from bitesurv.settings.night import ModelSettings
from bitesurv.storage.files import Files
from bitesurv.store.schemas import box_cell


def classify_working_copies(
    files: Files,
    settings: ModelSettings,
    version: str,
    shas: Sequence[str],
    *,
    gpu: bool,
) -> list[dict[str, object]]:
    """Rows of the `pending_predictions` table. A photo whose working copy is lost gets none."""
    predictor = load_predictor(settings, Device(gpu=gpu and gpu_runtime_installed()), version)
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
    return rows
