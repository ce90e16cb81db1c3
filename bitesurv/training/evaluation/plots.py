"""The page's three plots, side by side in one SVG."""

import base64
import io

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from bitesurv.training.metrics import Results


def plots(results: Results) -> str:
    """As a data address, for an image."""
    style = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(12.5, 4), layout="constrained")
        for draw, axes in zip((_roc, _calibration, _coverage), figure.subplots(1, 3), strict=True):
            axes.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
            draw(axes, results)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _roc(axes: Axes, results: Results) -> None:
    axes.set(title="ROC, each class against the rest", xlabel="False positive rate")
    axes.set_ylabel("True positive rate")
    if len(results.classes) > 1:
        for label in results.classes:
            probabilities = [each.probabilities[label] for each in results.answers]
            false, true, _ = roc_curve(results.truth == label, probabilities)
            axes.plot(false, true, label=f"{label} (area {auc(false, true):.2f})")
        axes.legend(frameon=False, fontsize=8, loc="lower right")


def _calibration(axes: Axes, results: Results) -> None:
    axes.set(title="Calibration (a dot's area is its photos)", xlabel="Confidence")
    axes.set_ylabel("Accuracy")
    confidence, accuracy, count = np.array(results.reliability()).T
    axes.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    axes.scatter(confidence, accuracy, 8 + 400 * count / count.sum(), clip_on=False)


def _coverage(axes: Axes, results: Results) -> None:
    axes.set(title="Accuracy against coverage", xlabel="Share of photos, most confident first")
    axes.set_ylabel("Accuracy")
    counts = np.arange(1, len(results) + 1)
    axes.plot(
        counts / len(results), results.right[np.argsort(-results.confidences)].cumsum() / counts
    )
    if results.certain.any():
        point = results.certain.mean(), results.right[results.certain].mean()
        axes.scatter(*point, color="C3", zorder=3, label="as the model abstains")
        axes.legend(frameon=False, loc="lower left")
