"""A workflow's coefficients on many splits: all at once for an unpenalised linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Bools, Floats, Ints, row_blocks
from resamplr.core.data.tables import Table
from resamplr.core.errors import LimitError, ResamplrError
from resamplr.core.interface.shared_verbs import tidy
from resamplr.core.least_squares import ALIASED_BELOW
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note
from resamplr.core.streams import Seed, split_seeds
from resamplr.core.threads import blas_for_design
from resamplr.evaluation.mapping import apply_to_splits
from resamplr.inference.statistics import Replicates
from resamplr.models.base import Task
from resamplr.models.engines.glm import GlmEngine
from resamplr.models.fits import ModelFit
from resamplr.models.solvers.batched import BatchedGlm
from resamplr.models.solvers.families import Gaussian
from resamplr.models.solvers.moments import Moments, count_matrix
from resamplr.models.source import Source
from resamplr.models.supervised import SupervisedTask
from resamplr.splits.plans import Plan
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split
from resamplr.workflows.single import Workflow

_NARROW = 40


def bind(flow: Workflow, table: Table) -> Task:
    """A workflow's model, bound to a table."""
    return flow.settled_model().task(Source(table, flow.preprocessor, flow.case_weights))


def tidied(fit: Any) -> Any:
    """A fit's tidy frame, or merely its columns where that saves building one."""
    return fit.tidy_columns() if isinstance(fit, ModelFit) else tidy(fit)


class Coefficients:
    """Measures the coefficients of a workflow on splits of one table."""

    def __init__(self, flow: Workflow, table: Table, seed: Seed, n_jobs: int | None) -> None:
        self.flow, self.table, self.n_jobs = flow, table, n_jobs
        self.task, self.seed = bind(flow, table), int(split_seeds(seed, 1)[0])
        self.fit = self.task.fit(flow.model, np.arange(table.n), self.seed)
        self.observed = Replicates.of_results([tidied(self.fit)])

    def on(self, rset: Rset[Any], *, errors: bool = False) -> Replicates:
        """The coefficients on each split, with their standard errors if `errors`."""
        keys, labels = self.observed.keys, self.observed.labels
        check_limit(
            "cells", 2 * len(rset) * len(labels), what="The coefficients", fix="Use fewer resamples"
        )
        estimate, error = np.full((2, len(rset), len(labels)), np.nan)
        solved = np.zeros(len(rset), dtype=bool)
        with blas_for_design(self.table.n, len(labels)):
            if self._solver:
                solved = _solve(self._solver, rset.plan, estimate, error if errors else None)
        if len(left := np.flatnonzero(~solved)):
            refit = _Refit(self.flow, self.table, self.seed, self.observed)
            found = apply_to_splits(rset[left], refit, self.n_jobs)
            estimate[left] = [values["estimate"] for values in found]
            error[left] = [values["std.error"] for values in found]
        return Replicates(keys, labels, estimate, None if self.observed.error is None else error)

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


