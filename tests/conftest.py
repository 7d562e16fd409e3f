import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import resamplr as rs

matplotlib.use("Agg")
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=["pandas", "polars"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def _unseeded():
    rs.set_seed(None)
