"""A workflow's coefficients on many splits: all at once for an unpenalised linear model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Bools, Floats, Ints, row_blocks
from resamplr.core.data.tables import Table
from resamplr.core.interface.shared_verbs import tidy
from resamplr.core.least_squares import ALIASED_BELOW
from resamplr.core.limits import check_limit
from resamplr.core.notes import digest, gathering, note
from resamplr.core.streams import Seed, fit_seed
from resamplr.core.threads import blas_for_design
from resamplr.evaluation.running.run import Options
from resamplr.formula.design import Blueprint, Encoder
from resamplr.inference.pivots import pivots
from resamplr.inference.statistics import Replicates, run_quietly
from resamplr.models.base import Model, Task
from resamplr.models.engines.glm import GlmEngine
from resamplr.models.fits import ModelFit
from resamplr.models.solvers.batched import BatchedGlm
from resamplr.models.solvers.families import Gaussian
from resamplr.models.solvers.moments import Moments, count_matrix
from resamplr.models.source import Source
from resamplr.models.supervised import SupervisedTask
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.plans import Plan
from resamplr.splits.rset import Rset
from resamplr.workflows.single import Workflow

_NARROW = 40


def _tidied(fit: object) -> Replicates:
    """From a fit's tidy frame, or merely its columns where that saves building one."""
    return Replicates.of_results([fit.tidy_columns() if isinstance(fit, ModelFit) else tidy(fit)])


class Coefficients:
    """Measures the coefficients of a workflow on splits of one table."""

    def __init__(self, flow: Workflow, table: Table, seed: Seed, n_jobs: int | None) -> None:
        flow = replace(flow, postprocessor=None)  # it changes no coefficient
        self.flow, self.n_jobs, self.seed = flow, n_jobs, fit_seed(seed)
        self.model = flow.settled_model()
        self.task = self.model.task(Source(table, flow.preprocessor, flow.case_weights))
        self.fit = self.task.fit(self.model, np.arange(table.n), self.seed)
        self.observed = _tidied(self.fit)

    def on(self, rset: Rset, *, errors: bool = False) -> Replicates:
        """The coefficients on each split, with their standard errors if `errors`.

        On permutations they are `pivots`.
        """
        shape = len(rset), 2, len(self.observed.labels)
        check_limit("cells", math.prod(shape), what="The coefficients", fix="Use fewer resamples")
        with blas_for_design(rset.table.n, shape[2]):
            solver = None if rset.permuted else self._solver
        model = _Measured(self.model, self.observed, errors, bool(rset.permuted), solver)
        options = Options(metrics=(), n_jobs=self.n_jobs, seed=self.seed)
        with gathering() as notes:
            results = run_quietly(replace(self.flow, model=model), rset, options)
        if notes:
            note(f"Some splits left notes.\n{digest(item.text for item in notes)}")
        values = np.full(shape, np.nan)
        for block in results.blocks(0):
            values[block.splits] = block.prediction.extra["values"]
        error = None if self.observed.error is None else values[:, 1]
        return replace(self.observed, estimate=values[:, 0], error=error)

    def has_closed_jackknife(self) -> bool:
        """Whether leaving out each row or group in turn costs about one fit."""
        return self._solver is not None and isinstance(self._solver.family, Gaussian)

    @cached_property
    def _solver(self) -> BatchedGlm | None:
        if not (isinstance(self.task, SupervisedTask) and isinstance(self.fit.engine, GlmEngine)):
            return None
        engine = self.fit.engine
        sample = self.task.whole()
        if sample is None or sample.design.names != engine.names:
            return None
        solver = BatchedGlm.create(engine.family, sample)
        return solver if solver and np.array_equal(solver.kept, engine.solution.kept) else None


@dataclass(frozen=True, eq=False, repr=False)
class _Measured(Model):
    """A model whose prediction for a split is its coefficients, in the order of `observed`."""

    model: Model
    observed: Replicates
    errors: bool
    shuffled: bool
    solver: BatchedGlm | None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "solver": None}  # workers take the plain path

    def task(self, source: Source) -> Task:
        return _Measuring(self, source)


