"""Runs `bitesurv explain`, which draws each photo beside four maps of what the model saw in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bitesurv.errors import InputError, UnusableError
from bitesurv.executor.backend import usable_cores
from bitesurv.explain.grad_cam import ExplanationTarget, grad_cam
from bitesurv.models.arrays import Floats
from bitesurv.models.classifier import Classifier
from bitesurv.models.gate import Frame
from bitesurv.models.networks.network import Crop, Device
from bitesurv.models.predictor import load_predictor
from bitesurv.photos.decode import decode_photo
from bitesurv.photos.framing import grey
from bitesurv.settings import Settings


@dataclass(frozen=True)
class ExplainJob:
    """The options of one `bitesurv explain` command, and the steps that carry it out."""

    settings: Settings
    samples: int
    model: Classifier | None = None
    """The model to explain.

    By default it is the night's classifier for the photo's subject, or the gate if that rejects the
    photo.
    """
    label: str | None = None
    full_ensemble: bool = False
    plain_gradient: bool = False

    def run(self, photos: Sequence[Path], folder: Path) -> Iterator[tuple[str, Path]]:
        """Draws a figure for each photo, and yields its title and path.

        All the photos are read first, so that an unreadable one is reported before any slow work.
        """
        frames = [self._frame(photo) for photo in photos]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Can't write to {folder}: {error.strerror}.") from error
        for photo, frame, name in zip(photos, frames, _figure_names(photos), strict=True):
            target = self.target(frame)
            title = f"{photo.name}: {_describe_answer(target)}"
            draw_figure(target, self.maps(target), title, folder / name)
            yield title, folder / name

    def target(self, frame: Frame) -> ExplanationTarget:
        """Chooses the model, the crop and the label to explain for this photo."""
        device = Device(usable_cores())
        if self.model:
            model, crop = self.model, Crop(frame.picture)
        else:
            predictor = load_predictor(self.settings.models, device)
            [gated] = predictor.gate([frame])
            model = (
                predictor.models.classifiers[gated.subject]
                if gated.subject
                else predictor.models.gate
            )
            crop = gated.crop
        full = self.full_ensemble or self.settings.models.full_ensemble
        return ExplanationTarget.about(model, crop, device, self.label, full_ensemble=full)

    def maps(self, target: ExplanationTarget) -> dict[str, Floats]:
        """Computes the four maps for a target, by their titles."""
        # TensorFlow and shap take half a minute to import.
        from bitesurv.explain.attribution import Superpixels, plain_gradient, saliency

        superpixels = Superpixels.of(target, self.samples)
        name, gradients = (
            ("Plain gradient", plain_gradient) if self.plain_gradient else ("Saliency", saliency)
        )
        return {
            "Grad-CAM": grad_cam(target),
            name: gradients(target),
            "LIME": superpixels.lime(),
            "KernelSHAP": superpixels.kernel_shap(),
        }

    def _frame(self, photo: Path) -> Frame:
        """Reads a photo file as the night would, or raises an `InputError` that names the file."""
        limit = self.settings.photos.max_bytes
        try:
            if photo.stat().st_size > limit:
                raise InputError(f"{photo} has over {limit:,} bytes.")
            decoded = decode_photo(photo.read_bytes(), self.settings.photos)
            if self.model:
                return Frame(decoded.pixels)
            return load_predictor(self.settings.models, Device(usable_cores())).gate.frame(decoded)
        except OSError as error:
            raise InputError(f"Can't read {photo}: {error.strerror}.") from error
        except UnusableError as error:
            raise InputError(f"Can't use {photo}: {error.detail}.") from error


def _describe_answer(target: ExplanationTarget) -> str:
    """Describes the label, its probability and the model, for a figure's title."""
    model = f"{target.model.description.name}@{target.model.version}"
    networks = " + ".join(target.stage.networks)
    return f"{target.label}, {target.probability:.1%}, by {model} ({networks})"


def _figure_names(photos: Sequence[Path]) -> Iterator[str]:
    """Yields a file name for each photo's figure, numbering those that would otherwise clash."""
    seen: Counter[str] = Counter()
    for photo in photos:
        key = photo.stem.casefold()
        seen[key] += 1
        yield f"{photo.stem}.explained{f'-{seen[key]}' if seen[key] > 1 else ''}.png"


_PANEL_INCHES = 3
_CAPTIONS = {
    "Grad-CAM": "brighter parts speak more for it",
    "Saliency": "brighter parts matter more",
    "Plain gradient": "brighter pixels change it most",
    "LIME": "red speaks for it, blue against",
    "KernelSHAP": "red speaks for it, blue against",
}


def draw_figure(target: ExplanationTarget, maps: dict[str, Floats], title: str, path: Path) -> None:
    """Saves a figure of the photo and, beside it, each map laid over the photo in grey."""
    pixels = target.crop.pixels
    height = _PANEL_INCHES * np.clip(pixels.shape[0] / pixels.shape[1], 0.4, 1.5)
    figure = Figure(figsize=(_PANEL_INCHES * (1 + len(maps)), height + 1), layout="constrained")
    figure.suptitle(title, fontweight="bold", parse_math=False)
    first, *others = figure.subplots(1, 1 + len(maps), subplot_kw={"xticks": [], "yticks": []})
    first.imshow(pixels)
    first.set(title="Photo", xlabel="as the model was given it")
    for axes, (name, values) in zip(others, maps.items(), strict=True):
        axes.set(title=name, xlabel=_CAPTIONS[name])
        axes.imshow(grey(pixels), cmap="gray", vmin=0, vmax=255)
        if name in ("LIME", "KernelSHAP"):
            limit = np.abs(values).max() + 1e-9
            axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=0.65)
        else:
            limit = np.percentile(values, 99.7) + 1e-9
            axes.imshow(values, cmap="inferno", vmin=0, vmax=limit, alpha=0.65)
    figure.savefig(path, dpi=120)
