"""Resampling schemes: row positions into one shared frame."""

from resamplr.splits.blocks import *
from resamplr.splits.groups import *
from resamplr.splits.manual import *
from resamplr.splits.nested import *
from resamplr.splits.panel import *
from resamplr.splits.random import *
from resamplr.splits.rework import *
from resamplr.splits.rset import *
from resamplr.splits.sliding import *
from resamplr.splits.spatial import *
from resamplr.splits.split import *
from resamplr.splits.strata import *
from resamplr.splits.three_way import *
