"""One fitted mixed model, with broom.mixed's tables."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering, note
from resamplr.core.threads import blas_for
from resamplr.formula.design import Design
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.diagnostics.rows import Influence
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.engines.glm import Aliasing, check_linear, fit_glm, linear_predictor
from resamplr.models.engines.tables import criteria, spread
from resamplr.models.mixed import effects
from resamplr.models.mixed.deviances import Criterion, Laplace, Optimum, Profiled, Unprofiled
from resamplr.models.mixed.effects import Part, RandomTerm
from resamplr.models.mixed.intervals import Precision
from resamplr.models.mixed.profiles import profile_limits
from resamplr.models.mixed.structure import Structure
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.families import Family, Gaussian, name_of

_SCALES, _METHODS = ("sdcor", "vcov"), ("Wald", "profile")
_EFFECTS = ("fixed", "ran_pars", "ran_vals", "ran_coefs")


def _blas_for(structure: Structure) -> AbstractContextManager[None]:
    return blas_for(len(structure.cholesky.core) ** 3)


def fit_mixed(family: Family, sample: Sample, *, reml: bool) -> "MixedEngine":
    """Fit, and note an optimum that is on the boundary or was not reached."""
    design, structure = sample.design, Structure(sample.design)
    with _blas_for(structure):
        criterion = _criterion(family, sample, structure, reml)
        optimum = criterion.optimum()
    terms = effects.random_terms(structure, optimum.u, optimum.scale)
    if criterion.complaint:
        note(criterion.complaint)
    if not optimum.converged:
        note(
            "The fit did not converge, so its estimates may not be the best. Use fewer random "
            "effects, and check that the outcome varies within groups."
        )
    elif singular := [term for term in terms if term.singular]:
        note(effects.singular_text(singular))
    aliasing = None
    if len(optimum.kept) < len(design.names):
        with gathering():
            aliasing = fit_glm(family, sample).aliasing
    return MixedEngine(family, reml, design.names, optimum, terms, len(sample.y), aliasing)


def _criterion(family: Family, sample: Sample, structure: Structure, reml: bool) -> Criterion:
    if isinstance(family, Gaussian):
        return Profiled(sample, structure, reml=reml)
    return Laplace(sample, structure, family)


@dataclass(frozen=True, eq=False)
class MixedEngine(Engine):
    """A mixed model of `n` rows.

    What only `tidy` and intervals want is worked out from the rows when they ask, and held here
    once the rows are gone: `errors` of the modes, a glmer's covariance, and the `precision` unless
    groups are crossed, for then it would list the rows' pairs of levels.
    """

    tidy_options: ClassVar = ("effects", "scales", "conf_method")

    family: Family
    reml: bool
    names: tuple[str, ...]
    optimum: Optimum
    terms: tuple[RandomTerm, ...]
    n: int
    aliasing: Aliasing | None = None
    errors: tuple[Floats, ...] | None = None
    precision: Precision | None = None

    @property
    def linear(self) -> bool:
        return isinstance(self.family, Gaussian)

    @property
    def parameters(self) -> int:
        return len(self.optimum.beta) + len(self.optimum.theta) + self.linear

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        return self.family.predictions(self._link(new.design))

    def predict_from(
        self, sample: Sample | None, new: Rows, type: str, level: float
    ) -> tuple[Floats, Floats | None]:
        """Intervals are for a level's own mean, and so are wide for a level never seen."""
        eta, design = self._link(new.design), new.design
        if type == "raw":
            return eta, None
        if type == "pred_int":
            check_linear(self.family)
        if not len(eta):
            return np.empty((0, 2)), eta
        precision, x = self.precision, design.x[:, self.optimum.kept]
        if precision is None:
            sample = needed(sample, "An interval for crossed groups")
            precision = self._precision(sample, *self._at_optimum(sample))
        mean = precision.variances(design, x, self._covariance(sample), self.optimum.scale)
        mean += sum(term.unseen_variance(design.groups[term.position]) for term in self.terms)
        noise = self.optimum.sigma**2 * (type == "pred_int")
        # Satterthwaite's rule: the mean's variance is known only as well as the fewest levels tell.
        levels = min(len(term.levels) for term in self.terms)
        doubt = mean**2 / (levels - 1) + noise**2 / max(self.n - self.parameters, 1)
        df = np.divide((mean + noise) ** 2, doubt, out=np.ones(len(eta)), where=doubt > 0)
        margin = special.stdtrit(df, (1 + level) / 2) * np.sqrt(mean + noise)
        return self.family.mean(eta[:, None] + np.outer(margin, [-1, 1])), np.sqrt(mean)

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        asked: object = ("fixed", "ran_pars") if options.effects is None else options.effects
        listed = asked if isinstance(asked, list | tuple) and asked else [asked]
        wanted = [check_choice(effect, _EFFECTS, arg="effects") for effect in listed]
        variances = check_choice(options.scales or "sdcor", _SCALES, arg="scales") == "vcov"
        parts = {
            "fixed": lambda: [self._fixed(options, sample)],
            "ran_pars": lambda: self._parameters(options, variances=variances),
            "ran_vals": lambda: self._modes(options, sample),
            "ran_coefs": self._coefficients,
        }
        found = [(name, part) for name in _EFFECTS if name in wanted for part in parts[name]()]
        columns = effects.stacked(found)
        method = check_choice(options.conf_method or "Wald", _METHODS, arg="conf_method")
        if method == "profile":
            if variances or not options.conf_int or not {*wanted} <= {"fixed", "ran_pars"}:
                raise ArgumentError(
                    'conf_method="profile" gives limits for "fixed" and "ran_pars", as deviations '
                    "and correlations.\n"
                    "Write conf_int=True, and leave out other effects and scales."
                )
            columns["conf.low"], columns["conf.high"] = self._profile(options, sample, wanted)
        return columns

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return {
            "nobs": self.n,
            "sigma": self.optimum.sigma,
            **criteria(-self.optimum.criterion / 2, self.parameters, self.n),
            "REMLcrit" if self.reml else "deviance": self.optimum.deviance,
            "df.residual": self.n - self.parameters,
        }

    def likelihood(self, sample: Sample) -> Likelihood:
        """Restricted likelihoods of different fixed effects do not compare, so REML is refitted."""
        fit = self.refit(sample) if self.reml else self
        kind = f"{name_of(self.family)} ({self.family.link})"
        return Likelihood(kind, -fit.optimum.criterion / 2, self.parameters, self.n)

    def refit(self, sample: Sample) -> "MixedEngine":
        return fit_mixed(self.family, sample, reml=False)

    def influence(self, sample: Sample) -> Influence:
        family, optimum, weights = self.family, self.optimum, sample.weights_or_ones()
        eta, (structure, working) = self._link(sample.design), self._at_optimum(sample)
        hat = structure.leverages(np.linalg.qr(sample.design.x[:, optimum.kept])[0], working)
        mu, free = family.mean(eta), optimum.sigma**2 * (1 - hat)
        residual = np.sign(sample.y - mu) * np.sqrt(
            weights * family.deviances(sample.y, mu).clip(0)
        )
        pearson = weights * (sample.y - mu) ** 2 / family.variance(mu)
        cooksd = pearson * hat / (free * (1 - hat) * max(len(optimum.kept), 1))
        return Influence(eta, residual, residual / np.sqrt(free), hat, cooksd=cooksd)

    def summarised(self, sample: Sample) -> Self:
        optimum = replace(self.optimum, covariance=self._covariance(sample))
        structure, working = self._at_optimum(sample)
        precision = None if structure.crossed else self._precision(sample, structure, working)
        return replace(self, optimum=optimum, errors=self._errors(sample), precision=precision)

    def _precision(self, sample: Sample, structure: Structure, working: Floats) -> Precision:
        with _blas_for(structure):
            return Precision.learn(structure, sample.design.x[:, self.optimum.kept], working)

    def _spread(self, values: Floats, gap: float) -> Floats:
        return spread(values, self.optimum.kept, len(self.names), gap)

    def _link(self, design: Design) -> Floats:
        if self.aliasing:
            self.aliasing.check(design, self.optimum.kept)
        eta = linear_predictor(design, self._spread(self.optimum.beta, 0))
        return eta + sum(term.contribution(design.groups[term.position]) for term in self.terms)

    def _at_optimum(self, sample: Sample) -> tuple[Structure, Floats]:
        """The training rows' structure at the estimates, and their working weights."""
        optimum, structure = self.optimum, Structure(sample.design)
        structure.move_to(optimum.theta)
        working = sample.weights_or_ones() * self.family.information(self._link(sample.design))
        return structure, working * (optimum.scale / optimum.sigma) ** 2

    def _rebuilt(self, sample: Sample | None) -> Criterion:
        sample = needed(sample, "This summary")
        return _criterion(self.family, sample, Structure(sample.design), self.reml)

    def _covariance(self, sample: Sample | None) -> Floats:
        if self.optimum.covariance is not None:
            return self.optimum.covariance
        criterion = self._rebuilt(sample)
        assert isinstance(criterion, Laplace)
        with _blas_for(criterion.structure):
            return criterion.covariance(self.optimum)

    def _errors(self, sample: Sample | None) -> tuple[Floats, ...]:
        if self.errors is not None:
            return self.errors
        criterion = self._rebuilt(sample)
        with _blas_for(criterion.structure):
            criterion.settle_at(self.optimum)
            found = effects.mode_errors(criterion.structure, self.optimum.scale)
        return tuple(found[term.position] for term in self.terms)

    def _fixed(self, options: Tidying, sample: Sample | None) -> Part:
        beta = self._spread(self.optimum.beta, np.nan)
        error = self._spread(np.sqrt(self._covariance(sample).diagonal()), np.nan)
        part = {"term": list(self.names), **options.wald(beta, error)}
        if self.linear:
            del part["p.value"]  # lme4 gives none, for want of degrees of freedom
        if options.exponentiate:
            part["std.error"] = error * np.exp(beta)
        return part

    def _parameters(self, options: Tidying, *, variances: bool) -> Iterator[Part]:
        sigma = self.optimum.sigma if self.linear else None
        for part in effects.parameter_parts(self.terms, sigma, variances=variances):
            unknown = np.full(len(part["term"]), np.nan)
            yield part | dict.fromkeys(("conf.low", "conf.high") * options.conf_int, unknown)

    def _modes(self, options: Tidying, sample: Sample | None) -> Iterator[Part]:
        for term, errors in zip(self.terms, self._errors(sample), strict=True):
            wald = options._replace(exponentiate=False).wald(term.modes.T.ravel(), errors.T.ravel())
            del wald["statistic"], wald["p.value"]
            yield effects.level_part(term, term.names, term.modes) | wald

    def _coefficients(self) -> Iterator[Part]:
        names = [self.names[j] for j in self.optimum.kept]
        return effects.coefficient_parts(
            self.terms, dict(zip(names, self.optimum.beta, strict=True))
        )

    def _profile(self, options: Tidying, sample: Sample | None, wanted: list[str]) -> Floats:
        sample = needed(sample, "Profiling the likelihood")
        structure, fixed = Structure(sample.design), "fixed" in wanted
        joint = (
            Unprofiled(sample, structure)
            if self.linear
            else Laplace(sample, structure, self.family)
        )
        positions, asked = [term.position for term in self.terms], "ran_pars" in wanted
        with _blas_for(structure):
            limits = profile_limits(joint, positions, options.conf_level, fixed=fixed, random=asked)
        if not fixed:
            return limits
        count = len(self.optimum.beta)
        coefficients = [self._spread(options.scaled(own), np.nan) for own in limits[:, :count]]
        return np.hstack([coefficients, limits[:, count:]])
