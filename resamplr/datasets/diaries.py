"""A simulated coded diary, for epistemic network analysis."""

from resamplr.core.checks import verb
from resamplr.core.data.frames import Backend, Frame
from resamplr.datasets.files import load


@verb
def diary(backend: Backend = "pandas") -> Frame:
    """Simulated weekly diaries of 24 learners over ten weeks, with a row for each coded line.

    `Writer` and `Week` name an entry, and `Line` counts within it. Each writer has a `Cohort`
    ("Solo" or "Mentored") and a `Level` (of three). The codes `Plan`, `Read`, `Watch`, `Practice`,
    `Struggle`, `Help` and `Insight` are 0 or 1. As the weeks pass, practice leads to insight more
    and to struggle less; the mentored follow struggle with help; higher levels plan more.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.diary().shape
    (3136, 12)
    """
    return load("diary", backend)
