"""The methods of calibration, and what each learns from predictions whose truth is known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_count, check_flag, preview, shown
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.threads import blas_for
from resamplr.post import curves
from resamplr.scoring.prediction import Prediction

EITHER = ("isotonic", "isotonic_boot", "none")
CLASS_METHODS = ("logistic", "logistic_spline", "multinomial", "beta", *EITHER)
NUMERIC_METHODS = ("linear", "linear_spline", *EITHER)
_OPTIONS: dict[str, dict[str, int]] = {
    "logistic": {"smooth": True},
    "linear": {"smooth": True},
    "beta": {"shape_params": 2, "location_params": 1},
    "isotonic_boot": {"times": 10},
}
_LEAST_LOGGED = 1e-6


@dataclass(frozen=True)
class Method:
    """A method of calibration by `name`, with the options of all the methods."""

    name: str
    smooth: bool = True
    times: int = 10
    shape_params: int = 2
    location_params: int = 1

    @staticmethod
    def of(name: object, choices: tuple[str, ...], options: Mapping[str, int]) -> "Method":
        """From a user's arguments, which are checked."""
        name = check_choice(name, choices, arg="method")
        known = _OPTIONS.get(name, {})
        if unknown := [key for key in options if key not in known]:
            raise ArgumentError(
                f"The method {name!r} has no option `{unknown[0]}`.\n"
                f"Its options are: {preview(known) or 'none'}."
            )
        for key, allowed in (("shape_params", (1, 2)), ("location_params", (0, 1))):
            if options.get(key, 1) not in allowed:
                raise ArgumentError(
                    f"`{key}` must be {allowed[0]} or {allowed[1]}, not {shown(options[key])}."
                )
        times = check_count(options.get("times", 10), arg="times")
        check_limit("resamples", times, what="This calibration", fix="Lower `times`")
        return Method(
            name.removesuffix("_spline"),
            check_flag(options.get("smooth", True), arg="smooth"),
            times,
            options.get("shape_params", 2),
            options.get("location_params", 1),
        )

    @blas_for(0)  # a curve has few columns
    def learn(self, known: Prediction, seed: int) -> "Calibrator":
        """From predictions with their truth."""
        if self.name == "none":
            return Calibrator(self.name)
        known = known.cases()
        truth, estimate, prob, weights = (
            known if known.weights is None else known.part(known.weights > 0)
        ).scorable
        if truth is None or len(truth) < 2:
            raise DataError(
                "A calibration needs at least 2 rows with both an outcome and a prediction.\n"
                "Give it more rows, or leave it out."
            )
        if not (levels := known.outcome.levels):
            return Calibrator(self.name, (self._curve(estimate, truth, weights, seed, False),))
        present, truth = np.unique(truth.astype(np.intp), return_inverse=True)
        if absent := [level for code, level in enumerate(levels) if code not in present]:
            text = f"None of the {len(truth):,} rows to calibrate on has the class " + preview(
                absent
            )
            if len(present) < 2:
                raise DataError(
                    f"{text}.\nGive it more rows, merge rare classes, or leave out the calibration."
                )
            note(f"{text}, whose probability is therefore left as it is.")
            prob = _shares(prob[:, present])
        among = present if absent else None
        if self.name == "multinomial":
            return Calibrator(self.name, softmax=_learn_softmax(prob, truth, weights), among=among)
        event = 0 if absent else known.outcome.event
        learned = tuple(
            self._curve(prob[:, code], (truth == code).astype(float), weights, seed, True)
            for code in ([event] if len(present) == 2 else range(len(present)))
        )
        return Calibrator(self.name, learned, event, among=among)

    def _curve(
        self, values: Floats, y: Floats, weights: Floats, seed: int, classes: bool
    ) -> curves.Curve:
        if self.name == "isotonic":
            return curves.learn_steps(values, y, weights)
        if self.name == "isotonic_boot":
            return curves.learn_mean_steps(values, y, weights, self.times, seed)
        if self.name == "beta":
            located = bool(self.location_params)
            return curves.learn_beta(values, y, weights, self.shape_params, located)
        return curves.learn_regression(values, y, weights, logistic=classes, smooth=self.smooth)


def _shares(prob: Floats) -> Floats:
    """Some classes' probabilities, given that the class is one of them."""
    prob = np.maximum(prob, np.finfo(float).tiny)
    return prob / prob.sum(axis=1, keepdims=True)


def _logged(prob: Floats) -> Floats:
    return np.log(np.maximum(prob, _LEAST_LOGGED))


def _learn_softmax(prob: Floats, truth: Floats, weights: Floats) -> Floats:
    """A multinomial regression on log probabilities: intercepts first, and a column per class."""
    from sklearn.linear_model import LogisticRegression

    fit = LogisticRegression(max_iter=1000).fit(_logged(prob), truth.astype(np.intp), weights)
    beta = np.vstack([fit.intercept_, fit.coef_.T])
    return beta if beta.shape[1] > 1 else np.column_stack([np.zeros(len(beta)), beta])


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What a method learned: a curve for numbers, for the `event` of two classes, or for each of
    more; or else the coefficients of a `softmax`. With neither, it changes nothing.

    If it saw only the classes `among`, it shares out their probability and leaves the others'.
    """

    method: str
    curves: "tuple[curves.Curve, ...]" = ()
    event: int = 0
    softmax: Floats | None = None
    among: Ints | None = None

    def __call__(self, prediction: Prediction) -> Prediction:
        if not self.curves and self.softmax is None:
            return prediction
        with np.errstate(invalid="ignore"):
            if prediction.prob is None:
                assert prediction.estimate is not None
                return replace(prediction, estimate=self.curves[0](prediction.estimate))
            if self.among is None:
                prob = self._probabilities(prediction.prob)
            else:
                prob, own = prediction.prob.copy(), prediction.prob[:, self.among]
                prob[:, self.among] = self._probabilities(_shares(own)) * own.sum(axis=1)[:, None]
        likeliest = np.where(np.isnan(prob[:, 0]), np.nan, prob.argmax(axis=1))
        return replace(prediction, estimate=likeliest, prob=prob)

    def _probabilities(self, prob: Floats) -> Floats:
        if self.softmax is not None:
            link = self.softmax[0] + _logged(prob) @ self.softmax[1:]
            shares = np.exp(link - link.max(axis=1, keepdims=True))
        elif len(self.curves) == 1:
            own = self.curves[0](prob[:, self.event])
            return np.column_stack([1 - own, own] if self.event else [own, 1 - own])
        else:
            shares = np.column_stack([f(p) for f, p in zip(self.curves, prob.T, strict=True)])
            shares = np.where(shares.sum(axis=1, keepdims=True) == 0, prob, shares)
        return shares / shares.sum(axis=1, keepdims=True)
