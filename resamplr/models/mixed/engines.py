"""The engines "lmer" and "glmer", and the groupings that they refuse."""

import numpy as np

from resamplr.core.checks import check_flag, plural, preview
from resamplr.core.errors import ArgumentError, FormulaError, ModelError
from resamplr.core.notes import note
from resamplr.formula.design import Group, Needs
from resamplr.models.engine import Engine
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Gaussian, name_of
from resamplr.models.specs.linear import Glm, LinearReg, LogisticReg, PoissonReg

__all__: list[str] = []

_LINKS = {"binomial": ("logit", "probit", "cloglog"), "poisson": ("log",)}


@add_engine(LogisticReg, PoissonReg)
class Glmer(EngineSpec[Glm]):
    name, needs = "glmer", Needs(groups=True, offset=True)
    options: tuple[str, ...] = ("family", "link")

    def check(self, model: Glm) -> None:
        family = model.chosen_family()
        if family.link not in _LINKS.get(name_of(family), ()):
            raise ArgumentError(
                f"The engine 'glmer' does not fit {name_of(family)} with a {family.link} link.\n"
                "It fits binomial (logit, probit or cloglog) and poisson (log). For "
                "overdispersion, add (1 | row) with a level for each row."
            )

    def train(self, model: Glm, sample: Sample, seed: int) -> Engine:
        from resamplr.models.mixed.fitted import fit_mixed  # which loads scipy.sparse

        if not sample.design.groups:
            raise FormulaError(
                f"The engine {self.name!r} needs a random effect, but the formula has none.\n"
                "Add a term such as (1 | g). With a recipe, write "
                'add_model(spec, formula="y ~ x + (1 | g)").'
            )
        linear = isinstance(model.distribution, Gaussian)
        for term in sample.design.groups:
            _check_grouping(term, sample, linear=linear)
        reml = model.engine_args.get("REML", linear)
        return fit_mixed(model.chosen_family(), sample, reml=reml)


@add_engine(LinearReg)
class Lmer(Glmer):
    name, options = "lmer", ("REML",)

    def check(self, model: Glm) -> None:
        check_flag(model.engine_args.get("REML", True), arg="REML")


def _check_grouping(term: Group, sample: Sample, *, linear: bool) -> None:
    """Counts may have a level per row, which is the usual model of their overdispersion."""
    rows, levels = len(sample.y), np.count_nonzero(np.bincount(term.codes))
    if not term.names:
        raise FormulaError(f"Nothing varies by {term.name}.\nWrite (1 | {term.name}).")
    if levels < 2:
        raise ModelError(
            f"The grouping factor {term.name} has only the level {term.levels[term.codes[0]]!r} "
            "in the rows to fit on, so its variance cannot be estimated.\n"
            "Take its term out of the formula, or fit on rows of several groups."
        )
    binary = sample.has_classes and not (sample.y % 1).any()
    if levels == rows and (linear or binary):
        raise ModelError(
            f"The grouping factor {term.name} has a level for each of the {rows:,} rows, so its "
            "effects cannot be told from noise.\nGroup by a column whose values repeat."
        )
    if levels * len(term.names) > rows - linear:
        raise ModelError(
            f"{preview(term.names)} by {term.name} makes {levels * len(term.names):,} random "
            f"effects for {plural(rows, 'row')}, too many to tell from noise.\n"
            f"Let fewer terms vary, as in (1 | {term.name})."
        )
    dummies = {term.name + level for level in term.levels[1:]}
    if len(term.names) == 1 and (term.x == 1).all() and dummies <= {*sample.design.names}:
        note(
            f"{term.name} is a fixed effect too, which leaves nothing for its random intercept. "
            f'Take it out of the fixed terms; after a dot, write "- {term.name}".'
        )
