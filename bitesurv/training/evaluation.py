"""Writes the page of `bitesurv evaluate`: one HTML file with tables and plots of the results."""

import base64
import io
from collections.abc import Mapping
from itertools import combinations

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn.metrics import auc, roc_curve

from bitesurv.models.arrays import Flags, Floats
from bitesurv.training.metrics import ModelResults, mcnemar
from bitesurv.training.splits import FairTest


def render(results: Mapping[str, ModelResults], test: FairTest) -> str:
    """Returns the HTML of the evaluation page, given each model's results by its name."""
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("evaluation.html").render(
        test=test,
        models={name: _section(each) for name, each in results.items()},
        comparisons=comparisons(results),
    )


def comparisons(results: Mapping[str, ModelResults]) -> list[tuple[str, str, int, int, float]]:
    """Compares each pair of models by McNemar's test, with Bonferroni's correction.

    Each row holds the two names, the photos that only the first and only the second got right, and
    the corrected p.
    """
    pairs = list(combinations(results, 2))
    tests = (mcnemar(results[first], results[second]) for first, second in pairs)
    return [
        (*pair, wins, losses, min(1.0, p * len(pairs)))
        for pair, (wins, losses, p) in zip(pairs, tests, strict=True)
    ]


def format_share(flags: Flags) -> str:
    """Formats the share of the flags that are true, with its 95% interval.

    The interval is Wilson's, which stays honest for a handful of photos.
    """
    if not len(flags):
        return "no photos"
    low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return f"{flags.mean():.1%} ({low:.0%} to {high:.0%})"


def _interval(resampled: Floats) -> Floats:
    """Returns the 95% interval of a figure, given its values on bootstrap resamples."""
    return np.asarray(np.percentile(resampled, [2.5, 97.5], axis=0))


def _section(results: ModelResults) -> dict[str, object]:
    """Returns the figures and plots that the page's template shows for one model."""
    resampled = results.bootstrap(results.per_class)
    lows, highs = _interval(resampled)
    sources = sorted({each.example.source or "" for each in results.answers} - {""})
    parts = {
        f"from {source}": results.where(lambda e, source=source: e.source == source)  # type: ignore[misc]
        for source in sources
    } | {"darker skin": results.where(lambda example: example.darker_skin)}
    confusion = results.confusion(results.guesses)
    return {
        "measured": results.measured(""),
        "accuracy": _interval(results.bootstrap(lambda rows: results.right[rows].mean())),
        "macro_f1": _interval(resampled[..., 2].mean(axis=1)),
        "classes": {
            label: (int((results.truth == label).sum()), figures)
            for label, figures in zip(
                results.classes, np.stack([results.per_class(), lows, highs], axis=2), strict=True
            )
        },
        "answers": list(confusion[results.classes[0]]),
        "confusion": {label: list(row.values()) for label, row in confusion.items()},
        "parts": {
            name: (
                len(p),
                format_share(p.right),
                format_share(p.certain),
                format_share(p.certain & ~p.right),
            )
            for name, p in parts.items()
            if len(p)
        },
        "plots": plots(results),
    }


def plots(results: ModelResults) -> str:
    """Returns the ROC, calibration and coverage plots side by side, as an SVG in a `data:` URL."""
    style = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=(12.5, 4), layout="constrained")
        for draw, axes in zip(
            (_plot_roc, _plot_calibration, _plot_coverage), figure.subplots(1, 3), strict=True
        ):
            axes.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
            draw(axes, results)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _plot_roc(axes: Axes, results: ModelResults) -> None:
    axes.set(title="ROC, each class against the rest", xlabel="False positive rate")
    axes.set_ylabel("True positive rate")
    if len(results.classes) > 1:
        for label in results.classes:
            probabilities = [each.probabilities[label] for each in results.answers]
            false, true, _ = roc_curve(results.truth == label, probabilities)
            axes.plot(false, true, label=f"{label} (area {auc(false, true):.2f})")
        axes.legend(frameon=False, fontsize=8, loc="lower right")


def _plot_calibration(axes: Axes, results: ModelResults) -> None:
    axes.set(title="Calibration (a dot's area is its photos)", xlabel="Confidence")
    axes.set_ylabel("Accuracy")
    confidence, accuracy, count = np.array(results.reliability()).T
    axes.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    axes.scatter(confidence, accuracy, 8 + 400 * count / count.sum(), clip_on=False)


def _plot_coverage(axes: Axes, results: ModelResults) -> None:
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
