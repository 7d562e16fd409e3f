"""Refusing bad arguments and data, with messages that name the cause, the value and the fix."""

from resamplr.core.checks import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_prop,
    is_number,
    plural,
    preview,
    repeats,
    shown,
    suggest,
)
from resamplr.core.data.untidy import check_text, describe_text, note_twins
from resamplr.core.limits import check_limit

__all__ = [
    "check_choice", "check_count", "check_flag", "check_limit", "check_number", "check_prop",
    "check_text", "describe_text", "is_number", "note_twins", "plural", "preview", "repeats",
    "shown", "suggest",
]  # fmt: skip
