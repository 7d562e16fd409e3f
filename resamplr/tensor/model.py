"""The PARAFAC model."""

from collections.abc import Hashable

from resamplr import ArgumentError
from resamplr.extend.checks import shown
from resamplr.extend.frames import Frame
from resamplr.extend.models import CaseWeights, Source, Task, Tune
from resamplr.extend.verbs import Seed, one_warning, split_seeds, verb
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import TensorLike, as_tensor
from resamplr.tensor.fits import ParafacFit, fit_tensor
from resamplr.tensor.solving.settings import Modes, ParafacSettings
from resamplr.tensor.tasks import CellTask, SliceTask


class Parafac(ParafacSettings):
    """A PARAFAC model that is yet to be fitted; see `parafac`."""

    def family(self) -> Hashable:
        return Parafac, self.holdout is None

    def task(self, source: Source) -> Task:
        given = source.preprocessor
        task: CellTask | SliceTask
        if source.case_weights:
            raise ArgumentError("parafac() takes no case weights. To even out slices, use `scale`.")
        if isinstance(given, str):
            task = CellTask(given, source.table)
        elif isinstance(given, Tensor):
            task = SliceTask(given, source.table, cross_validated=self.holdout is not None)
        else:
            raise ArgumentError(
                "parafac() needs a tensor, as in rs.workflow(x, parafac(...)), or a formula for "
                f"a long frame, but was given {shown(given)}."
            )
        self.modes_in(task.x)
        return task

    @verb
    def fit(
        self,
        formula: "str | TensorLike | None" = None,
        data: Frame = None,
        *,
        case_weights: str | CaseWeights | None = None,
        seed: Seed = None,
    ) -> ParafacFit:
        """Fit to a tensor, an array or a DataArray; or, with a formula, to a long frame."""
        if isinstance(formula, Tensor) and isinstance(data, Tensor):
            formula = None  # a workflow's own tensor gives way to the one that it is fitted to
        if isinstance(formula, str) or case_weights or (formula is not None and data is not None):
            return super().fit(formula, data, case_weights=case_weights, seed=seed)
        self.check_settled()
        with one_warning():
            x = as_tensor(data if formula is None else formula)
            return fit_tensor(self, x, int(split_seeds(seed, 1)[0]))

    def title(self) -> str:
        return "PARAFAC"


@verb
def parafac(
    rank: int | Tune,
    n_init: int | Tune = 10,
    *,
    non_negative: bool | Modes | Tune = False,
    center: Modes | Tune | None = None,
    scale: str | int | Tune | None = None,
    holdout: float | None = None,
    max_iter: int | Tune = 2000,
    tol: float | Tune = 1e-8,
    engine: str = "batched",
) -> Parafac:
    """A tensor as the sum of `rank` outer products, by least squares on its observed cells.

    Parameters
    ----------
    rank : int
        How many components.
    n_init : int, default 10
        How many random starts. The best is kept.
    non_negative : bool, mode or list of modes, default False
        Keep the loadings at or above 0, in every mode or in some.
    center : mode or list of modes, optional
        Take away the mean across these modes, such as the mean over samples.
    scale : mode, optional
        Give each slice of this mode, such as each variable, the same root mean square.
    holdout : float, optional
        Also fit with this share of the cells blanked out; the error on them is `cv_rmse`.
    max_iter : int, default 2000
        The most sweeps over the modes that a start may take.
    tol : float, default 1e-8
        A start has converged when its relative error falls by less than this in a sweep.
    engine : {"batched", "tensorly"}
        "batched" runs all the starts at once, and tries to better the best if they disagree.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.parafac(rank=3).fit(x, seed=1)
    PARAFAC of rank 3 on a 10 × 12 × 14 tensor: 99...% explained, 10 of 10 starts converged
    component  weight
    1          ...
    """
    return Parafac(**locals())
