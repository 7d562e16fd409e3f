import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def churn():
    """A rare class, with accounts that come in groups and days that come in order."""
    rng = np.random.default_rng(0)
    x, n = rng.normal(size=800), 800
    left = rng.random(n) < 1 / (1 + np.exp(2 - 1.5 * x))
    rows = np.arange(n)
    return pd.DataFrame(
        {"y": left, "x": x, "row": rows, "account": rng.integers(40, size=n), "day": rows // 37}
    )
