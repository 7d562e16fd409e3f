"""Tests of whole terms, and of one fit against a larger one."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, plural, preview, shown, verb
from resamplr.core.data.frames import FrameT, make_frame
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.notes import note, one_warning
from resamplr.core.threads import blas_for_design
from resamplr.formula.design import Design
from resamplr.formula.encoder import FormulaBlueprint
from resamplr.models.diagnostics.likelihoods import Likelihood
from resamplr.models.engine import needed
from resamplr.models.fits import ModelFit
from resamplr.models.sample import Sample
from resamplr.models.supervised import Supervised

__all__ = ["anova", "drop1"]

Term: TypeAlias = tuple[str, tuple[str, ...]]
"""The prefix of its part of the formula, and the variables that it multiplies."""

_SECOND = "zero_"


@verb
def anova(fit: ModelFit[FrameT], /, *others: ModelFit, test: str | None = None) -> FrameT:
    """Test a fit's terms as they are added in order; or test each fit against the one before.

    Parameters
    ----------
    others : fitted models
        Of the same kind, on the same rows, and each nested in the next or the next in it.
    test : {"F", "Chisq"}, optional
        By default F if the model estimates a dispersion, and otherwise the likelihood ratio.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> large = rs.linear_reg().fit("body_mass_g ~ species + sex", birds)
    >>> large.anova()[["term", "df", "statistic"]].round(1)
            term     df  statistic
    0    species    2.0      724.2
    1        sex    1.0      370.0
    2  Residuals  329.0        NaN
    >>> small = rs.linear_reg().fit("body_mass_g ~ species", birds)
    >>> list(rs.anova(small, large))
    ['term', 'df.residual', 'rss', 'df', 'sumsq', 'statistic', 'p.value']
    """
    fits = [fit, *others]
    samples = [_sample_of(each, "anova") for each in fits]
    with one_warning(), np.errstate(all="ignore"):
        found = [each.engine.likelihood(own) for each, own in zip(fits, samples, strict=True)]
        if len(set(map(type, found))) > 1:  # as a mixed model beside a plain one
            found = [Likelihood(own.kind, own.value, own.parameters, own.n) for own in found]
        test = _test(found[0], test)
        if not others:
            terms = _terms(samples[0].design)
            steps = [_with_terms(fit, samples[0], terms[:k]) for k in range(len(terms))]
            columns = found[0].sequential(list(map(_label, terms)), [*steps, *found], test)
            return make_frame(columns, fit.backend)
        _check_alike(samples, found)
        names = [_name(each, k) for k, each in enumerate(fits, 1)]
        columns = found[0].nested(names, found, test)
        for k, (one, other) in enumerate(pairwise(sample.design for sample in samples), 1):
            if found[k].parameters < found[k - 1].parameters:
                one, other = other, one
            if not _within(one, other):
                note(f"Fits {k} and {k + 1} are not nested, so no test compares them. Use AIC.")
                for name in columns.keys() & {"statistic", "p.value"}:
                    values = np.asarray(columns[name])
                    columns[name] = np.where(np.arange(len(fits)) == k, np.nan, values)
    return make_frame(columns, fit.backend)


@verb
def drop1(
    fit: ModelFit[FrameT], /, scope: str | Sequence[str] | None = None, *, test: str | None = None
) -> FrameT:
    """Test each term by fitting the model without it, on the same rows.

    Parameters
    ----------
    scope : str or list of str, optional
        The terms to drop. By default, all that are not part of an interaction.
    test : {"F", "Chisq"}, optional
        As in `anova`.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.linear_reg().fit("body_mass_g ~ species * sex + island", birds)
    >>> fit.drop1()["term"].tolist()
    ['<none>', 'island', 'species:sex']
    """
    sample = _sample_of(fit, "drop1")
    with one_warning(), np.errstate(all="ignore"):
        whole, terms = fit.engine.likelihood(sample), _terms(sample.design)
        test = _test(whole, test)
        if scope is None:
            chosen = [
                a for a in terms if not any(a[0] == b[0] and {*a[1]} < {*b[1]} for b in terms)
            ]
        else:
            known = {_label(term): term for term in terms}
            labels = scope if isinstance(scope, list | tuple) else [scope]
            chosen = [known[check_choice(label, known, arg="scope")] for label in labels]
        less = [_with_terms(fit, sample, {*terms} - {term}) for term in chosen]
        columns = whole.deletions(list(map(_label, chosen)), [whole, *less], test)
    return make_frame(columns, fit.backend)


def _sample_of(fit: object, name: str) -> Sample:
    if not isinstance(fit, ModelFit):
        raise ArgumentError(
            f"{name}() needs fitted models of an outcome, not {shown(fit)}.\n"
            "Call fit() first. To compare resampled models, use compare_models()."
        )
    return needed(fit.sample, f"{name}()")


def _test(found: Likelihood, test: str | None) -> str:
    if test is None:
        return found.tests[0]
    return check_choice("Chisq" if test == "LRT" else test, found.tests, arg="test")


def _terms(design: Design) -> list[Term]:
    parts = [("", design), (_SECOND, design.second)]
    return [(mark, own) for mark, part in parts if part for own in dict.fromkeys(part.terms) if own]


def _label(term: Term) -> str:
    return term[0] + ":".join(term[1])


def _name(fit: ModelFit, position: int) -> str:
    if isinstance(fit.blueprint, FormulaBlueprint):
        return str(fit.blueprint.layout.terms.text)
    return f"Model {position}"


def _with_terms(fit: ModelFit, sample: Sample, terms: Collection[Term]) -> Likelihood:
    """The likelihood of the same model on the same rows, with only these terms."""

    def narrowed(design: Design, mark: str) -> Design:
        kept = [j for j, own in enumerate(design.terms) if not own or (mark, own) in terms]
        return design.select(kept)

    design = narrowed(sample.design, "")
    if design.second:
        design = replace(design, second=narrowed(design.second, _SECOND))
    sample = replace(sample, design=design)
    assert isinstance(fit.model, Supervised)
    with blas_for_design(*design.x.shape):
        return (fit.engine.refit(sample) or fit.model.train(sample, 0)).likelihood(sample)


def _check_alike(samples: Sequence[Sample], found: Sequence[Likelihood]) -> None:
    first = samples[0]
    for k, other in enumerate(samples[1:], 2):
        if len(other.y) != len(first.y):
            raise ModelError(
                f"The fits are on different rows: the first has {plural(len(first.y), 'row')}, "
                f"and fit {k} has {len(other.y):,}.\n"
                "Drop the rows with a missing value in any of their variables, and fit each again."
            )
        if not np.array_equal(first.y, other.y):
            names = dict.fromkeys(sample.outcome.name for sample in (first, other))
            raise ModelError(
                f"Fits 1 and {k} are on different rows or outcomes: their values of "
                f"{preview(names)} differ.\nFit both to one outcome, on the same rows."
            )
        if not np.array_equal(first.weights_or_ones(), other.weights_or_ones()):
            raise ModelError(f"Fits 1 and {k} weigh the rows differently.\nGive both one weight.")
    if len(kinds := dict.fromkeys(each.kind for each in found)) > 1:
        raise ModelError(
            f"anova() compares models of one kind, but these are {preview(kinds)}.\n"
            "Compare their AIC from glance(), or resample them and use compare_models()."
        )


def _within(small: Design, large: Design) -> bool:
    """Whether the larger design can give every linear predictor that the smaller can."""
    own, other = (np.zeros(len(d.rows)) if d.offset is None else d.offset for d in (small, large))
    wanted = np.column_stack([small.x, np.where(np.isclose(own, other), 0, own - other)])
    if not _spans(large.x, wanted) or not all(
        any(np.array_equal(a.codes, b.codes) and _spans(b.x, a.x) for b in large.groups)
        for a in small.groups
    ):
        return False
    parts = [design.second or design for design in (small, large)]
    return not (small.second or large.second) or _within(*parts)


def _spans(x: Floats, wanted: Floats) -> bool:
    tiny = np.finfo(float).tiny
    x, wanted = (own / np.maximum(np.linalg.norm(own, axis=0), tiny) for own in (x, wanted))
    left = wanted - x @ np.linalg.lstsq(x, wanted, rcond=None)[0]
    return bool(np.linalg.norm(left, axis=0).max() <= 1e-6)
