"""Models other than trees, and what their fits can be asked."""

from functools import partial

import numpy as np

import resamplr as rs
from tests.benchmarks.verbs import Verb, customers, verb

TERMS = "age + log(income) + visits + plan"


def verbs(make, scale):
    table, rng = customers(2_000 * scale).drop(columns="joined"), np.random.default_rng(4)
    table = table.assign(
        days=rng.exponential(table["spend"].abs()),
        died=rng.random(len(table)) < 0.7,
        claims=rng.poisson(table["visits"] / 2) * (rng.random(len(table)) < 0.7),
        house=rng.integers(len(table) // 10, size=len(table)),
    )
    data = make(table)
    linear, logistic, counts = rs.linear_reg(), rs.logistic_reg(), rs.poisson_reg()
    numbers, classes, lives = f"spend ~ {TERMS}", f"tier ~ {TERMS}", f"Surv(days, died) ~ {TERMS}"
    jobs = {
        "mars": (rs.mars(prod_degree=2), f"{numbers} + town"),
        "mars, classes": (rs.mars(), classes),
        "bag_mars": (rs.bag_mars(), numbers),
        "bag_mlp": (rs.bag_mlp(epochs=10).set_engine("nnet", times=3), classes),
        "discrim_quad": (rs.discrim_quad(), classes),
        "discrim_regularized": (rs.discrim_regularized(), classes),
        "discrim_flexible": (rs.discrim_flexible(), classes),
        "pls": (rs.pls(), f"{classes} + town"),
        "Gamma": (linear.set_engine("glm", family="Gamma", link="log"), "income ~ age + plan"),
        "negative binomial": (
            counts.set_engine("glm", family="negative.binomial"),
            f"claims ~ {TERMS}",
        ),
        "zeroinfl": (counts.set_engine("zeroinfl"), f"claims ~ {TERMS} | age"),
        "hurdle": (counts.set_engine("hurdle"), f"claims ~ {TERMS} | age"),
        "lmer": (linear.set_engine("lmer"), f"{numbers} + (1 | house) + (1 | town)"),
        "glmer": (logistic.set_engine("glmer"), f"churn ~ {TERMS} + (1 | town)"),
        "proportional_hazards": (rs.proportional_hazards(), f"{lives} + strata(town)"),
        "penalised Cox": (rs.proportional_hazards(penalty=0.01), lives),
        "survival_reg": (rs.survival_reg(), lives),
        "survival forest": (rs.rand_forest(trees=10), lives),
    }
    fits = {}
    for name, (spec, formula) in jobs.items():
        yield verb(rs.fit, spec, formula, data, seed=1, name=f"fit, {name}")
        fits[name] = spec.fit(formula, data, seed=1)
        if name not in ("Gamma", "negative binomial", "hurdle", "discrim_regularized"):
            yield verb(rs.predict, fits[name], data, name=f"predict, {name}")
    for name in ("proportional_hazards", "survival_reg", "survival forest"):
        for kind in ("survival", "hazard"):
            at = {"type": kind, "eval_time": [20, 50, 90]}
            yield verb(rs.predict, fits[name], data, **at, name=f"{kind}, {name}")
    shuffled = make(table.assign(town=rng.permutation(table["town"])))
    yield verb(rs.predict, fits["lmer"], shuffled, type="pred_int", name="pred_int, lmer")
    yield verb(rs.predict, fits["glmer"], data, type="conf_int", name="conf_int, glmer")
    yield verb(rs.tidy, fits["lmer"], effects="ran_vals", name="tidy, ran_vals")
    yield verb(rs.glance, fits["proportional_hazards"], name="glance, Cox")
    yield verb(rs.extract_surv_time, fits["survival_reg"], data)
    yield verb(rs.extract_surv_status, fits["survival_reg"], data)

    plain, logit = linear.fit(numbers, data), logistic.fit(f"churn ~ {TERMS}", data)
    yield verb(rs.anova, logit)
    yield verb(rs.anova, plain, fits["lmer"], name="anova, lm and lmer")
    yield verb(rs.drop1, logit)
    yield verb(rs.augment, plain, name="augment, residual diagnostics")
    for options in (
        {"vcov": "HC3"},
        {"vcov": "NeweyWest"},
        {"cluster": ["town", "house"]},
        {"cluster": "house", "vcov": "HC3"},
    ):
        yield verb(rs.tidy, plain, **options, name=f"tidy, {options}")
    yield verb(rs.butcher, fits["glmer"])
    lasso = rs.linear_reg(penalty=0.1).fit(f"{numbers} + town", data)
    yield Verb("at_penalty", partial(lasso.at_penalty, 0.01))
    yield Verb("a lasso's whole path", lambda: lasso.extract_fit_engine().tidy())
    yield verb(rs.fit_xy, linear, make(table[["age", "plan", "town"]]), data["spend"])
    yield verb(rs.add_rowindex, data)
