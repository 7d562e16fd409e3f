"""Boosted trees by XGBoost, from one binned matrix for all the candidates of a split."""

import json
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.formula.design import Design, Needs, Predictors
from resamplr.models.boosting.factors import levels_per_split
from resamplr.models.boosting.precision import Recoding, far_level, recoded
from resamplr.models.boosting.spec import BoostTree
from resamplr.models.engine import Engine, Estimator, Tidying
from resamplr.models.engines.class_settings import coded_outcome
from resamplr.models.engines.estimators import fitting, inputs, lift
from resamplr.models.engines.library_names import xgboost_names
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController
    from xgboost import Booster, DMatrix

_ALIASES = {
    "alpha": "reg_alpha",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
    "min_split_loss": "gamma",
    "nrounds": "n_estimators",
    "nthread": "n_jobs",
    "num_threads": "n_jobs",
    "seed": "random_state",
    "verbose": "verbosity",
}
# The arguments of particular boosters and objectives, which the estimators do not list.
_UNLISTED = (
    "feature_selector huber_slope max_cached_hist_node normalize_type one_drop quantile_alpha "
    "rate_drop sample_type seed_per_iteration skip_drop top_k tweedie_variance_power updater"
)
_OF_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob")
_IN_SUMMED_WEIGHTS = {"min_child_weight": 1, "gamma": 0, "reg_alpha": 0, "reg_lambda": 1}
_NAMING_COLUMNS = ("monotone_constraints", "interaction_constraints")


@cache
def _names() -> dict[str, str]:
    """Each of XGBoost's arguments and aliases, with the name that its estimators know it by."""
    from xgboost import XGBRegressor

    own = {*XGBRegressor().get_params(), *_UNLISTED.split()} - {"feature_types"}
    return {name: name for name in sorted(own)} | _ALIASES


@cache
def _openmp() -> "ThreadpoolController":
    """XGBoost reads labels on every core, whatever its `nthread`, and those threads then spin."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True, eq=False)
class XgboostEngine(Engine):
    """The first `rounds` of a booster. Its classes 0, 1, ... are the `present` ones of `classes`.

    A number is predicted as its distance from `level`. `missing` is a value that stands for NaN.
    """

    booster: "Booster"
    rounds: int
    recoding: Recoding
    names: tuple[str, ...]
    classes: int
    present: Ints
    level: float
    missing: float
    linear: bool

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        from xgboost import DMatrix

        x = new.shared("recoded", lambda: self.recoding.apply(new.design), self.recoding).x
        if self.linear:
            found = self.booster.predict(DMatrix(x, missing=self.missing), validate_features=False)
        else:
            found = self._continued(x, new.shared("margins", dict, self.booster))
        found = found.astype(float)
        if not self.classes:
            return found + self.level, None
        prob = np.zeros((len(found), self.classes))  # a class absent from training gets 0
        prob[:, self.present] = np.column_stack([1 - found, found]) if found.ndim == 1 else found
        prob /= prob.sum(axis=1, keepdims=True)
        return prob.argmax(axis=1), prob

    def _continued(self, x: Predictors, margins: dict[int, Array]) -> Array:
        """Predictions that start from the `margins` of fewer rounds, and leave some for more."""
        run = partial(
            self.booster.inplace_predict, x, missing=self.missing, validate_features=False
        )
        start, margin = margins.popitem() if margins else (0, None)
        if start >= self.rounds:
            start, margin = 0, None
        last, booster = self.rounds - 1, self.booster
        if start < last < booster.num_boosted_rounds() - 1 and not booster.attr("best_iteration"):
            margin = run(iteration_range=(start, last), base_margin=margin, predict_type="margin")
            margins[start := last] = margin
        return run(iteration_range=(start, self.rounds), base_margin=margin)

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        """Each predictor's share of the gain of all splits."""
        scores = self._trees().get_score(importance_type="weight" if self.linear else "total_gain")
        gains = np.array([np.abs(scores.get(name, 0)).sum() for name in xgboost_names(self.names)])
        return {"Variable": list(self.names), "Importance": gains / (gains.sum() or 1)}

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int or options.exponentiate:
            self._lacks("intervals" if options.conf_int else "coefficients to exponentiate")
        return {"term": list(self.names), "importance": self.importance(sample)["Importance"]}

    def native(self, sample: Sample | None) -> Estimator:
        from xgboost import XGBClassifier, XGBRegressor

        estimator = (XGBClassifier if self.classes else XGBRegressor)(
            n_estimators=self.rounds,
            missing=self.missing,
            importance_type=None if self.linear else "total_gain",
        )
        # A slice of a booster forgets the levels, by which it reads a frame's categories.
        part, whole = (json.loads(b.save_raw("json")) for b in (self._trees(), self.booster))
        if "cats" in (model := _model_of(whole)):
            _model_of(part)["cats"] = model["cats"]
        estimator.load_model(bytearray(json.dumps(part, ensure_ascii=False).encode()))
        return estimator

    def _trees(self) -> "Booster":
        """A booster of just these rounds, with the columns' names."""
        trees = self.booster.copy() if self.linear else self.booster[: self.rounds]
        trees.feature_names = xgboost_names(self.names)
        trees.set_attr(**self.booster.attributes())
        return trees


