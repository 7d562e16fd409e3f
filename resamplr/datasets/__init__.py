"""Example data. The folder data/ holds the files, their credit and the scripts that made them."""

from resamplr.datasets.enterprise import enterprise_panel, enterprise_survey
from resamplr.datasets.remote import fetch
from resamplr.datasets.shipped import ames, diary, penguins, tate_text, towns, trial

__all__ = [
    "ames",
    "diary",
    "enterprise_panel",
    "enterprise_survey",
    "fetch",
    "penguins",
    "tate_text",
    "towns",
    "trial",
]
