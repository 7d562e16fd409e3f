"""How often robust intervals cover a known slope. Run it as a script for the manual's table."""

import warnings

import numpy as np
import pandas as pd

import resamplr as rs


def unequal(rng):
    x = rng.normal(size=100)
    return {"x": x, "y": x + x * rng.normal(size=100)}


def firms(rng, count=50):
    firm = np.arange(10 * count) // 10
    x, noise = rng.normal(size=(2, count))[:, firm] + rng.normal(size=(2, len(firm)))
    return {"x": x, "y": x + noise, "firm": firm}


def panel(rng):
    firm, year = np.divmod(np.arange(900), 30)
    by_firm, by_year = rng.normal(size=(2, 2, 30))
    x, noise = by_firm[:, firm] + by_year[:, year] + rng.normal(size=(2, 900))
    return {"x": x, "y": x + noise, "firm": firm, "year": year}


def series(rng):
    from scipy.signal import lfilter

    x, noise = lfilter([1], [1, -0.7], rng.normal(size=(2, 300)))
    return {"x": x, "y": x + noise}


def claims(rng):
    firm = np.arange(1000) // 10
    x = (rng.normal(size=100)[firm] + rng.normal(size=1000)) / 4
    return {"x": x, "y": rng.poisson(np.exp(1 + x) * rng.gamma(2, 0.5, 100)[firm]), "firm": firm}


CASES = {
    "unequal variances, 100 rows": (rs.linear_reg, unequal, {"vcov": "HC3"}),
    "50 firms": (rs.linear_reg, firms, {"cluster": "firm"}),
    "10 firms": (rs.linear_reg, lambda rng: firms(rng, 10), {"cluster": "firm"}),
    "10 firms, HC3": (
        rs.linear_reg,
        lambda rng: firms(rng, 10),
        {"cluster": "firm", "vcov": "HC3"},
    ),
    "30 firms by 30 years": (rs.linear_reg, panel, {"cluster": ["firm", "year"]}),
    "autocorrelation of 0.7, 300 rows": (rs.linear_reg, series, {"vcov": "NeweyWest"}),
    "Poisson, 100 firms": (rs.poisson_reg, claims, {"cluster": "firm"}),
}


def coverage(name, times):
    """The shares of the model's own and of the robust 95% intervals that hold the slope of 1."""
    model, draw, options = CASES[name]
    rng, hits = np.random.default_rng(1), []
    with warnings.catch_warnings(action="ignore", category=rs.ResamplrWarning):
        for _ in range(times):
            fit = model().fit("y ~ x", pd.DataFrame(draw(rng)))
            own, robust = fit.tidy().iloc[1], fit.tidy(conf_int=True, **options).iloc[1]
            near = abs(own["estimate"] - 1) < 1.96 * own["std.error"]
            hits.append([near, robust["conf.low"] < 1 < robust["conf.high"]])
    return np.mean(hits, axis=0)


if __name__ == "__main__":
    for name in CASES:
        print(name, coverage(name, 2000))
