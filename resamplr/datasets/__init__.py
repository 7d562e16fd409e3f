"""Example data. The folder data/ holds the files, their credit and the scripts that made them."""

from resamplr.datasets.shipped import ames, penguins

__all__ = ["ames", "penguins"]
