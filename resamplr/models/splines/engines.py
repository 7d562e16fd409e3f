"""The engine "earth": one forward pass, and a pruning for each model that shares it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_count, check_number
from resamplr.core.errors import ArgumentError
from resamplr.core.threads import blas_for
from resamplr.formula.design import Design
from resamplr.models.engine import Engine
from resamplr.models.engines.glm import fit_glm
from resamplr.models.engines.multinomial import ClassesEngine
from resamplr.models.engines.refits import Bag, bag_size, bootstrap_counts, inner_folds
from resamplr.models.registry import SubmodelSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Binomial
from resamplr.models.specs.linear import multinom_reg
from resamplr.models.splines.fitted import MarsEngine, importances
from resamplr.models.splines.pruning import Subsets
from resamplr.models.splines.specs import BagMars, DiscrimFlexible, Mars, Splines
from resamplr.models.splines.terms import Term, basis, gcv, label

_OPTIONS: dict[str, Callable[..., Any]] = {
    "nk": check_count,
    "penalty": partial(check_number, minimum=-1),
    "thresh": partial(check_number, minimum=0, maximum=1),
    "minspan": partial(check_count, minimum=-10_000),
    "endspan": partial(check_count, minimum=0),
    "fast_k": partial(check_count, minimum=0),
    "fast_beta": partial(check_number, minimum=0),
    "nfold": partial(check_count, minimum=2),
}


def _options(model: Splines) -> dict[str, Any]:
    given = model.engine_args
    return {name: check(given[name], arg=name) for name, check in _OPTIONS.items() if name in given}


class _Pass:
    """The terms that a forward pass found for the responses `y`, and their prunings."""

    def __init__(self, model: Splines, sample: Sample, y: Floats) -> None:
        from resamplr.models.splines.forward import Rules, grow  # it loads Numba

        self.model, self.sample, self.y = model, sample, y
        self.weights = sample.weights_or_ones() / sample.weights_or_ones().mean()
        self.centre = y[0] + self.weights @ (y - y[0]) / len(y)
        degree, given = model.prod_degree or 1, _options(model)
        self.folds = given.pop("nfold", 5)
        usual = Rules(degree, min(max(2 * sample.width, 20), 200) + 1, 2 if degree == 1 else 3)
        rules = usual._replace(**given)
        self.terms, self.r = grow(sample.design.predictors, y - self.centre, self.weights, rules)
        self.gcv = partial(gcv, rows=len(y), penalty=rules.penalty)
        self.searches: dict[str, Subsets] = {}
        self.held_out: Floats | None = None

    def search(self, method: str) -> Subsets:
        method = "backward" if method in ("none", "cv") else method
        if method not in self.searches:
            self.searches[method] = Subsets(self.r, len(self.terms))
            getattr(self.searches[method], method)()
        return self.searches[method]

    def chosen(self, subset: Ints) -> list[Term]:
        return [self.terms[i] for i in subset]

    def coefficients(self, subset: Ints) -> Floats:
        """Those of least squares, with a row for each response."""
        found = Subsets(self.r, len(self.terms)).coefficients(subset)
        found[0] += self.centre
        return found.T

    def prune(self, model: Splines, seed: int) -> tuple[Ints, Floats, dict[str, float]]:
        """The positions of the terms to keep, each column's importance, and the statistics."""
        method = model.prune_method or "backward"
        subsets = self.search(method)
        most = min(model.num_terms or len(self.terms), len(self.terms))
        errors = self.gcv(subsets.rss, np.arange(1, len(self.terms) + 1))
        if method == "cv" and self.held_out is None:
            self.held_out = self._cross_validate(seed)
        judged = self.held_out if method == "cv" and self.held_out is not None else errors
        size = most if method == "none" else int(judged[:most].argmin()) + 1
        kept = np.arange(size) if method == "none" else subsets.best[size - 1]
        rss = np.square(subsets.triangle(kept)[size:, size:]).sum()
        with np.errstate(all="ignore"):
            statistics = {
                "terms": size,
                "r.squared": 1 - rss / subsets.rss[0],
                "gcv": float(self.gcv(rss, size)),
                "grsq": 1 - self.gcv(rss, size) / errors[0],
                "nobs": len(self.y),
            }
            nested = [self.chosen(subset) for subset in subsets.best[:size]]
            return kept, importances(nested, errors[:size], self.sample.width), statistics

    def _cross_validate(self, seed: int) -> Floats:
        """The squared error of each size on inner folds, each with a forward pass of its own."""
        errors = np.zeros(len(self.terms))
        for held in inner_folds(self.sample, self.folds, seed) if len(errors) > 1 else ():
            inner = _Pass(self.model, self.sample.take(np.flatnonzero(~held)), self.y[~held])
            columns, own = basis(inner.terms, self.sample.design.predictors[held]), []
            for subset in inner.search("backward").best[: len(errors)]:
                misses = self.y[held] - columns[:, subset] @ inner.coefficients(subset).T
                own.append(self.weights[held] @ np.square(misses).sum(axis=1))
            errors += np.pad(own, (0, len(errors) - len(own)), "edge")
        return errors


