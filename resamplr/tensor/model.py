"""The models: PARAFAC, and its relatives Tucker and PARAFAC2."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Generic, TypeVar, cast

from resamplr import ArgumentError, Metric
from resamplr.extend.checks import shown
from resamplr.extend.frames import Frame
from resamplr.extend.models import CaseWeights, Source, Task, Tune
from resamplr.extend.verbs import Seed, fit_seed, one_warning, verb
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import TensorLike, as_tensor, check_fittable
from resamplr.tensor.fits import ParafacFit, TensorFit, fit_tensor
from resamplr.tensor.metrics import GENERAL, TRILINEAR, cv_rmse
from resamplr.tensor.solving.relatives import Parafac2Settings, TuckerSettings
from resamplr.tensor.solving.settings import Modes, Settings
from resamplr.tensor.solving.trilinear import ParafacSettings
from resamplr.tensor.tasks import CellTask, SliceTask

FitT = TypeVar("FitT", bound=TensorFit)


class TensorModel(Settings, Generic[FitT]):
    """A model that is yet to be fitted, with the `evidence` that its halves give by default."""

    evidence: ClassVar[Sequence[Metric]] = GENERAL

    def family(self) -> Hashable:
        return type(self), self.holdout is None

    def task(self, source: Source) -> Task:
        given = source.preprocessor
        task: CellTask | SliceTask
        if source.case_weights:
            raise ArgumentError(
                f"{self.title()} takes no case weights. To even out slices, use `scale`."
            )
        if isinstance(given, str):
            task = CellTask(given, source.table)
        elif isinstance(given, Tensor):
            task = SliceTask(given, source.table, [*self.evidence, *[cv_rmse] * bool(self.holdout)])
        else:
            raise ArgumentError(
                f"{self.title()} needs a tensor, as in rs.workflow(x, model), or a formula for "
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
    ) -> FitT:
        """Fit to a tensor, an array or a DataArray; or, with a formula, to a long frame."""
        if isinstance(formula, Tensor) and isinstance(data, Tensor):
            formula = None  # a workflow's own tensor gives way to the one that it is fitted to
        if isinstance(formula, str) or case_weights or (formula is not None and data is not None):
            return super().fit(formula, data, case_weights=case_weights, seed=seed)
        self.check_settled()
        with one_warning():
            x = check_fittable(as_tensor(data if formula is None else formula))
            return cast(FitT, fit_tensor(self, x, fit_seed(seed)))


class Parafac(ParafacSettings, TensorModel[ParafacFit]):
    """See `parafac`."""

    evidence = TRILINEAR


class Tucker(TuckerSettings, TensorModel[TensorFit]):
    """See `tucker`."""


class Parafac2(Parafac2Settings, TensorModel[TensorFit]):
    """See `parafac2`."""


@verb
def parafac(
    rank: int | Tune,
    n_init: int | Tune = 10,
    *,
    non_negative: bool | Modes | Tune = False,
    unimodal: Modes | Tune | None = None,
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
    unimodal : mode or list of modes, optional
        Give each loading of these modes one peak. They are then non-negative too.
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


@verb
def tucker(
    rank: int | Sequence[int] | Tune,
    n_init: int | Tune = 1,
    *,
    center: Modes | Tune | None = None,
    scale: str | int | Tune | None = None,
    holdout: float | None = None,
    max_iter: int | Tune = 500,
    tol: float | Tune = 1e-6,
) -> Tucker:
    """A tensor as a small core times orthonormal loadings in each mode, fitted by tensorly.

    The loadings can be rotated, so two halves are compared by the angles between the spaces that
    their loadings span. The other arguments are those of `parafac`.

    Parameters
    ----------
    rank : int or tuple of int
        How many components each mode has, but never more than it has slices.
    n_init : int, default 1
        The first start is from singular vectors, and any others are random.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.tucker((2, 3, 3)).fit(x, seed=1).extract_fit_engine().core.shape
    (2, 3, 3)
    """
    return Tucker(**locals())


@verb
def parafac2(
    rank: int | Tune,
    n_init: int | Tune = 3,
    *,
    shifting: str | int = 1,
    center: Modes | Tune | None = None,
    scale: str | int | Tune | None = None,
    holdout: float | None = None,
    max_iter: int | Tune = 500,
    tol: float | Tune = 1e-6,
) -> Parafac2:
    """PARAFAC of three modes, in one of which each sample has its own loadings; by tensorly.

    The other arguments are those of `parafac`.

    Parameters
    ----------
    shifting : mode, default 1
        The mode whose loadings differ, such as retention time. The first of the other two holds
        the samples, whose loadings are non-negative. Halves are not compared in the shifting mode,
        and `tidy` gives its mean loadings; each sample's own are in `extract_fit_engine()`.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((6, 12, 8), rank=1, seed=1, non_negative=True)
    >>> len(tensor.parafac2(1).fit(x, seed=1).extract_fit_engine().projections)
    6
    """
    return Parafac2(**locals())
