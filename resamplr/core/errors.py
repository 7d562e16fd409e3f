"""The exceptions and the warning that resamplr raises."""


class ResamplrError(Exception):
    """The base of every error that resamplr raises on bad input.

    Examples
    --------
    >>> import resamplr as rs
    >>> try:
    ...     rs.vfold_cv(rs.datasets.penguins(), v=0)
    ... except rs.ResamplrError as error:
    ...     print(error)
    `v` must be a whole number of at least 2, not 0.
    """


class ArgumentError(ResamplrError, ValueError, TypeError):
    """An argument has an impossible name, type or value."""


class ColumnError(ResamplrError, KeyError):
    """A column was named that the frame lacks."""

    __str__ = Exception.__str__  # KeyError would quote the message


class DataError(ResamplrError, ValueError):
    """The values in a frame do not suit what was asked of them."""


class FormulaError(ResamplrError, ValueError):
    """A formula is malformed or cannot be computed."""


class ModelError(ResamplrError, ValueError):
    """A model does not suit the outcome, or could not be fitted."""


class LimitError(ResamplrError, ValueError):
    """A request is past a limit that `set_limits` can raise."""


class MissingExtraError(ResamplrError, ImportError):
    """An optional dependency is not installed."""


class ResamplrWarning(UserWarning):
    """The one summary of the notes that a call raised."""
