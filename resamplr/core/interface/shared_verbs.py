"""Verbs that many kinds of object share. Each calls the method of the same name."""

from typing import TYPE_CHECKING, Any

import resamplr
from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable

if TYPE_CHECKING:
    import resamplr.explain.native

__all__ = ["augment", "autoplot", "fit", "glance", "predict", "tidy"]


def dispatch(
    name: str, target: Any, needs: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call `target`'s method `name`, or say what the verb `needs` as its first argument."""
    if not callable(getattr(type(target), name, None)):
        raise ArgumentError(f"{name}() does not apply to {shown(target)}. It is for {needs}.")
    return getattr(target, name)(*args, **kwargs)


def _readable(x: Any) -> Any:
    """`x`; or, for what `extract_fit_engine` gives, an object that has `tidy` and `glance`."""
    return x if isinstance(x, Chainable) else resamplr.explain.native.readable(x)


def fit(model: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Fit a model or a workflow to all of a frame. A scikit-learn estimator is cloned first.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> rs.fit(rs.linear_reg(), "Sale_Price ~ Lot_Area", ames).tidy()["term"].tolist()
    ['(Intercept)', 'Lot_Area']
    """
    if hasattr(model, "get_params"):
        model = resamplr.sklearn_model(model)
    return dispatch("fit", model, "a model or a workflow", args, kwargs)


def predict(fit: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Predict from a fit: a frame with one row for each row of the new data.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", ames)
    >>> list(rs.predict(fit, ames.head(2), type="conf_int"))
    ['.pred_lower', '.pred_upper']
    """
    return dispatch("predict", fit, "a fitted model (call fit() on it)", args, kwargs)


def augment(x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Put predictions beside the columns of the data.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", ames)
    >>> list(rs.augment(fit, ames))[:3]
    ['.pred', '.resid', 'MS_SubClass']
    """
    return dispatch("augment", x, "a fitted model or resampling results", args, kwargs)


def tidy(x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Turn a fit, a split, an rset or a recipe into a long frame.

    Examples
    --------
    >>> import resamplr as rs
    >>> list(rs.tidy(rs.vfold_cv(rs.datasets.penguins(), v=3, seed=1)))
    ['Row', 'Data', 'Fold']
    """
    return dispatch(
        "tidy", _readable(x), "a fitted model, a split, an rset or a recipe", args, kwargs
    )


def glance(fit: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Summarise a fit in one row.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> rs.glance(fit)["nobs"].item()
    2930
    """
    return dispatch("glance", _readable(fit), "a fitted model", args, kwargs)


def autoplot(x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Draw the usual plot of an rset, results, a curve or a fit, as a plotnine object.

    Examples
    --------
    >>> import resamplr as rs
    >>> type(rs.autoplot(rs.vfold_cv(rs.datasets.penguins(), v=3, seed=1))).__name__
    'ggplot'
    """
    if hasattr(x, "columns") and not hasattr(type(x), "autoplot"):
        return resamplr.plots.plot_frame(x, *args, **kwargs)
    return dispatch(
        "autoplot", x, "an rset, results, a curve, or a fitted network or tensor", args, kwargs
    )
