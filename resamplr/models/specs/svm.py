"""Support vector machines, on the scales of kernlab and LiblineaR."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import verb
from resamplr.core.least_squares import deviations
from resamplr.core.notes import note
from resamplr.models.engine import Sample
from resamplr.models.engines.estimators import ModelSpec, SklearnEngine
from resamplr.models.spec import amount, either, positive

__all__ = ["svm_linear", "svm_rbf"]

_PLATT_FOLDS = 3
_PAIRS = 2_000


@dataclass(frozen=True, eq=False)
class _CalibratedEngine(SklearnEngine):
    """Classes come from the machine itself, and only probabilities from its calibration."""

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        scaler, calibrated = self.estimator
        machine = calibrated.calibrated_classifiers_[0].estimator
        codes = machine.predict(scaler.transform(self.inputs(x)))
        return self.present[codes], super().predict(x, offset)[1]


class Svm(ModelSpec):
    """scikit-learn standardises by the population deviation, and kernlab by the sample's."""

    scaled = True

    cost: float | None = positive()

    def machine(self, sample: Sample, margin: float | None, stretch: float, **kernel: Any) -> Any:
        """The machine. Stretching a regression's cost and margin standardises its outcome."""
        from sklearn.svm import SVC, SVR

        cost = (self.cost or 1) * stretch
        if sample.has_classes:
            return SVC(C=cost, **kernel)
        spread = (len(sample.y) > 1 and sample.y.std(ddof=1)) or 1
        return SVR(
            C=cost * spread, epsilon=either(margin, 0.1) * spread, tol=1e-3 * spread, **kernel
        )

    def completed(self, estimator: Any, sample: Sample) -> Any:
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

    def train(self, sample: Sample, seed: int) -> SklearnEngine:
        if sample.has_classes and self.settings()["margin"] is not None:
            note("`margin` has no effect on classes. Leave it out.")
        engine = super().train(sample, seed)
        if not (sample.has_classes and self.gives_probabilities()):
            return engine
        return _CalibratedEngine(**{**vars(engine), "likeliest": True})


class SvmRbf(Svm):
    label, stand_ins = "Radial support vector machine", {"kernlab": "sklearn"}

    rbf_sigma: float | None = positive()
    margin: float | None = amount()

    def estimator(self, sample: Sample) -> Any:
        gamma = self.rbf_sigma and self.rbf_sigma * (1 - 1 / len(sample.y))
        gamma = gamma or _usual_sigma(sample.design.predictors)
        return self.machine(sample, self.margin, 1, gamma=gamma)


def _usual_sigma(x: Floats) -> float:
    """Midway between the inverses of a large and a small squared distance, as kernlab's sigest."""
    first, second = np.random.default_rng(0).integers(len(x), size=(2, _PAIRS))
    squares = np.square((x[first] - x[second]) / deviations(x, constant=np.inf)).sum(axis=1)
    return np.mean(1 / np.quantile(squares[squares > 0], [0.1, 0.9])) if squares.any() else 1.0


class SvmLinear(Svm):
    label, engines = "Linear support vector machine", ("liblinear", "libsvm")
    stand_ins: ClassVar = {"LiblineaR": "liblinear", "sklearn": "liblinear", "kernlab": "libsvm"}

    margin: float | None = amount()

    def gives_probabilities(self) -> bool:
        return self.engine == "libsvm"

    def estimator(self, sample: Sample) -> Any:
        if self.engine == "libsvm":
            return self.machine(sample, self.margin, 1 - 1 / len(sample.y), kernel="linear")
        from sklearn.svm import LinearSVC, LinearSVR

        if sample.has_classes:
            return LinearSVC(C=self.cost or 1)
        return LinearSVR(
            C=self.cost or 1, epsilon=either(self.margin, 0.1), loss="squared_epsilon_insensitive"
        )

    def completed(self, estimator: Any, sample: Sample) -> Any:
        return super().completed(estimator, sample) if self.engine == "libsvm" else estimator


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
    return SvmLinear(mode, engine, cost=cost, margin=margin)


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
    return SvmRbf(mode, engine, cost=cost, rbf_sigma=rbf_sigma, margin=margin)
