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
