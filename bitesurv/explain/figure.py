"""A photo and its four maps, side by side."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bitesurv.explain.question import Question
from bitesurv.models.arrays import Floats
from bitesurv.photos.framing import grey

_PANEL_INCHES = 3
_CAPTIONS = {
    "Grad-CAM": "brighter parts speak more for it",
    "Saliency": "brighter parts matter more",
    "Plain gradient": "brighter pixels change it most",
    "LIME": "red speaks for it, blue against",
    "KernelSHAP": "red speaks for it, blue against",
}


def draw_figure(question: Question, maps: dict[str, Floats], title: str, path: Path) -> None:
    pixels = question.sight.pixels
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
