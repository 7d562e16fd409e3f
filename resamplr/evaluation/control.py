"""R's `control=` argument, so that calls copied from tidymodels work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from resamplr.core.checks import check_choice, check_flag, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, Summary
from resamplr.scoring.metric import metric_set

__all__ = ["control_grid", "control_last_fit", "control_race", "control_resamples"]


@dataclass(frozen=True, eq=False, repr=False)
class Control(Chainable):
    """The options of `control_resamples` that change a result. `race` holds those for a race."""

    extract: Callable[[Any], Any] | None
    event_level: str | None
    race: dict[str, Any]

    def _summary(self) -> Summary:
        options = {"extract": self.extract, "event_level": self.event_level, **self.race}
        given = {name: shown(value) for name, value in options.items() if value is not None}
        table = {"option": list(given), "value": list(given.values())}
        return Summary("Control options", table if given else None)


@verb
def control_resamples(
    *,
    verbose: bool = False,
    allow_par: bool = True,
    extract: Callable[[Any], Any] | None = None,
    save_pred: bool = True,
    pkgs: Sequence[str] | None = None,
    save_workflow: bool = True,
    event_level: str | None = None,
    parallel_over: str | None = None,
    verbose_elim: bool = False,
    burn_in: int | None = None,
    num_ties: int | None = None,
    alpha: float | None = None,
    randomize: bool | None = None,
) -> Control:
    """Options for `control=`, as in tidymodels. No call needs them.

    `control_grid`, `control_race` and `control_last_fit` are the same function.

    Parameters
    ----------
    extract : callable, optional
        The same as the verb's own `extract`.
    event_level : {"first", "second"}, optional
        The event, for each metric that does not set its own.
    burn_in, num_ties, alpha, randomize
        The same as the arguments of `tune_race_anova`.
    verbose, allow_par, save_pred, pkgs, save_workflow, parallel_over, verbose_elim
        These have no effect: predictions and workflows are always kept, a long run shows its
        progress, and `n_jobs` alone sets the workers.

    Examples
    --------
    >>> import resamplr as rs
    >>> control = rs.control_resamples(save_pred=True, extract=rs.glance)
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=2, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area", control=control)
    >>> results.collect_extracts()["nobs"].tolist()
    [1465, 1465]
    """
    flags = {
        "verbose": verbose,
        "allow_par": allow_par,
        "save_pred": save_pred,
        "save_workflow": save_workflow,
        "verbose_elim": verbose_elim,
    }
    for name, value in flags.items():
        check_flag(value, arg=name)
    if event_level is not None:
        check_choice(event_level, ("first", "second"), arg="event_level")
    race = {"burn_in": burn_in, "num_ties": num_ties, "alpha": alpha, "randomize": randomize}
    return Control(extract, event_level, {k: v for k, v in race.items() if v is not None})


control_grid = control_race = control_last_fit = control_resamples


def check_control(control: Any) -> Control:
    """The options that a verb was given, or the defaults."""
    if control is None:
        return control_resamples()
    if not isinstance(control, Control):
        raise ArgumentError(
            f"`control` must come from rs.control_resamples() or its kin, not {shown(control)}."
        )
    return control


def extract_of(
    control: Control | None, extract: Callable[[Any], Any] | None
) -> Callable[[Any], Any] | None:
    """The function to extract with, whichever way it was given."""
    other = check_control(control).extract
    if extract is not None and other is not None and other is not extract:
        raise ArgumentError("`extract` is given both to the verb and in `control`. Give it once.")
    return other if extract is None else extract


def metrics_of(control: Control | None, metrics: Any) -> Any:
    """The metrics, with the control's event. The default metrics are the same for either event."""
    level = check_control(control).event_level
    if level is None or metrics is None:
        return metrics
    return [
        metric if "event_level" in metric.options else metric.tweak(event_level=level)
        for metric in metric_set(metrics)
    ]
