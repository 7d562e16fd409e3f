"""Trees, forests, boosting and support vector machines."""

from functools import partial

import resamplr as rs
from tests.benchmarks.verbs import Verb, customers, verb

X = "~ age + income + visits + score + plan + town + joined"


def verbs(make, scale):
    data = make(customers(2_000 * scale))
    for y in ("spend", "tier"):
        yield verb(rs.fit, rs.bag_tree(), y + X, data, seed=1, name=f"bag_tree of {y}, fit")
    yield verb(rs.predict, rs.bag_tree().fit("churn" + X, data), data, name="bag_tree, predict")
    folds, grid = rs.vfold_cv(data, v=3, seed=1), {"cost_complexity": [0, 1e-4, 1e-3, 0.01]}
    for kind in (rs.decision_tree, rs.bag_tree):
        flow = rs.workflow("spend" + X, kind(cost_complexity=rs.tune()))
        yield verb(rs.tune_grid, flow, folds, grid=grid, name=f"{kind.__name__}, 4 costs, 3 folds")

    deep = rs.decision_tree(cost_complexity=0).fit("spend" + X, data)
    yield Verb("decision_tree, rules", deep.extract_fit_engine().rules)
    yield Verb("decision_tree, print", partial(repr, deep))
    yield verb(rs.glance, deep, name="decision_tree, glance")
    yield verb(rs.autoplot, deep, depth=3, name="decision_tree, autoplot")

    model = rs.rand_forest(trees=30).set_engine("ranger", importance="permutation")
    forest = model.fit("spend" + X, data, seed=1)
    yield verb(rs.glance, forest, name="rand_forest, out-of-bag error")
    yield verb(rs.tidy, forest, name="rand_forest, permutation importance")
    for kind in ("quantile", "pred_int"):
        yield verb(rs.predict, forest, data, type=kind, name=f"rand_forest, {kind}")

    early = rs.boost_tree(trees=30, stop_iter=5)
    yield verb(rs.fit, early, "churn" + X, data, seed=1, name="boost_tree with stop_iter, fit")

    few, formula = make(customers(200 * scale)), "churn ~ age + income + visits + plan"
    machine = rs.svm_poly(degree=2, scale_factor=0.1)
    yield verb(rs.fit, machine, formula, few, name="svm_poly, fit", growth=2)
    yield Verb(
        "svm_poly, fit and probabilities",
        lambda: machine.fit(formula, few).predict(few, type="prob"),
        growth=2,
    )
