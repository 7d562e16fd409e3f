import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def shops():
    """`x`, `z` and `g` drive the outcomes; `noise` does not."""
    rng, n = np.random.default_rng(0), 240
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "noise"])
    data["g"] = pd.Categorical(rng.choice(list("abc"), n), categories=list("cab"))
    data["days"] = rng.integers(1, 30, n)
    eta = 2 * data.x + 0.7 * data.z + 1.5 * (data.g == "b")
    data["y"] = eta + rng.normal(size=n)
    data["sales"] = rng.poisson(data.days * np.exp(eta / 4))
    data["open"] = np.where(eta + rng.logistic(size=n) > 0, "yes", "no")
    data["tier"] = pd.cut(data.y, 3, labels=["low", "mid", "high"]).astype(str)
    return data
