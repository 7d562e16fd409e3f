"""Simulated towns, for paired comparisons."""

from resamplr.core.checks import verb
from resamplr.core.data.frames import Backend, Frame
from resamplr.datasets.files import load


@verb
def towns(backend: Backend = "pandas") -> Frame:
    """60 simulated towns, largest first: a `Name`, a `Population`, and eight cues of 0 and 1.

    Most cues go with a large population and `Rural` with a small one; `Castle` is drawn at random.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.towns().shape
    (60, 10)
    """
    return load("towns", backend)
