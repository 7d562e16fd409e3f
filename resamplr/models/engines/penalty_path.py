"""A penalised fit at each of glmnet's own penalties, as `extract_fit_engine` gives it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, plural, verb
from resamplr.core.data.frames import Backend, FrameT, Values, make_frame, repeat_values
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary

if TYPE_CHECKING:
    import plotnine as p9

_STEPS, _FEWEST_STEPS = 100, 5
_LEAST_GAIN, _SATURATED = 1e-5, 0.999


def usual_penalties(largest: float, n: int, width: int) -> Floats:
    """glmnet's sequence, down from the penalty at which the first predictor enters."""
    return largest * np.geomspace(1, 1e-2 if n < width else 1e-4, _STEPS)


def useful_steps(explained: Floats, *, relative: bool) -> int:
    """How far glmnet goes: until a step explains next to nothing more, or nearly everything."""
    gains = np.diff(explained, prepend=0)
    done = (gains < _LEAST_GAIN * (explained if relative else 1)) | (explained > _SATURATED)
    done[: _FEWEST_STEPS - 1], done[-1] = False, True
    return int(done.argmax()) + 1


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath(Chainable, Generic[FrameT]):
    """The `coefficients` by penalty, class and term, and each penalty's share of the null deviance
    explained. There are `classes` only in a multinomial model.
    """

    penalties: Floats
    coefficients: Floats
    explained: Floats
    names: tuple[str, ...]
    classes: tuple[str, ...]
    null_deviance: float
    n: int
    backend: Backend = "pandas"

    @verb
    def tidy(self, return_zeros: bool = False) -> FrameT:
        """A row for each term at each step of the path, as broom gives it for glmnet."""
        values = self.coefficients.transpose(1, 2, 0)
        level, term, step = np.nonzero((values != 0) | check_flag(return_zeros, arg="return_zeros"))
        columns: dict[str, Values] = {
            "term": repeat_values(self.names, term),
            "step": step + 1,
            "estimate": values[level, term, step],
            "lambda": self.penalties[step],
            "dev.ratio": self.explained[step],
        }
        lead = {"class": repeat_values(self.classes, level)} if self.classes else {}
        return make_frame(lead | columns, self.backend)

    @verb
    def glance(self) -> FrameT:
        """The null deviance and the number of rows."""
        return make_frame({"nulldev": [self.null_deviance], "nobs": [self.n]}, self.backend)

    @verb
    def autoplot(self, min_penalty: float = 0, top_n: int = 8) -> "p9.ggplot":
        """Each coefficient against the penalty. The `top_n` that grow largest have colours."""
        path = self.tidy(return_zeros=True)
        return resamplr.plots.plot_frame(path, min_penalty=min_penalty, top_n=top_n)

    def _summary(self) -> Summary:
        slopes = np.array([name != "(Intercept)" for name in self.names])
        used = self.coefficients[..., slopes].any(axis=1).sum(axis=1)
        table = {"lambda": self.penalties, "df": used, "dev.ratio": self.explained}
        return Summary(f"A path of {plural(len(used), 'step')}", table)