def _model_of(saved: dict[str, Any]) -> dict[str, Any]:
    booster = saved["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]


@add_engine(BoostTree)
class Xgboost(EngineSpec[BoostTree]):
    name, default, options, submodels = "xgboost", True, None, ("trees",)
    needs = Needs("codes", missing=True, keeps_sparse=True)
    arguments: ClassVar = {
        "mtry": "colsample_bynode",
        "trees": "n_estimators",
        "min_n": "min_child_weight",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": "gamma",
        "sample_size": "subsample",
        "stop_iter": "early_stopping_rounds",
    }

    def check(self, model: BoostTree) -> None:
        model.check_options()
        model.library_arguments(_names(), "XGBoost")

    def train(self, model: BoostTree, sample: Sample, seed: int) -> XgboostEngine:
        import xgboost

        recoding, rows = recoded(sample)
        settings = _settings(model, rows, seed)
        if any(rows.design.levels) and "max_cat_threshold" not in settings:
            settings["max_cat_threshold"] = sample.shared("levels", lambda: levels_per_split(rows))
        event = rows.outcome.event_code(model.engine_args.get("event_level"))
        present, y = coded_outcome(settings, rows, event)
        level, stretch = _units(rows, settings)
        if stretch != 1:
            settings |= {k: settings.get(k, v) * stretch for k, v in _IN_SUMMED_WEIGHTS.items()}
        functions = _take_functions(settings)
        settings |= _objective(settings, len(present))
        rounds, linear = settings.pop("n_estimators"), settings.get("booster") == "gblinear"
        layout = _Layout(
            binned=not linear and settings.get("tree_method", "hist") in ("hist", "auto"),
            named=any(name in settings for name in _NAMING_COLUMNS),
            max_bin=settings.get("max_bin"),
            missing=settings.pop("missing", np.nan),
            feature_weights=tuple(settings.pop("feature_weights", ())),
            threads=settings["n_jobs"],
        )

        def matrices() -> tuple["DMatrix", "DMatrix"]:
            factor = stretch * lift(rows)
            weights = rows.weights if factor == 1 else rows.weights_or_ones() * factor
            coded, held = replace(rows, y=y - level, weights=weights), model.watched(rows, seed)
            if not held.any():
                return (whole := layout.matrix(coded)), whole
            fitted = layout.matrix(coded.take(np.flatnonzero(~held)))
            return fitted, layout.matrix(coded.take(np.flatnonzero(held)), fitted)

        share = model.validation() if model.stop_iter else 0
        key = layout, share, share and seed, present.tolist(), level, stretch
        with (
            fitting("XGBoost"),
            _openmp().limit(limits=layout.threads if layout.threads > 0 else None),
        ):
            fitted, watched = sample.shared("xgboost", matrices, *key)
            booster = xgboost.train(
                settings,
                fitted,
                rounds,
                evals=[(watched, "watched")] if model.stop_iter else None,
                early_stopping_rounds=model.stop_iter,
                verbose_eval=False,
                **functions,
            )
        rounds = booster.best_iteration + 1 if model.stop_iter else booster.num_boosted_rounds()
        names, classes = rows.design.names, len(rows.outcome.levels)
        return XgboostEngine(
            booster, rounds, recoding, names, classes, present, level, layout.missing, linear
        )

    def train_many(
        self, models: Sequence[BoostTree], sample: Sample, seed: int
    ) -> list[XgboostEngine] | None:
        given = models[0].engine_args
        if (
            models[0].stop_iter
            or given.keys() & {"callbacks", "one_drop", "rate_drop"}
            or given.get("booster", "gbtree") != "gbtree"
        ):
            return None  # the first trees then depend on how many were asked for
        counts = [_settings(model, sample, seed)["n_estimators"] for model in models]
        most = self.train(models[counts.index(max(counts))], sample, seed)
        return [replace(most, rounds=count) for count in counts]


def _settings(model: BoostTree, sample: Sample, seed: int) -> dict[str, Any]:
    """parsnip's defaults, then the model's arguments, then the engine's."""
    given = model.library_arguments(_names(), "XGBoost")
    given = {name: value for name, value in given.items() if value is not None}
    given.pop("importance_type", None)
    if given.get("colsample_bytree", 1) > 1:  # parsnip takes a count
        given["colsample_bytree"] = _share(given["colsample_bytree"], sample.width)
    offered = max(int(given.get("colsample_bytree", 1) * sample.width), 1)
    of_trees = {
        "colsample_bynode": _share(model.columns_tried(sample), offered),
        "min_child_weight": model.min_n or 1,
        "max_depth": model.tree_depth or 6,
        "gamma": model.loss_reduction or 0.0,
        "subsample": model.sample_size or 1.0,
    }
    return {
        "n_estimators": model.trees or 15,
        "learning_rate": model.learn_rate or 0.3,
        "n_jobs": 1,
        "random_state": seed,
        **({} if given.get("booster") == "gblinear" else of_trees),
        **given,
    }


def _share(count: float, total: int) -> float:
    return min((count + 0.01) / total, 1.0)  # XGBoost rounds down


def _units(sample: Sample, settings: Mapping[str, Any]) -> tuple[float, float]:
    """What to take from the outcome, and what to multiply the weights by, under squared error.

    XGBoost makes no split that gains under 1e-6 or over 1e38. Scaling the weights brings a tiny or
    a huge outcome's gains into that range, and changes nothing else.
    """
    plain = settings.get("objective", "reg:squarederror") == "reg:squarederror"
    if sample.has_classes or not plain or settings.keys() & {"base_score", "booster"}:
        return 0.0, 1.0
    variance = sample.y.var()
    power = np.clip(-np.frexp(variance)[1], -96, 96) if not 1e-3 < variance < 1e28 else 0
    return far_level(sample), 2.0 ** int(power)


def _objective(settings: Mapping[str, Any], classes: int) -> dict[str, Any]:
    if not classes:
        if np.size(settings.get("quantile_alpha", 0)) > 1:
            raise ArgumentError("`quantile_alpha` must be one number.\nFit a model for each.")
        return {}
    name = settings.get("objective", "binary:logistic" if classes == 2 else "multi:softprob")
    name = name.replace("softmax", "softprob")
    if name not in (usable := _OF_PROBABILITIES[0 if classes == 2 else -1 :]):
        raise ArgumentError(
            f"The `objective` {name!r} gives no probabilities of {classes} classes.\n"
            f"Leave it out, or use {usable[0]!r}."
        )
    return {"objective": name} | ({"num_class": classes} if name.startswith("multi") else {})


def _take_functions(settings: dict[str, Any]) -> dict[str, Any]:
    """Move the settings that are functions, as the estimators take them, to `train`'s arguments."""
    found = {"callbacks": deepcopy(settings.pop("callbacks", None))}
    if callable(settings.get("objective")):
        found["obj"] = partial(_on_labels, settings.pop("objective"))
    if callable(settings.get("eval_metric")):
        metric = partial(_on_labels, settings.pop("eval_metric"))
        found["custom_metric"] = lambda predicted, matrix: ("own", metric(predicted, matrix))
    return found


def _on_labels(function: Callable[..., object], predicted: Array, matrix: "DMatrix") -> object:
    weights = matrix.get_weight()
    return function(
        matrix.get_label(), predicted, **({"sample_weight": weights} if len(weights) else {})
    )


@dataclass(frozen=True)
class _Layout:
    """The settings that XGBoost's matrix depends on."""

    binned: bool
    named: bool
    max_bin: int | None
    missing: float
    feature_weights: tuple[float, ...]
    threads: int

    def matrix(self, sample: Sample, bins_of: "DMatrix | None" = None) -> "DMatrix":
        from xgboost import DMatrix, QuantileDMatrix

        make = partial(QuantileDMatrix, max_bin=self.max_bin, ref=bins_of)
        design = replace(sample.design, names=tuple(xgboost_names(sample.design.names)))
        matrix = (make if self.binned else DMatrix)(
            inputs(design) if any(design.levels) else design.x,  # a frame teaches it the levels
            sample.y,
            weight=sample.weights,
            missing=self.missing,
            feature_types=_types(design),
            feature_weights=self.feature_weights or None,
            enable_categorical=True,
            nthread=self.threads,
        )
        matrix.feature_names = design.names if self.named else None  # each round would check them
        return matrix


def _types(design: Design) -> list[str] | None:
    return ["c" if levels else "q" for levels in design.levels] if any(design.levels) else None
