"""The data sets that ship with the package."""

from resamplr.core.checks import verb
from resamplr.core.data.frames import Backend, Frame
from resamplr.datasets.files import load


@verb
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


@verb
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
