"""The data sets that ship with the package."""

from resamplr.datasets.files import dataset, load
from resamplr.extend.frames import Backend, Frame


@dataset
def penguins(backend: Backend = "pandas") -> Frame:
    """344 penguins measured near Palmer Station, Antarctica, as R's modeldata has them.

    Collected by Kristen Gorman and the Palmer Station LTER, and released under CC0 in the
    palmerpenguins package of Allison Horst, Alison Hill and Kristen Gorman.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.penguins().shape
    (344, 7)
    """
    return load("penguins", backend)


@dataset
def ames(backend: Backend = "pandas") -> Frame:
    """2,930 house sales in Ames, Iowa, from 2006 to 2010, as R's modeldata has them.

    Compiled by Dean De Cock (Journal of Statistics Education 19(3), 2011), and prepared by Max Kuhn
    for modeldata, which is under the MIT licence.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.ames("polars").shape
    (2930, 74)
    """
    return load("ames", backend)


@dataset
def tate_text(backend: Backend = "pandas") -> Frame:
    """4,284 works of art at the Tate, made from 1990 on, as R's modeldata has them.

    Each has an `id`, `artist`, `title`, `medium` and `year`. Tate released them under CC0.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.tate_text().shape
    (4284, 5)
    """
    return load("tate_text", backend)


@dataset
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


@dataset
def trial(backend: Backend = "pandas") -> Frame:
    """600 patients of a simulated trial: the `time` in months to a relapse, if `status` is 1.

    Being in the treated `arm` lowers the hazard; `age`, `stage` and `marker` raise it, and `weight`
    does nothing. Each `site` has a baseline of its own shape.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.datasets.trial().shape
    (600, 8)
    """
    return load("trial", backend)


@dataset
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
