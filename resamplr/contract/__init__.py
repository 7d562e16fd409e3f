"""The contract that every model keeps, as checks that can be run on one."""

from resamplr.contract.promises import *
