"""Errors, argument checks, frames, levels and random streams."""

from resamplr.core.errors import *
from resamplr.core.interface.placeholder import *
from resamplr.core.interface.shared_verbs import *
from resamplr.core.limits import *
from resamplr.core.notes import *
from resamplr.core.streams import *
