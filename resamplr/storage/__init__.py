"""Keeping a fit or its results: saved files, scikit-learn estimators and reports."""

from resamplr.storage.reports import *
from resamplr.storage.saving import *
from resamplr.storage.serving import *
