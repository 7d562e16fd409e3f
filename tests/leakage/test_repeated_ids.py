import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import frame


def firms(seed=0, effect=1.0, count=50, size=4):
    rng, n = np.random.default_rng(seed), count * size
    codes = rng.permutation(np.repeat(np.arange(count), size))
    data = pd.DataFrame({"x": rng.normal(size=n), "firm": [f"f{code}" for code in codes]})
    return data.assign(y=data["x"] + effect * rng.normal(size=count)[codes] + rng.normal(size=n))


def suspects(data, formula="y ~ x", check="repeated_id", scheme=rs.vfold_cv):
    found = scheme(data, v=2, seed=1).audit(formula=formula)
    rows = zip(found["check"], found["column"], found["flagged"], strict=True)
    return {column for name, column, flagged in rows if flagged and name == check}


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d,
        lambda d: d.assign(firm=d["firm"].str[1:].astype(int) * 7 + 1000),
        lambda d: d.assign(firm=d["firm"].str[1:].astype(float).where(d.index % 9 > 0)),
        lambda d: d.assign(y=d["y"] > 0),
        lambda d: d.assign(y=pd.qcut(d["y"], 3, labels=["a", "b", "c"]).astype(str)),
        lambda d: d.assign(x=d["x"].where(d.index % 5 > 0)),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ 1"])
def test_an_undeclared_id_is_found_however_it_is_stored(change, formula, backend):
    assert suspects(frame(change(firms(effect=2)), backend), formula) == {"firm"}


def test_an_id_is_found_among_the_predictors_and_by_its_name():
    assert suspects(firms(), "y ~ .") == {"firm"}
    few = firms(count=12, size=60)
    assert suspects(few) == set()
    assert suspects(few.rename(columns={"firm": "firm_id"})) == {"firm_id"}


def test_an_id_that_keeps_to_one_side_is_not_flagged():
    def whole(data, v, seed):
        return rs.manual_rset(list(rs.group_vfold_cv(data, "firm", v, seed=seed)), ["a", "b"])

    assert suspects(firms(), scheme=whole) == set()


def honest(rng, n=300):
    """Categories and measurements that matter, and an id that does not."""
    data = firms(rng.integers(2**31), effect=0, count=n // 4)
    region, brand, age = rng.integers(8, size=n), rng.integers(25, size=n), rng.integers(20, 70, n)
    effects = rng.normal(size=8)[region] + rng.normal(size=25)[brand] + ((age - 40) / 20) ** 2
    return data.assign(
        region=[f"r{k}" for k in region],
        brand=[f"b{k}" for k in brand],
        age=age,
        y=data["y"] + effects,
    )


@pytest.mark.parametrize(
    "outcome", [lambda y: y, np.exp, lambda y: y > y.quantile(0.97), lambda y: y > y.median()]
)
def test_noise_categories_and_measurements_raise_few_alarms(outcome):
    rng = np.random.default_rng(0)
    tables = (honest(rng).assign(y=lambda d: outcome(d["y"])) for _ in range(50))

    assert sum(bool(suspects(data, "y ~ x + brand")) for data in tables) <= 1


def test_real_measurements_are_not_ids():
    assert suspects(rs.datasets.ames(), "log(Sale_Price) ~ Year_Built") == set()


def test_a_workflow_is_audited_by_its_formula():
    assert suspects(firms(), rs.workflow("y ~ x", rs.linear_reg())) == {"firm"}


def test_a_recipe_is_audited_as_its_model_would_see_the_data(backend):
    data = frame(firms().assign(total=lambda d: d["x"] + d["y"], g=["u"] + ["v"] * 199), backend)
    leaky = rs.recipe("y ~ .", data).update_role("firm", new_role="id").step_dummy("g")
    sound = leaky.step_rm("total").step_normalize("x")

    assert suspects(data, leaky.step_normalize("x", "total"), "outcome_leak") == {"x, total"}
    assert suspects(data, sound, "outcome_leak") == set()
    assert suspects(data, sound, "unseen_levels") == {"g"}
    assert suspects(data, sound.step_naomit("x")) == {"firm"}
    tuned = rs.workflow(sound.step_poly("x", degree=rs.tune()), rs.linear_reg())
    assert suspects(data, tuned) == {"firm"}
