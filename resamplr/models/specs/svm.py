"""Support vector machines, on the scales of kernlab and LiblineaR."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import verb
from resamplr.core.least_squares import deviations
from resamplr.core.notes import note
from resamplr.models.engine import Estimator
from resamplr.models.engines.estimators import EstimatorSpec, SklearnEngine
from resamplr.models.registry import add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec, amount, either, positive

__all__ = ["svm_linear", "svm_rbf"]

_PLATT_FOLDS = 3
_PAIRS = 2_000


@dataclass(frozen=True, eq=False)
class _CalibratedEngine(SklearnEngine):
    """Classes come from the machine itself, and only probabilities from its calibration."""

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        scaler, calibrated = self.estimator
        machine = calibrated.calibrated_classifiers_[0].estimator
        codes = machine.predict(scaler.transform(new.design.predictors))
        return self.present[codes], super().predict(new)[1]


class Svm(Spec):
    cost: float | None = positive()


class SvmLinear(Svm):
    label = "Linear support vector machine"

    margin: float | None = amount()


class SvmRbf(Svm):
    label = "Radial support vector machine"

    rbf_sigma: float | None = positive()
    margin: float | None = amount()


S = TypeVar("S", bound=SvmLinear | SvmRbf)


class _Machine(EstimatorSpec[S]):
    arguments: ClassVar = {"cost": "C", "margin": "epsilon"}

    def configured(self, model: S, sample: Sample) -> Estimator:
        if sample.has_classes and model.margin is not None:
            note("`margin` has no effect on classes. Leave it out.")
        return super().configured(model, sample)


class _Libsvm(_Machine[S]):
    """scikit-learn standardises by the population deviation, and kernlab by the sample's."""

    r_names, scaled = ("kernlab",), True

    def machine(self, model: S, sample: Sample, stretch: float, **kernel: object) -> Estimator:
        """The machine. Stretching a regression's cost and margin standardises its outcome."""
        from sklearn.svm import SVC, SVR

        cost = (model.cost or 1) * stretch
        if sample.has_classes:
            return SVC(C=cost, **kernel)
        spread = (len(sample.y) > 1 and sample.y.std(ddof=1)) or 1
        return SVR(
            C=cost * spread, epsilon=either(model.margin, 0.1) * spread, tol=1e-3 * spread, **kernel
        )

    def completed(self, estimator: Estimator, sample: Sample) -> Estimator:
        if not sample.has_classes:
            return super().completed(estimator, sample)
        from sklearn.calibration import CalibratedClassifierCV

        codes = sample.classes()[1]
        fold = np.argsort(np.argsort(codes, kind="stable")) % _PLATT_FOLDS
        lone = np.bincount(codes)[codes] == 1  # these stay in every fit, or their class would not
        splits = [
            (np.flatnonzero((fold != k) | lone), np.flatnonzero(fold == k))
            for k in range(fold.max() + 1)
        ]
        calibrated = CalibratedClassifierCV(estimator, cv=splits, ensemble=False)
        return super().completed(calibrated, sample)

    def train(self, model: S, sample: Sample, seed: int) -> SklearnEngine:
        engine = super().train(model, sample, seed)
        if not sample.has_classes:
            return engine
        return _CalibratedEngine(**{**vars(engine), "likeliest": True})


@add_engine(SvmRbf)
class Radial(_Libsvm[SvmRbf]):
    arguments: ClassVar = {"cost": "C", "rbf_sigma": "gamma", "margin": "epsilon"}

    def estimator(self, model: SvmRbf, sample: Sample) -> Estimator:
        gamma = model.rbf_sigma and model.rbf_sigma * (1 - 1 / len(sample.y))
        gamma = gamma or sample.shared("sigma", lambda: _usual_sigma(sample.design.predictors))
        return self.machine(model, sample, 1, gamma=gamma)


def _usual_sigma(x: Floats) -> float:
    """Midway between the inverses of a large and a small squared distance, as kernlab's sigest."""
    first, second = np.random.default_rng(0).integers(len(x), size=(2, _PAIRS))
    squares = np.square((x[first] - x[second]) / deviations(x, constant=np.inf)).sum(axis=1)
    return np.mean(1 / np.quantile(squares[squares > 0], [0.1, 0.9])) if squares.any() else 1.0


@add_engine(SvmLinear)
class Liblinear(_Machine[SvmLinear]):
    name, r_names, probabilities = "liblinear", ("LiblineaR", "sklearn"), False

    def estimator(self, model: SvmLinear, sample: Sample) -> Estimator:
        from sklearn.svm import LinearSVC, LinearSVR

        if sample.has_classes:
            return LinearSVC(C=model.cost or 1)
        return LinearSVR(
            C=model.cost or 1, epsilon=either(model.margin, 0.1), loss="squared_epsilon_insensitive"
        )


@add_engine(SvmLinear)
class LinearKernel(_Libsvm[SvmLinear]):
    name = "libsvm"

    def estimator(self, model: SvmLinear, sample: Sample) -> Estimator:
        return self.machine(model, sample, 1 - 1 / len(sample.y), kernel="linear")


@verb
def svm_linear(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | None = None,
    margin: float | None = None,
) -> SvmLinear:
    """A linear support vector machine.

    Parameters
    ----------
    engine : {"liblinear", "libsvm"}, default "liblinear"
        "liblinear" is R's LiblineaR: a squared loss, no scaling and no probabilities. "libsvm" is
        R's kernlab: it gives probabilities, and its coefficients are for standardised predictors.
    cost : float, default 1
        The weight of the loss against the size of the coefficients.
    margin : float, default 0.1
        In a regression, the error that costs nothing.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> rs.svm_linear().fit("sex ~ bill_depth_mm", birds).tidy()["term"].tolist()
    ['(Intercept)', 'bill_depth_mm']
    """
    return SvmLinear(**locals())


@verb
def svm_rbf(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | None = None,
    rbf_sigma: float | None = None,
    margin: float | None = None,
) -> SvmRbf:
    """A support vector machine with a radial kernel, on standardised data, as in kernlab.

    Parameters
    ----------
    cost : float, default 1
        The weight of the loss against the smoothness of the fit.
    rbf_sigma : float, optional
        The kernel is ``exp(-rbf_sigma * distance**2)``. By default it suits the training rows.
    margin : float, default 0.1
        In a regression, the error that costs nothing, in standard deviations of the outcome.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.svm_rbf(cost=2).fit("species ~ bill_length_mm + bill_depth_mm", birds)
    >>> list(fit.predict(birds, type="prob"))
    ['.pred_Adelie', '.pred_Chinstrap', '.pred_Gentoo']
    """
    return SvmRbf(**locals())
