"""Resampling schemes: row positions into one shared frame."""

from resamplr.splits.rset import *
from resamplr.splits.schemes.blocks import *
from resamplr.splits.schemes.groups import *
from resamplr.splits.schemes.manual import *
from resamplr.splits.schemes.nested import *
from resamplr.splits.schemes.panel import *
from resamplr.splits.schemes.random import *
from resamplr.splits.schemes.rework import *
from resamplr.splits.schemes.sliding import *
from resamplr.splits.schemes.spatial import *
from resamplr.splits.schemes.three_way import *
from resamplr.splits.split import *
from resamplr.splits.strata import *
