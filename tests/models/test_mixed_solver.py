"""The sparse factorisation, and what the fits recover of a known truth."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.formula.design import Design, Group
from resamplr.models.mixed.structure import Structure
from tests.helpers import quiet

LMER = rs.linear_reg().set_engine("lmer")


def structure_of(codes, widths, rng):
    n, groups = len(codes[0]), []
    for k, (own, width) in enumerate(zip(codes, widths, strict=True)):
        levels, own = np.unique(own, return_inverse=True)
        x = np.column_stack([np.ones(n), rng.normal(size=(n, width - 1))])
        groups.append(Group(f"g{k}", own, tuple(map(str, levels)), x, ("a", "b", "c")[:width]))
    rows = np.arange(n)
    return Structure(Design(np.ones((n, 1)), ("1",), True, rows, rows >= 0, groups=tuple(groups)))


ROWS = np.arange(1500)
LAYOUTS = {
    "nested": lambda rng: [ROWS // 4, ROWS // 12, ROWS // 300],
    "crossed": lambda rng: [rng.integers(300, size=1500), rng.integers(250, size=1500)],
    "crossed within schools": lambda rng: [ROWS // 4, ROWS // 25 * 5 + rng.integers(5, size=1500)],
    "a chain": lambda rng: [ROWS // 4, (ROWS + 2) // 4],
    "nested and crossed": lambda rng: [ROWS // 4, ROWS // 8, ROWS % 7],
}


@pytest.mark.parametrize("widths", [(1, 1, 1), (2, 2, 1)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_factorisation_is_the_dense_one(layout, widths):
    rng = np.random.default_rng(1)
    codes = LAYOUTS[layout](rng)
    own, weights = structure_of(codes, widths[: len(codes)], rng), rng.random(1500)
    own.move_to(rng.normal(size=len(own.free)))
    scaled = own.z @ own.lam
    matrix = (scaled.T @ (scaled * weights[:, None])).toarray() + np.eye(own.size)
    inverse, right = np.linalg.inv(matrix), rng.normal(size=(own.size, 2))
    assert own.factorise(own.products @ weights) == pytest.approx(np.linalg.slogdet(matrix)[1])
    np.testing.assert_allclose(own.cholesky.solve(right), inverse @ right, atol=1e-10)
    entries = own.cholesky.inverse_entries()
    np.testing.assert_allclose(entries, inverse[own.rows, own.columns], atol=1e-10)
    np.testing.assert_allclose(own.cholesky.solve(right), inverse @ right, atol=1e-10)


def test_thousands_of_crossed_levels_stay_sparse_and_give_the_truth():
    rng = np.random.default_rng(1)
    pupil = np.arange(5000).repeat(6)
    teacher = pupil // 10 * 10 + rng.integers(10, size=len(pupil))
    assert len(structure_of([pupil, teacher], (1, 1), rng).cholesky.core) < 500
    y = 2 * rng.normal(size=5000)[pupil] + 0.5 * rng.normal(size=5000)[teacher]
    data = pd.DataFrame({"y": y + rng.normal(size=len(y)), "pupil": pupil, "teacher": teacher})
    found = LMER.fit("y ~ (1 | pupil) + (1 | teacher)", data).tidy(effects="ran_pars")
    np.testing.assert_allclose(found["estimate"], [2, 0.5, 1], rtol=0.05)


def test_crossing_past_the_limit_is_refused():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({name: rng.integers(400, size=8000) for name in "yab"})
    before = rs.set_limits(cells=100_000)
    try:
        with pytest.raises(rs.LimitError, match="crossed groups"):
            LMER.fit("y ~ (1 | a) + (1 | b)", data)
    finally:
        rs.set_limits(**before)


def test_variances_are_unbiased_and_limits_cover():
    rng, g = np.random.default_rng(1), np.arange(40).repeat(6)
    errors, covered, truth = [], [], np.array([1, 0.5, 0])
    for _ in range(150):
        (x, noise), z = rng.normal(size=(2, 240)), rng.normal(size=40)[g]
        effects = rng.normal(0, [1, 0.7], size=(40, 2))
        y = 1 + 0.5 * x + effects[g, 0] + effects[g, 1] * x + noise
        data = pd.DataFrame({"y": y, "x": x, "z": z, "g": g})
        with quiet():
            found = LMER.fit("y ~ x + z + (x | g)", data).tidy(conf_int=True, scales="vcov")
        drawn = np.cov(effects.T)  # a sharper yardstick than the population's
        errors.append(found["estimate"] - [*truth, *drawn.diagonal(), drawn[0, 1], noise.var()])
        covered.append((found["conf.low"][:3] < truth) & (found["conf.high"][:3] > truth))
    np.testing.assert_allclose(np.mean(errors, axis=0), 0, atol=0.04)
    assert 0.91 < np.mean(covered) < 0.98
