"""What tests in several folders share."""

import gzip
import io
import json
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import resamplr as rs


def frame(columns, backend):
    """A frame of either library, from a dict of columns or a pandas frame."""
    if backend == "pandas":
        return pd.DataFrame(columns)
    if not isinstance(columns, pd.DataFrame):
        return pl.DataFrame(columns, strict=False)
    declared = columns.select_dtypes("category")
    return pl.from_pandas(columns).with_columns(
        pl.col(name).cast(pl.String).cast(pl.Enum(list(declared[name].cat.categories)))
        for name in declared
    )


def reference(name):
    """The values that tests/reference/NAME.R stored."""
    return json.loads(
        gzip.decompress((Path(__file__).parent / "reference" / f"{name}.json.gz").read_bytes())
    )


def floats(values):
    """Any vector as floats, with NaN for None and null."""
    return np.array([np.nan if v is None or v is pd.NA else v for v in values], dtype=float)


def assert_close(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(
        floats(actual), floats(expected), rtol=tolerance, atol=tolerance * 1e-3
    )


@contextmanager
def quiet():
    """Hide the summary warning, for tests that are about something else."""
    with warnings.catch_warnings(action="ignore", category=rs.ResamplrWarning):
        yield


def render(plot):
    """Draw a plot to PNG bytes, failing on any warning."""
    image = io.BytesIO()
    with warnings.catch_warnings(action="error", category=UserWarning):
        plot.save(image, format="png", dpi=40, verbose=False)
    return image.getvalue()
