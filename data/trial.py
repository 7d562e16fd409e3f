"""Simulates trial.csv.gz: months until relapse, from a Weibull model with a shape per site."""

from pathlib import Path

import numpy as np
import pandas as pd

rng, n = np.random.default_rng(11), 600
site, treated = rng.choice(3, n, p=[0.45, 0.35, 0.2]), rng.integers(2, size=n)
age, stage = rng.normal(62, 10, n).round(), rng.choice(3, n, p=[0.4, 0.35, 0.25])
marker, weight = rng.lognormal(0, 0.6, n).round(2), rng.normal(76, 12, n).round(1)
risk = -0.5 * treated + 0.03 * (age - 62) + 0.5 * stage + 0.7 * np.log(marker)
relapse = 36 * (rng.exponential(size=n) / np.exp(risk)) ** (1 / np.array([1.4, 1, 1.8])[site])
leaving = np.minimum(rng.exponential(90, n), rng.uniform(36, 60, n))
pd.DataFrame(
    {
        "time": np.ceil(10 * np.minimum(relapse, leaving)) / 10,
        "status": (relapse <= leaving).astype(int),
        "arm": np.array(["control", "treated"])[treated],
        "age": age.astype(int),
        "stage": np.array(["I", "II", "III"])[stage],
        "marker": marker,
        "weight": weight,
        "site": np.array(["east", "north", "west"])[site],
    }
).to_csv(
    Path(__file__).with_suffix(".csv.gz"), index=False, compression={"method": "gzip", "mtime": 0}
)