@add_engine(Mars)
class Earth(SubmodelSpec[Splines]):
    name, options, submodels = "earth", tuple(_OPTIONS), ("num_terms", "prune_method")
    arguments = dict.fromkeys(["num_terms", "prod_degree", "prune_method"])

    def check(self, model: Splines) -> None:
        given = _options(model)
        if -1 < given.get("penalty", 0) < 0:
            raise ArgumentError(
                f"`penalty` is {given['penalty']}.\nGive 0 or more, or -1 to make terms free."
            )

    def train_many(self, models: Sequence[Splines], sample: Sample, seed: int) -> Sequence[Engine]:
        sample.check_predictors()
        names, levels, present = sample.names, sample.outcome.levels, sample.present()
        engines, fitted = [], dict[bytes, Floats]()
        with blas_for(len(sample.y) * sample.width):
            grown = _Pass(models[0], sample, self.responses(sample))
            for model in models:
                kept, ranks, statistics = grown.prune(model, seed)
                if (key := kept.tobytes()) not in fitted:
                    rows = self.coefficients(grown, kept, seed)
                    fitted[key] = rows - rows[0] if levels else rows
                terms = tuple(grown.chosen(kept))
                engines.append(
                    MarsEngine(names, terms, fitted[key], levels, present, ranks, statistics)
                )
        return engines

    def responses(self, sample: Sample) -> Floats:
        """The columns whose squared errors choose the terms."""
        if not sample.has_classes:
            return sample.y[:, None]
        present, codes = sample.classes()
        return np.eye(len(present))[codes, int(len(present) == 2) :]

    def coefficients(self, grown: _Pass, kept: Ints, seed: int) -> Floats:
        """Those of least squares, or for classes of a logistic regression on the terms."""
        if not (sample := grown.sample).has_classes:
            return grown.coefficients(kept)
        old, terms = sample.design, grown.chosen(kept)
        x = np.ascontiguousarray(basis(terms, old.predictors))
        names = tuple(label(term, sample.names) for term in terms)
        sample = replace(sample, design=Design(x, names, True, old.rows, old.complete))
        if grown.y.shape[1] == 1:
            slopes = fit_glm(Binomial(), replace(sample, y=grown.y[:, 0])).solution.coefficients
            return np.array([np.zeros(len(slopes)), slopes])
        engine = multinom_reg().train(sample, seed)
        assert isinstance(engine, ClassesEngine)
        return engine.coefficients


@add_engine(BagMars)
class BaggedEarth(Earth):
    options = (*_OPTIONS, "times")

    def check(self, model: Splines) -> None:
        super().check(model)
        bag_size(model)

    def train_many(self, models: Sequence[Splines], sample: Sample, seed: int) -> Sequence[Engine]:
        draws = bootstrap_counts(sample, bag_size(models[0]), seed)
        rows = np.arange(len(sample.y))
        members = [Earth().train_many(models, sample.take(rows.repeat(n)), s) for n, s in draws]
        return [Bag(own) for own in zip(*members, strict=True)]


@add_engine(DiscrimFlexible)
class OptimalScoring(Earth):
    r_names = ("mda",)

    def responses(self, sample: Sample) -> Floats:
        return _class_scores(sample)[1][sample.classes()[1]]

    def coefficients(self, grown: _Pass, kept: Ints, seed: int) -> Floats:
        """Those of a linear discriminant of the terms, from the scores' regression on them."""
        shares, scores = _class_scores(grown.sample)
        effects = grown.search("backward").triangle(kept)[: len(kept), len(kept) :]
        explained, axes = np.linalg.eigh(effects.T @ effects / len(grown.y))
        scores, within = scores @ axes, np.maximum(1 - explained, 1e-10)
        rows = scores / within @ axes.T @ grown.coefficients(kept)
        rows[:, 0] += np.log(shares) - np.square(scores) @ (explained / within) / 2
        return rows


def _class_scores(sample: Sample) -> tuple[Floats, Floats]:
    """Each class's share, and its uncorrelated scores of mean 0 and variance 1."""
    shares = np.bincount(sample.classes()[1], sample.weights_or_ones())
    roots = np.sqrt(shares / shares.sum())[:, None]
    return shares / shares.sum(), np.linalg.qr(roots, "complete")[0][:, 1:] / roots
