"""Support vector machines, on the scales of kernlab and LiblineaR."""

from typing import ClassVar, TypeVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, verb
from resamplr.core.notes import note
from resamplr.formula.design import Needs
from resamplr.models.engine import Estimator
from resamplr.models.engines.class_settings import coded_outcome, coded_settings
from resamplr.models.engines.estimators import EstimatorSpec, lift
from resamplr.models.kernels.gram import KERNELS, Kernel, standardised
from resamplr.models.kernels.machine import Machine, MachineEngine
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, either, positive

__all__ = ["svm_linear", "svm_poly", "svm_rbf"]

_PAIRS = 2_000


class SvmLinear(Spec):
    label = "Linear support vector machine"

    cost: float | None = positive()
    margin: float | None = amount()


class SvmPoly(Spec):
    label = "Polynomial support vector machine"

    cost: float | None = positive()
    degree: int | None = count()
    scale_factor: float | None = positive()
    margin: float | None = amount()


class SvmRbf(Spec):
    label = "Radial support vector machine"

    cost: float | None = positive()
    rbf_sigma: float | None = positive()
    margin: float | None = amount()


S = TypeVar("S", bound=SvmLinear | SvmPoly | SvmRbf)


class _Svm(EstimatorSpec[S]):
    arguments: ClassVar = {"cost": "C", "margin": "epsilon"}

    def configured(self, model: S, sample: Sample) -> Estimator:
        if sample.has_classes and model.margin is not None:
            note("`margin` has no effect on classes. Leave it out.")
        return super().configured(model, sample)


class _Libsvm(_Svm[S]):
    """The models of one kernel are a family, so they are fitted in a run and share its matrix."""

    r_names, submodels = ("kernlab",), ("cost", "margin")

    def machine(self, model: S, sample: Sample, stretch: float, **kernel: object) -> Estimator:
        """The machine. Stretching a regression's cost and margin standardises its outcome."""
        from sklearn.svm import SVC, SVR

        cost = (model.cost or 1) * stretch * lift(sample)
        if sample.has_classes:
            return SVC(C=cost, **kernel)
        spread = (len(sample.y) > 1 and sample.y.std(ddof=1)) or 1
        return SVR(
            C=cost * spread, epsilon=either(model.margin, 0.1) * spread, tol=1e-3 * spread, **kernel
        )

    def train(self, model: S, sample: Sample, seed: int) -> MachineEngine:  # type: ignore[override]
        settings, event = self.configured(model, sample), self.event(model, sample)
        present, (scaling, x) = coded_outcome({}, sample, event)[0], standardised(sample)
        if sample.has_classes:
            coded = coded_settings(settings.get_params(), sample.outcome, present, event)
            settings.set_params(**coded)
        if settings.gamma in ("scale", "auto"):  # the columns that vary have a variance of 1
            varying = np.isfinite(scaling.scale).sum() if settings.gamma == "scale" else x.shape[1]
            settings.gamma = 1 / max(varying, 1)
        name = check_choice(settings.kernel, KERNELS, arg="kernel")
        kernel = Kernel(name, settings.gamma, settings.degree, settings.coef0)
        machine = Machine.solve(settings, kernel, sample, np.arange(len(sample.y)))
        names, classes = sample.design.names[sample.design.intercept :], len(sample.outcome.levels)
        return MachineEngine(settings, scaling, machine, names, classes, present)


def _to_kernlab(sample: Sample) -> float:
    """Our products are of rows over the population deviation, and kernlab's over the sample's."""
    return 1 - 1 / max(len(sample.y), 2)


@add_engine(SvmRbf)
class Radial(_Libsvm[SvmRbf]):
    arguments: ClassVar = {"cost": "C", "rbf_sigma": "gamma", "margin": "epsilon"}

    def estimator(self, model: SvmRbf, sample: Sample) -> Estimator:
        gamma = model.rbf_sigma and model.rbf_sigma * _to_kernlab(sample)
        gamma = gamma or sample.shared("sigma", lambda: _usual_sigma(standardised(sample)[1]))
        return self.machine(model, sample, 1, gamma=gamma)


def _usual_sigma(x: Floats) -> float:
    """Midway between the inverses of a large and a small squared distance, as kernlab's sigest."""
    first, second = np.random.default_rng(0).integers(len(x), size=(2, _PAIRS))
    squares = np.square(x[first] - x[second]).sum(axis=1)
    return np.mean(1 / np.quantile(squares[squares > 0], [0.1, 0.9])) if squares.any() else 1.0


@add_engine(SvmPoly)
class Polynomial(_Libsvm[SvmPoly]):
    arguments: ClassVar = {
        "cost": "C",
        "degree": "degree",
        "scale_factor": "gamma",
        "margin": "epsilon",
    }
    renamed: ClassVar = {"offset": "coef0"}

    def estimator(self, model: SvmPoly, sample: Sample) -> Estimator:
        gamma, degree = (model.scale_factor or 1) * _to_kernlab(sample), model.degree or 1
        return self.machine(model, sample, 1, kernel="poly", degree=degree, gamma=gamma, coef0=1)


@add_engine(SvmLinear)
class Liblinear(_Svm[SvmLinear]):
    name, r_names, probabilities = "liblinear", ("LiblineaR", "sklearn"), False
    needs = Needs(keeps_sparse=True)

    def estimator(self, model: SvmLinear, sample: Sample) -> Estimator:
        from sklearn.svm import LinearSVC, LinearSVR

        cost = (model.cost or 1) * lift(sample)
        if sample.has_classes:
            return LinearSVC(C=cost)
        return LinearSVR(
            C=cost, epsilon=either(model.margin, 0.1), loss="squared_epsilon_insensitive"
        )


@add_engine(SvmLinear)
class LinearKernel(_Libsvm[SvmLinear]):
    name, needs = "libsvm", Needs(keeps_sparse=True)

    def estimator(self, model: SvmLinear, sample: Sample) -> Estimator:
        return self.machine(model, sample, _to_kernlab(sample), kernel="linear")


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
def svm_poly(
    mode: str = "unknown",
    engine: str | None = None,
    cost: float | None = None,
    degree: int | None = None,
    scale_factor: float | None = None,
    margin: float | None = None,
) -> SvmPoly:
    """A support vector machine with a polynomial kernel, on standardised data, as in kernlab.

    Parameters
    ----------
    cost : float, default 1
        The weight of the loss against the smoothness of the fit.
    degree : int, default 1
    scale_factor : float, default 1
        The kernel is ``(scale_factor * inner_product + 1) ** degree``. The engine argument `offset`
        replaces the 1.
    margin : float, default 0.1
        In a regression, the error that costs nothing, in standard deviations of the outcome.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.svm_poly(degree=2).fit("species ~ bill_length_mm + bill_depth_mm", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return SvmPoly(**locals())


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
