import numpy as np
import pandas as pd
import pytest

from tests.helpers import frame, reference


@pytest.fixture(scope="session")
def stored():
    return reference("inference")


@pytest.fixture
def load(stored, backend):
    """One of the frames that R used, by name."""
    return lambda name: frame(pd.DataFrame(stored["data"][name]), backend)


@pytest.fixture
def censored():
    rng = np.random.default_rng(1)
    x, lost = rng.normal(size=150), rng.exponential(2, 150)
    time = rng.exponential(np.exp(x))
    return pd.DataFrame({"x": x, "time": np.minimum(time, lost), "status": 1 * (time < lost)})
