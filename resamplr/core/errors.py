"""The exceptions and the warning that resamplr raises."""

__all__ = [
    "ArgumentError",
    "ColumnError",
    "DataError",
    "FormulaError",
    "LimitError",
    "MissingExtraError",
    "ModelError",
    "ResamplrError",
    "ResamplrWarning",
    "StorageError",
]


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
    """An argument has an impossible name, type or value.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), stata="sex")
    Traceback (most recent call last):
    resamplr.core.errors.ArgumentError: vfold_cv() has no argument `stata`.
    Did you mean 'strata'? ...
    """


class ColumnError(ResamplrError, KeyError):
    """A column was named that the frame lacks.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), strata="Sex")
    Traceback (most recent call last):
    resamplr.core.errors.ColumnError: `strata` names 'Sex', but `data` has no such column...
    """

    __str__ = Exception.__str__  # KeyError would quote the message


class DataError(ResamplrError, ValueError):
    """The values in a frame do not suit what was asked of them.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins()[:0])
    Traceback (most recent call last):
    resamplr.core.errors.DataError: `data` is empty...
    """


class FormulaError(ResamplrError, ValueError):
    """A formula is malformed or cannot be computed.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.linear_reg().fit("body_mass_g ~", rs.datasets.penguins())
    Traceback (most recent call last):
    resamplr.core.errors.FormulaError: Cannot read the formula: it ends too soon...
    """


class ModelError(ResamplrError, ValueError):
    """A model does not suit the outcome, or could not be fitted.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.linear_reg().fit("sex ~ 1", rs.datasets.penguins())
    Traceback (most recent call last):
    resamplr.core.errors.ModelError: Linear regression needs a numeric outcome...
    """


class LimitError(ResamplrError, ValueError):
    """A request is past a limit that `set_limits` can raise.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.bootstraps(rs.datasets.penguins(), times=10**9)
    Traceback (most recent call last):
    resamplr.core.errors.LimitError: This rset would have 1,000,000,000 resamples...
    """


class StorageError(ResamplrError, ValueError):
    """A fit cannot be saved, or a file cannot be loaded.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.load(rs.__file__)
    Traceback (most recent call last):
    resamplr.core.errors.StorageError: ... is not a whole file from save(): it is not a zip...
    """


class MissingExtraError(ResamplrError, ImportError):
    """An optional dependency is not installed.

    Examples
    --------
    >>> import resamplr as rs
    >>> issubclass(rs.MissingExtraError, ImportError)
    True
    """


class ResamplrWarning(UserWarning):
    """The one summary of the notes that a call raised.

    Examples
    --------
    >>> import resamplr as rs
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=rs.ResamplrWarning):
    ...     fit = rs.linear_reg().fit("body_mass_g ~ sex", rs.datasets.penguins())
    """