class _Measuring(Task):
    metrics, pools = (), False

    def __init__(self, model: _Measured, source: Source) -> None:
        self.model, self.source, self.observed = model, source, model.observed

    @cached_property
    def task(self) -> Task:
        with gathering():  # the fit to all rows has given these notes
            return self.model.model.task(self.source)

    @cached_property
    def blueprint(self) -> Blueprint:
        return self.encoder.learn(np.arange(self.source.table.n), 0)[0]

    @property
    def encoder(self) -> Encoder:
        """The model's own, which may read groups or a second part."""
        return cast(SupervisedTask, self.task).source.encoder

    def fit(self, model: _Measured, rows: Ints, seed: int) -> Floats:
        fit = self.task.fit(model.model, rows, seed)
        found = pivots(fit, _tidied(fit)) if model.shuffled else _tidied(fit)
        found = found.select(self.observed.labels)
        error = found.estimate * np.nan if found.error is None else found.error
        values, absent = np.vstack([found.estimate, error]), np.isnan(self.observed.estimate[0])
        if not model.shuffled and (np.isnan(values[0]) > absent).any():
            values[:, self._undetermined(rows)] = np.nan
            lost = self.observed.listed(np.isnan(values[0]) > absent)
            note(f"The rows cannot determine {lost}, so those values are left out.")
        return values

    def predict(self, fit: Floats, rows: Ints) -> Prediction:
        return Prediction(np.arange(1), extra={"values": fit[None]})

    def batch(
        self, models: Sequence[Model], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        if (solver := self.model.solver) is None:
            return
        with blas_for_design(*solver.q.shape):
            for splits, betas in _solve(solver, plan, closed=not self.model.errors):
                values = np.full((len(splits), 2, len(self.observed.labels)), np.nan)
                values[:, 0, solver.kept] = betas @ solver.basis.T
                if self.model.errors:
                    values[:, 1, solver.kept] = _standard_errors(
                        solver, plan, splits.tolist(), betas
                    )
                prediction = Prediction(np.zeros_like(splits), extra={"values": values})
                yield 0, Block(splits, np.arange(len(splits) + 1), prediction)

    def _undetermined(self, rows: Ints) -> Bools:
        """The terms that mean something else in these rows, as without the reference level."""
        if not isinstance(self.task, SupervisedTask):
            return np.zeros(len(self.observed.labels), dtype=bool)
        terms = self.observed.key_columns()["term"].labels()
        with gathering():
            design = self.encoder.apply(self.blueprint, np.unique(rows))
        usable = np.isfinite(design.x).all(axis=1) & design.complete
        if design.y is not None:
            usable &= ~design.y.missing().reshape(len(usable), -1).any(axis=1)
        if (weights := self.source.weights) is not None:
            usable &= weights[design.rows] > 0
        kept = np.isin(design.names, terms[~np.isnan(self.observed.estimate[0])])
        r = np.linalg.qr(design.x[usable][:, kept], mode="r")
        norms = np.linalg.norm(r, axis=0)
        free = linalg.null_space(r / np.where(norms > 0, norms, 1), ALIASED_BELOW)
        return np.isin(terms, np.array(design.names)[kept][np.linalg.norm(free, axis=1) > 1e-6])


def _solve(solver: BatchedGlm, plan: Plan, *, closed: bool) -> Iterator[tuple[Ints, Floats]]:
    """Runs of the splits that the solver can be trusted with, and their coefficients on its `q`."""
    if closed and isinstance(solver.family, Gaussian) and (left_out := plan.left_out()) is not None:
        betas, trusted = solver.without_each_row()
        yield np.flatnonzero(trusted[left_out]), betas[left_out[trusted[left_out]]]
        return
    for chunk in solver.chunks(plan):
        betas, trusted = solver.solve(plan, chunk)
        if trusted.any():
            yield np.array(chunk)[trusted], betas[trusted]


def _standard_errors(
    solver: BatchedGlm, plan: Plan, splits: Sequence[int], betas: Floats
) -> Floats:
    """Each split's standard errors, from the information at its own estimate."""
    q, family = solver.q, solver.family
    linear, p = isinstance(family, Gaussian), q.shape[1]
    weights = count_matrix(plan, splits)
    sizes = (weights if solver.prior is None else weights * (solver.prior > 0)).sum(1, dtype=float)
    grams, squares = np.zeros((len(betas), p, p)), np.zeros(len(betas))
    for rows in row_blocks(len(q), max(betas.shape), 1 << 18):
        eta = betas @ q[rows].T
        mu = family.mean(eta if solver.offset is None else eta + solver.offset[rows])
        part = weights[:, rows] if solver.prior is None else weights[:, rows] * solver.prior[rows]
        if linear:
            mu -= solver.y[rows]
            squares += np.einsum("ij,ij,ij->i", mu, mu, part)
        else:
            variance = family.variance(mu)
            if family.dispersed:
                squares += np.einsum("ij,ij->i", (solver.y[rows] - mu) ** 2 / variance, part)
            part = part * variance
        if p <= _NARROW:
            grams += Moments(q[rows], None, solver.y[rows]).of_counts(part)[0]
        else:
            for gram, own in zip(grams, part, strict=True):
                used = np.flatnonzero(own)
                scaled = q[rows][used] * np.sqrt(own[used], dtype=float)[:, None]
                gram += scaled.T @ scaled
    variances = np.einsum("kij,ij->ki", solver.basis @ np.linalg.inv(grams), solver.basis)
    if family.dispersed:
        variances *= (squares / np.where(sizes > p, sizes - p, np.nan))[:, None]
    return np.sqrt(variances)
