"""How often the 95% intervals of metric_intervals and compare_models cover a known truth.

    python -m tests.inference.coverage [tables [scenario ...]]

It prints the table in vignettes/intervals.qmd. The truth is the score, on a large new sample, of
the model fitted to as many rows as a split fits on, averaged over many tables. "Splits alone" is
Nadeau and Bengio's interval. Two models with predictors of equal worth make the null difference.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import resamplr as rs

FORMULAS = {"a": "y ~ a", "c": "y ~ c", "b": "y ~ b"}  # a and b are equally good, and c is worse
NEW_ROWS, TRUTH_FITS = 200_000, 100


def predictors(n, rng):
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return data, data["a"] + data["b"] + 0.5 * data["c"]


def normal(n, rng):
    data, signal = predictors(n, rng)
    return data.assign(y=signal + rng.normal(size=n))


def log_normal(n, rng):
    data, signal = predictors(n, rng)
    return data.assign(y=0.5 * signal + rng.lognormal(size=n))


def classes(n, rng, share):
    data = normal(n, rng)
    return data.assign(y=data["y"] > stats.norm.isf(share) * np.sqrt(3.25))


def grouped(n, rng):
    data, group = normal(n, rng), np.arange(n) // 8
    return data.assign(g=group, y=data["y"] + 1.5 * rng.normal(size=group[-1] + 1)[group])


def serial(n, rng):
    from scipy.signal import lfilter

    data, signal = predictors(n, rng)
    return data.assign(y=signal + lfilter([1], [1, -0.7], rng.normal(size=n + 50))[50:])


def windows(data, seed, size):
    return rs.sliding_window(data, lookback=99, assess_stop=size, step=size)


FOLDS, REPEATED = partial(rs.vfold_cv, v=10), partial(rs.vfold_cv, v=5, repeats=4)
STRATIFIED = partial(REPEATED, strata="y")
NUMBERS, CLASSES = [rs.mae, rs.rmse, rs.rsq], [rs.accuracy, rs.brier_class, rs.roc_auc]
SCENARIOS = {
    "plain": (normal, 200, FOLDS, NUMBERS),
    "repeated": (normal, 200, REPEATED, NUMBERS),
    "bootstraps": (normal, 200, rs.bootstraps, NUMBERS),
    "leave-one-out": (normal, 60, rs.loo_cv, NUMBERS[:2]),
    "stratified numbers": (normal, 200, STRATIFIED, NUMBERS),
    "stratified classes": (partial(classes, share=0.4), 200, STRATIFIED, CLASSES),
    "rare class": (partial(classes, share=0.05), 400, STRATIFIED, CLASSES),
    "grouped": (grouped, 240, partial(rs.group_vfold_cv, group="g", v=5, repeats=4), NUMBERS),
    "sliding": (serial, 300, partial(windows, size=25), NUMBERS[:2]),
    "sliding by one row": (serial, 300, partial(windows, size=1), NUMBERS[:2]),
    "log-normal errors": (log_normal, 200, REPEATED, NUMBERS[:2]),
}


def truths(draw, n, model, metrics, rng):
    """By metric, the true scores of the models "a" and "c"."""
    new, found = draw(NEW_ROWS, rng), np.zeros((len(metrics), 2))
    parts = np.array_split(np.arange(NEW_ROWS), 5)
    for k in range(TRUTH_FITS):
        train, test = draw(n, rng), new.iloc[parts[k % len(parts)]]
        for j, name in enumerate("ac"):
            scored = model.fit(FORMULAS[name], train).augment(test)
            for m, metric in enumerate(metrics):
                column = {"numeric": ".pred", "class": ".pred_class", "prob": ".pred_TRUE"}
                found[m, j] += metric(scored, "y", column[metric.kind])[".estimate"].item()
    return found / TRUTH_FITS


def splits_alone(scores, folds):
    """The limits from a row of scores for each split."""
    n, split = len(scores), folds[0]
    spread = scores.var(axis=0, ddof=1) * (1 / n + len(split.out_id) / len(set(split.in_id)))
    return scores.mean(axis=0) + np.outer([-1, 1], stats.t.isf(0.025, n - 1) * np.sqrt(spread))


def simulate(name, tables):
    draw, n, resample, metrics = SCENARIOS[name]
    rng = np.random.default_rng(list(SCENARIOS).index(name))
    model = rs.logistic_reg() if metrics is CLASSES else rs.linear_reg()
    flows, ours, plain, null = rs.workflow_set(FORMULAS, {"m": model}), [], [], []
    for _ in range(tables):
        folds = resample(draw(n, rng), seed=rng)
        results = flows.fit_resamples(folds, metrics=metrics)
        alone = results.only([0]).metric_intervals()
        pairs = results.compare_models(reference="a_m", adjust="none")
        ours.append([t[[".lower", ".upper"]].to_numpy().T for t in (alone, pairs.iloc[::2])])
        null.append(pairs["p.value"].iloc[1::2] < 0.05)
        a, c, _ = results.ledger.scores
        plain.append([splits_alone(a, folds), splits_alone(c - a, folds)])
    a, c = truths(draw, len(set(folds[0].in_id)), model, metrics, rng).T
    truth, ours, plain = np.array([a, c - a]), np.array(ours), np.array(plain)
    now, before = (
        ((limits[:, :, 0] <= truth) & (truth <= limits[:, :, 1])).mean(axis=0)
        for limits in (ours, plain)
    )
    growth = np.median(np.diff(ours, axis=2), axis=0) / np.median(np.diff(plain, axis=2), axis=0)
    for m, metric in enumerate(metrics):
        cells = [
            f"{now[k, m]:.0%}"
            + (f" ({before[k, m]:.0%}) | {growth[k, 0, m]:.2f}" if before[k, m] else " | ")
            for k in (0, 1)
        ]
        rejected = np.mean(null, axis=0)[m]
        print(f"| {name} | {metric.name} | {' | '.join(cells)} | {rejected:.1%} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Resamples | Metric | One model | Width | Difference | Width | Null rejected |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for scenario in sys.argv[2:] or SCENARIOS:
        simulate(scenario, int(sys.argv[1]) if sys.argv[1:] else 400)
