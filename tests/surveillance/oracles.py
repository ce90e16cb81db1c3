"""Comparisons with R's `surveillance`, and with a real classifier's errors."""

import numpy as np
import pandas as pd

from bitesurv.surveillance.alerts.baselines import (
    C1_LAGS,
    C2_LAGS,
    Ears,
    Farrington,
    SeasonalDesign,
)
from bitesurv.surveillance.risk.correction import Correction
from bitesurv.surveillance.workspace import Calendar
from tests.surveillance.simulation import estimate

MIXES = 0.1 + 0.7 * np.eye(3)


def reference_series(data):
    rows = pd.read_csv(data / "surveillance/oracle/surveillance_1.20.3_ears_farrington.csv")
    return [series.reset_index() for _, series in rows.groupby("series")]


def ears_difference(data):
    """The largest difference from R's upper bounds."""
    differences = []
    for series in reference_series(data):
        for name, lags in (("C1", C1_LAGS), ("C2", C2_LAGS)):
            for sigma in (0, 1):
                expected = series[f"{name}_minsigma{sigma}_upper"].dropna()
                past = series["observed"].to_numpy(float)[expected.index.to_numpy()[:, None] - lags]
                upper = Ears.fit(past, np.ones_like(past)).upper(min_sigma=sigma)
                differences.append(np.abs(upper - expected.to_numpy()).max())
    return max(differences)


def farrington_agreement(data):
    """One row a week: our alarm and R's, and the ratio of the expected counts."""
    design = SeasonalDesign.of(
        Calendar("iso_week"), year_lags=[52, 104, 156, 208, 260]
    )  # R's years
    compared = []
    for series in reference_series(data):
        if len(weeks := series["farrington_alarm"].dropna().index.to_numpy()):
            counts = series["observed"].to_numpy(float)
            past = counts[weeks[:, None] - design.lags]
            fit = Farrington.fit(design, past, np.ones_like(past))
            enough = counts[weeks[:, None] - np.arange(4)].sum(axis=1) >= 5
            theirs = series.loc[weeks]
            columns = {
                "ours": fit.exceeded_by(counts[weeks]) & enough,
                "theirs": theirs["farrington_alarm"] == 1,
                "expected_ratio": fit.rate / theirs["farrington_expected"],
            }
            compared.append(pd.DataFrame(columns))
    return pd.concat(compared)


def counting_errors(data, size, splits=200):
    """The mean absolute error of raw and of published shares, over the three 80/10/10 mixes."""
    rows = pd.read_csv(data / "surveillance/oracle/tickidnet_predictions.csv")
    truth, answer = (pd.Categorical(rows[column]).codes for column in ("true", "pred"))
    random, errors = np.random.default_rng(0), []
    for _ in range(splits):
        calibrating, other = np.array_split(random.permutation(len(rows)), 2)
        confusion = np.zeros((3, 4))
        np.add.at(confusion, (truth[calibrating], answer[calibrating]), 1)
        for mix in MIXES:
            chance = (mix / np.bincount(truth[other]))[truth[other]]
            answers = np.bincount(answer[random.choice(other, size, p=chance)], minlength=4)
            shares = estimate(answers[None, None], Correction.measured(confusion), 1).mean[0]
            estimates = (answers[:3] / size, shares / shares.sum())
            errors.append([np.abs(share - mix).mean() for share in estimates])
    return np.mean(errors, axis=0)
