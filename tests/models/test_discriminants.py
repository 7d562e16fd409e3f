"""The quadratic discriminants and naive Bayes, on known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import resamplr as rs


def rings(n=300, width=3, ratio=3, seed=1):
    x = np.random.default_rng(seed).normal(size=(n, width))
    x[::2] *= ratio
    return pd.DataFrame(x).add_prefix("x").assign(y=["out", "in"] * (n // 2))


def probabilities(spec, data, new=None):
    fit = spec.fit("y ~ .", data, seed=1)
    return fit.predict(data if new is None else new, type="prob").to_numpy()[:, 0]


def test_columns_that_add_nothing_are_left_out():
    data = rings()
    with pytest.warns(rs.ResamplrWarning, match="'same', 'total'"):
        found = probabilities(rs.discrim_quad(), data.assign(same=0.1, total=data.x0 + data.x1))
    np.testing.assert_allclose(found, probabilities(rs.discrim_quad(), data))


def test_a_class_without_a_density_borrows_from_the_others():
    data = rings()
    data.loc[data.y == "in", "x1"] = 0.1
    with pytest.warns(rs.ResamplrWarning, match="class 'in', 'x1' is constant"):
        found = probabilities(rs.discrim_quad(), data)
    assert ((found > 0.5) == (data.y == "in")).mean() > 0.9
    with pytest.raises(rs.ModelError, match="discrim_regularized"):
        rs.discrim_quad().fit("y ~ .", rings(20, 40))


def test_a_diagonal_covariance_is_naive_bayes():
    naive = rs.naive_Bayes().set_engine("klaR", usekernel=False)
    found = probabilities(rs.discrim_quad(regularization_method="diagonal"), rings())
    np.testing.assert_allclose(found, probabilities(naive, rings()))


@pytest.mark.parametrize(
    "spec", [rs.discrim_regularized(), rs.discrim_quad(regularization_method="shrink_cov")]
)
def test_shrinkage_serves_more_columns_than_rows(spec):
    new = rings(width=40, seed=2)
    assert ((probabilities(spec, rings(60, 40), new) > 0.5) == (new.y == "in")).mean() > 0.9


def words(n, presence, size, seed):
    """Mostly zeros, and the true log odds of "a". The classes differ in how often, and how much."""
    rng, first = np.random.default_rng(seed), np.arange(n) % 4 == 0
    signs = np.resize([1, -1], 60)
    shares = 0.05 * np.exp(presence * np.array([signs, -signs]))
    held = rng.random((n, 60)) < np.where(first[:, None], *shares)
    logs = rng.normal(size=(n, 60)) / 2 + size * np.where(first, 1, -1)[:, None] * signs
    ratios = np.log(shares[0] / shares[1]) + 8 * size * signs * logs
    odds = np.where(held, ratios, np.log((1 - shares[0]) / (1 - shares[1]))).sum(axis=1)
    data = pd.DataFrame(held * np.exp(logs)).add_prefix("w").assign(y=np.where(first, "a", "b"))
    return data, odds + np.log(1 / 3)


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize(("presence", "size"), [(0.3, 0), (0, 0.3), (0.3, 0.3), (0, 0)])
def test_naive_bayes_on_mostly_zeros_comes_near_the_truth(presence, size, kernels):
    (data, _), (new, odds) = words(4000, presence, size, 1), words(3000, presence, size, 2)
    found = probabilities(rs.naive_Bayes().set_engine("klaR", usekernel=kernels), data, new)
    errors = [np.mean(np.square(p - (new.y == "a"))) for p in (found, special.expit(odds))]
    assert errors[0] < errors[1] + 0.025


@pytest.mark.parametrize("model", [rs.discrim_linear, rs.discrim_quad])
def test_sparsediscrim_keeps_only_the_diagonal_by_default(model):
    birds, formula = rs.datasets.penguins().dropna(), "sex ~ body_mass_g + bill_depth_mm"
    named, diagonal, full = (
        spec.fit(formula, birds).predict(birds, "prob")
        for spec in (
            model(engine="sparsediscrim"),
            model(regularization_method="diagonal"),
            model(),
        )
    )
    assert named.equals(diagonal)
    assert not named.equals(full)