@dataclass(frozen=True, eq=False)
class _Refit:
    """The plain path: the estimates and standard errors from one split, in the observed order."""

    flow: Workflow
    table: Table
    seed: int
    observed: Replicates

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def task(self) -> Task:
        with gathering():
            return bind(self.flow, self.table)

    @cached_property
    def blueprint(self) -> Any:
        assert isinstance(self.task, SupervisedTask)
        with gathering():
            return self.task.source.encoder.learn(np.arange(self.table.n), self.seed)[0]

    def __call__(self, split: Split[Any]) -> dict[str, Floats]:
        estimate, error = self._values(split)
        return {"estimate": estimate, "std.error": error}

    def _values(self, split: Split[Any]) -> Floats:
        rows, labels = split.in_id, self.observed.labels
        seed = int(np.random.default_rng([self.seed, split.index]).integers(2**31))
        try:
            fit = self.task.fit(self.flow.model, rows, seed)
        except LimitError:
            raise
        except ResamplrError as failure:
            note(f"A fit failed, so its coefficients are missing: {failure}")
            return np.full((2, len(labels)), np.nan)
        found = Replicates.of_results([tidied(fit)]).select(labels)
        values = np.vstack(
            [found.estimate, found.estimate * np.nan if found.error is None else found.error]
        )
        if (np.isnan(values[0]) > np.isnan(self.observed.estimate[0])).any():
            values[:, self._undetermined(rows)] = np.nan
            lost = self.observed.listed(np.isnan(values[0]) > np.isnan(self.observed.estimate[0]))
            note(f"The rows cannot determine {lost}, so those values are left out.")
        return values

    def _undetermined(self, rows: Ints) -> Bools:
        """The terms that mean something else in these rows, as without the reference level."""
        if not isinstance(self.task, SupervisedTask):
            return np.zeros(len(self.observed.labels), dtype=bool)
        terms = self.observed.key_columns()["term"].labels()
        with gathering():
            design = self.task.source.encoder.apply(self.blueprint, np.unique(rows))
        usable = np.isfinite(design.x).all(axis=1) & design.complete
        if design.y is not None:
            usable &= ~design.y.missing().reshape(len(usable), -1).any(axis=1)
        if (weights := self.task.source.weights) is not None:
            usable &= weights[design.rows] > 0
        kept = np.isin(design.names, terms[~np.isnan(self.observed.estimate[0])])
        r = np.linalg.qr(design.x[usable][:, kept], mode="r")
        norms = np.linalg.norm(r, axis=0)
        free = linalg.null_space(r / np.where(norms > 0, norms, 1), ALIASED_BELOW)
        return np.isin(terms, np.array(design.names)[kept][np.linalg.norm(free, axis=1) > 1e-6])


def _solve(solver: BatchedGlm, plan: Plan, estimate: Floats, error: Floats | None) -> Bools:
    """Fill in the splits that the solver can be trusted with, and say which they are."""
    left_out = plan.left_out()
    if left_out is not None and isinstance(solver.family, Gaussian) and error is None:
        betas, trusted = _without_each_row(solver)
        estimate[:, solver.kept] = betas[left_out] @ solver.basis.T
        return trusted[left_out]
    done = np.zeros(len(plan), dtype=bool)
    for chunk in solver.chunks(plan):
        betas, done[chunk] = solver.solve(plan, chunk)
        splits, betas = np.array(chunk)[done[chunk]], betas[done[chunk]]
        cells = np.ix_(splits, solver.kept)
        estimate[cells] = betas @ solver.basis.T
        if error is not None and len(splits):
            error[cells] = _standard_errors(solver, plan, splits.tolist(), betas)
    return done


def _without_each_row(solver: BatchedGlm) -> tuple[Floats, Bools]:
    """The jackknife of least squares in closed form; it fails for a row that dominates the fit."""
    gram, gradient = solver.moments.total
    inverse = linalg.cho_solve(linalg.cho_factor(gram), np.eye(len(gram)))
    beta = solver.anchor + inverse @ gradient
    pull = solver.q @ inverse
    if solver.prior is not None:
        pull *= solver.prior[:, None]
    slack = 1 - np.einsum("ij,ij->i", pull, solver.q)
    trusted = slack > max(1e-5, solver.floor.max())
    residuals = solver.y - solver.q @ beta - (0 if solver.offset is None else solver.offset)
    pull *= (residuals / np.where(trusted, slack, 1))[:, None]
    return np.subtract(beta, pull, out=pull), trusted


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
            part = part * family.variance(mu)
        if p <= _NARROW:
            grams += Moments(q[rows], None, solver.y[rows]).of_counts(part)[0]
        else:
            for gram, own in zip(grams, part, strict=True):
                used = np.flatnonzero(own)
                scaled = q[rows][used] * np.sqrt(own[used], dtype=float)[:, None]
                gram += scaled.T @ scaled
    variances = np.einsum("kij,ij->ki", solver.basis @ np.linalg.inv(grams), solver.basis)
    if linear:
        variances *= (squares / np.where(sizes > p, sizes - p, np.nan))[:, None]
    return np.sqrt(variances)
