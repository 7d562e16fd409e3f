import numpy as np
import pytest

from tests.helpers import frame


@pytest.fixture
def curved(backend):
    """A noisy curve in `a`, a slope in `b`, an idle `c`, and a class that follows the outcome."""
    rng = np.random.default_rng(3)
    a, b, c = rng.normal(size=(3, 120))
    y = np.sin(2 * a) + b + rng.normal(scale=0.4, size=120)
    kind = np.where(y + rng.normal(size=120) > 0, "high", "low").tolist()
    return frame({"y": y, "a": a, "b": b, "c": c, "kind": kind}, backend)
