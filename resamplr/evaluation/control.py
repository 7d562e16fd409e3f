"""R's `control=` argument, so that calls copied from tidymodels work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from resamplr.core.checks import T, check_choice, check_flag, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary
from resamplr.core.streams import Seed
from resamplr.evaluation.running.jobs import Extract
from resamplr.evaluation.running.run import Options
from resamplr.scoring.metric import Metrics

__all__ = ["control_grid", "control_last_fit", "control_race", "control_resamples"]


@dataclass(frozen=True, eq=False, repr=False)
class Control(Chainable):
    """The options of `control_resamples` that change a result. `rules` are those of a search."""

    extract: Extract | None
    event_level: str | None
    allow_par: bool
    save_pred: bool
    rules: dict[str, Any]

    def _summary(self) -> Summary:
        options = {"extract": self.extract, "event_level": self.event_level, **self.rules}
        options |= {name: False for name in ("allow_par", "save_pred") if not getattr(self, name)}
        given = {name: shown(value) for name, value in options.items() if value is not None}
        table = {"option": list(given), "value": list(given.values())}
        return Summary("Control options", table if given else None)


@verb
def control_resamples(
    *,
    verbose: bool = False,
    allow_par: bool = True,
    extract: Extract | None = None,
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
        The same as the verb's own `event_level`.
    allow_par : bool, default True
        False keeps the work in this process, whatever `n_jobs` and joblib say.
    save_pred : bool, default True
        False drops each split's predictions once they are scored, to save memory.
    burn_in, num_ties, alpha, randomize
        The same as the arguments of `tune_race_anova`.
    verbose, pkgs, save_workflow, parallel_over, verbose_elim
        These have no effect: workflows are always kept, and a long run shows its progress.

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
    rules = {k: v for k, v in race.items() if v is not None}
    return Control(extract, event_level, allow_par, save_pred, rules)


control_grid = control_race = control_last_fit = control_resamples


def options_of(
    control: Control | None,
    metrics: Metrics | None,
    extract: Extract | None,
    n_jobs: int | None,
    seed: Seed,
    event_level: str | None,
    eval_time: float | Sequence[float] | None,
) -> Options:
    """A run's options, from a verb's own arguments and its `control`."""
    if control is None:
        control = control_resamples()
    if not isinstance(control, Control):
        raise ArgumentError(
            f"`control` must come from rs.control_resamples() or its kin, not {shown(control)}."
        )
    return Options(
        metrics,
        given_once("extract", extract, control.extract),
        n_jobs if control.allow_par else 1,
        seed,
        given_once("event_level", event_level, control.event_level),
        control.save_pred,
        eval_time,
    )


def given_once(name: str, to_verb: T | None, in_control: T | None) -> T | None:
    """An option's value, whichever way it was given."""
    if to_verb is not None and in_control is not None and to_verb != in_control:
        raise ArgumentError(f"`{name}` is given both to the verb and in `control`. Give it once.")
    return in_control if to_verb is None else to_verb
