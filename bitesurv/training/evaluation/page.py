"""The evaluation as one HTML file."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from scipy.stats import binomtest

from bitesurv.models.arrays import Flags
from bitesurv.training.evaluation.fairness import FairTest
from bitesurv.training.evaluation.plots import plots
from bitesurv.training.metrics import Results, mcnemar


def render(results: Mapping[str, Results], test: FairTest) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(
        test=test,
        models={name: _section(each) for name, each in results.items()},
        comparisons=comparisons(results),
    )


def comparisons(results: Mapping[str, Results]) -> list[tuple[str, str, int, int, float]]:
    """McNemar's test of each pair, with Bonferroni's correction for the number of pairs."""
    pairs = list(combinations(results, 2))
    tests = (mcnemar(results[first], results[second]) for first, second in pairs)
    return [
        (*pair, wins, losses, min(1.0, p * len(pairs)))
        for pair, (wins, losses, p) in zip(pairs, tests, strict=True)
    ]


def share(flags: Flags) -> str:
    """With Wilson's 95% interval, which stays honest for a handful of photos."""
    if not len(flags):
        return "no photos"
    low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    return f"{flags.mean():.1%} ({low:.0%} to {high:.0%})"


def _section(results: Results) -> dict[str, object]:
    lows, highs = results.interval(results.per_class)
    sources = sorted({each.example.source or "" for each in results.answers} - {""})
    parts = {
        f"from {source}": results.where(lambda e, source=source: e.source == source)  # type: ignore[misc]
        for source in sources
    } | {"darker skin": results.where(lambda example: example.darker_skin)}
    answers = sorted({*results.classes, *results.guesses.tolist()})
    return {
        "measured": results.measured(""),
        "accuracy": results.interval(lambda rows: results.right[rows].mean()),
        "macro_f1": results.interval(lambda rows: results.per_class(rows)[:, 2].mean()),
        "classes": {
            label: (int((results.truth == label).sum()), figures)
            for label, figures in zip(
                results.classes, np.stack([results.per_class(), lows, highs], axis=2), strict=True
            )
        },
        "answers": answers,
        "confusion": {
            label: [int((results.guesses[results.truth == label] == a).sum()) for a in answers]
            for label in results.classes
        },
        "parts": {
            name: (len(p), share(p.right), share(p.certain), share(p.certain & ~p.right))
            for name, p in parts.items()
            if len(p)
        },
        "plots": plots(results),
    }
