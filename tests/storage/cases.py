"""A fit of every kind, each with rows to predict. Models and steps are found by themselves."""

from functools import partial

import formulaic
import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from xgboost import XGBClassifier

import resamplr as rs
from resamplr import ena, tensor
from resamplr import heuristics as h
from tests.extend.test_contract import specs
from tests.helpers import quiet
from tests.recipes.test_resampling import USES as STEPS
from tests.recipes.test_resampling import simulate
from tests.text.test_steps import DOCS
from tests.text.test_steps import USES as TEXT_STEPS

N = 97  # no model has this many of anything else


def rows(n=N, seed=1):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, n))
    g = random.choice(list("pqrstu"), n)
    signal = a + 0.5 * b + (g < "r")
    count = random.poisson(np.exp(0.5 * signal)) * (random.random(n) < 0.8)
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "kind": np.resize(["low", "mid", "high"], n),
            "g": g,
            "number": signal + noise,
            "count": count,
            "two": np.where(signal + noise > 0.5, "yes", "no"),
            "three": np.array(["x", "y", "z"])[np.digitize(signal + noise, [-0.3, 1])],
            "time": random.exponential(np.exp(-0.5 * signal)),
            "status": (random.random(n) < 0.75) * 1,
        }
    )


TRAIN, OTHERS, NEW = rows(), rows(61, 2), rows(4, 3)
TEXTS = DOCS.assign(text=np.resize(["the late cats", "cats and dogs run", "Dogs ran!"], len(DOCS)))
OUTCOMES = {
    "regression": ["number", "count"],
    "classification": ["three", "two"],
    "censored regression": ["Surv(time, status)"],
}


def _model(spec, mode):
    terms = "a + b + kind" + " + (1 | g)" * spec.needs.groups
    if type(spec).__name__.startswith("Bag"):
        spec = spec.set_engine(spec.engine, times=2)
    *first, last = OUTCOMES[mode]
    for outcome in first:
        try:
            return spec.fit(f"{outcome} ~ {terms}", TRAIN, seed=1), NEW
        except rs.ResamplrError:  # it wants two classes, or counts
            continue
    return spec.fit(f"{last} ~ {terms}", TRAIN, seed=1), NEW


def _step(use, formula, train, new):
    flow = rs.workflow(use(rs.recipe(formula, train)), rs.linear_reg(penalty=0.1, mixture=0))
    return flow.fit(train, seed=1), new


def _fit(model, formula="number ~ a + b + kind", post=None):
    flow = rs.workflow(formula, model)
    return (flow.add_tailor(post) if post else flow).fit(TRAIN, seed=1), NEW


def _stack(outcome, model):
    folds, stack = rs.vfold_cv(TRAIN, v=3, seed=1), rs.stacks()
    for name, spec in {"line": model, "tree": rs.decision_tree()}.items():
        stack = stack.add_candidates(folds.fit_resamples(spec, f"{outcome} ~ a + b"), name=name)
    return stack.blend_predictions(penalty=0.01, times=3, seed=1).fit_members(), NEW


def _heuristic(model):
    return model.fit("number ~ a + b", TRAIN, seed=1), NEW


def _network(rotation):
    talk = pd.DataFrame(np.random.default_rng(1).integers(2, size=(N, 4)), columns=list("ABCD"))
    talk = talk.assign(who=np.arange(N) // 8, day=np.arange(N) // 8 * 1.5)
    talk["side"] = np.where(talk["who"] % 2, "left", "right")
    spec = ena.ena_model(list("ABCD"), units=["who"], rotation=rotation)
    units = spec.accumulate(talk)
    return spec.fit(units), units.head(3)


def _tensor():
    cells = pd.DataFrame(np.indices((4, 3, 3)).reshape(3, -1).T, columns=["i", "j", "k"])
    cells["value"] = (cells + 1).prod(axis=1) + np.cos(np.arange(36.0))
    x = tensor.as_tensor(cells, "value ~ i * j * k")
    return tensor.parafac(rank=1, n_init=1).fit(x, seed=1), cells.head(9)


def _tailors():
    for method in ("logistic", "isotonic", "isotonic_boot", "beta"):
        post = rs.tailor().adjust_probability_calibration(method).adjust_probability_threshold(0.3)
        yield method, partial(_fit, rs.logistic_reg(), "two ~ a", post.adjust_equivocal_zone(0.05))
    post = rs.tailor().adjust_probability_calibration()
    yield "multinomial", partial(_fit, rs.multinom_reg(), "three ~ a", post)
    post = rs.tailor().adjust_numeric_calibration().adjust_numeric_range(lower_limit=0)
    yield "numeric", partial(_fit, rs.linear_reg(), post=post)


def _name(spec):
    return f"{type(spec).__name__} {spec.engine}"


LINE = rs.linear_reg()
ENCODED = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["a", "b"]))
ESTIMATORS = {
    "pipeline": make_pipeline(ENCODED, Ridge()),
    "ufunc": make_pipeline(FunctionTransformer(np.tanh), Ridge()),
    "boosting": GradientBoostingRegressor(n_estimators=3),
    "scores": PLSRegression(1),
    "neighbours": KNeighborsRegressor(),
    "sparse": make_pipeline(OneHotEncoder(handle_unknown="ignore"), SVR()),
    "lightgbm": make_pipeline(StandardScaler(), LGBMRegressor(n_estimators=3, verbose=-1)),
}
CLASSIFIERS = {
    "forest": RandomForestClassifier(n_estimators=2, max_depth=2),
    "xgboost": make_pipeline(StandardScaler(), XGBClassifier(n_estimators=3)),
}
FORMULAS = {
    "curves": "log(time) ~ poly(a, 2) + ns(b, 3) + scale(a):kind + offset(b)",
    "factors": "number ~ cut(a, c(-9, 0, 9)) + relevel(factor(kind), 'mid') + I(g > 'q')",
    "numbers": "number ~ as.numeric(factor(kind)) + I(a - mean(a)) + cr(b, df = 3)",
    "python": formulaic.Formula("number ~ C(kind, contr.sum) + poly(a, 2) + np.exp(b)"),
}
FAMILIES = ("Gamma", "inverse.gaussian", "quasipoisson")
PAIRED = {"ttb": h.ttb(), "minimalist": h.minimalist(), "unit": h.unit_weight()}
PAIRED |= {"logistic": h.logistic(), "paired": h.paired(LINE)}
ROTATIONS = {
    "formula": ena.formula_rotation("y ~ 1 + day"),
    "means": ena.means_rotation(("side", "left", "right")),
}

CASES = {
    **{
        f"{_name(s)} {mode}": partial(_model, s, mode)
        for s in specs()
        for mode in s.modes_of(s.engine_spec())
    },
    **{k: partial(_step, v, "y ~ .", simulate(N, 1), simulate(4, 2)) for k, v in STEPS.items()},
    **{
        name: partial(_step, use, "number ~ text + shop", TEXTS[:N], TEXTS[N : N + 4])
        for name, use in TEXT_STEPS.items()
    },
    **{f"formula {name}": partial(_fit, LINE, text) for name, text in FORMULAS.items()},
    **{
        f"family {name}": partial(_fit, LINE.set_engine("glm", family=name, link="log"), "time ~ a")
        for name in FAMILIES
    },
    **{
        f"stopped {engine.name}": partial(
            _fit, rs.boost_tree(trees=40, learn_rate=0.9, stop_iter=2, engine=engine.name)
        )
        for engine in rs.boost_tree().engines()
    },
    "aliased": partial(_fit, LINE, "number ~ a + I(2 * a)"),
    "trials": partial(_fit, rs.logistic_reg(), "cbind(count, status + 1) ~ a"),
    **{f"sklearn {name}": partial(_fit, model) for name, model in ESTIMATORS.items()},
    **{f"sklearn {name}": partial(_fit, m, "three ~ a + b") for name, m in CLASSIFIERS.items()},
    **{f"tailor {name}": make for name, make in _tailors()},
    "stack of numbers": partial(_stack, "number", LINE),
    "stack of classes": partial(_stack, "two", rs.logistic_reg()),
    "conformal split": lambda: (_fit(LINE)[0].int_conformal_split(OTHERS), NEW),
    "conformal quantile": lambda: (_fit(LINE)[0].int_conformal_quantile(TRAIN, OTHERS), NEW),
    "conformal cv": lambda: (
        rs.vfold_cv(TRAIN, v=3, seed=1).fit_resamples(LINE, "number ~ a").int_conformal_cv(),
        NEW,
    ),
    "recipe": lambda: (rs.recipe("number ~ a + kind", TRAIN).step_dummy("kind").prep(), NEW),
    "calibration": lambda: (rs.cal_estimate_linear(TRAIN, "number", "a"), NEW),
    **{f"heuristic {name}": partial(_heuristic, model) for name, model in PAIRED.items()},
    **{f"network {name}": partial(_network, rotation) for name, rotation in ROTATIONS.items()},
    "frugal tree": partial(_fit, h.fft(), "two ~ a + b + kind"),
    "tally": partial(_fit, h.tally(), "two ~ a + b + kind"),
    "tensor": _tensor,
}
del CASES["step_mutate, by a function"]  # a lambda, which has no name to be stored by


def made(name):
    """A case's fit and its new rows."""
    with quiet():
        return CASES[name]()


def answers(fit, new):
    """Every kind of prediction that a fit gives, by its name."""
    with quiet():
        if isinstance(fit, rs.Calibration):
            return {"": rs.cal_apply(new, fit)}
        if not isinstance(fit, rs.ModelFit):
            verb = next(v for v in ("bake", "predict_pairs", "predict") if hasattr(type(fit), v))
            return {"": getattr(fit, verb)(new)}
        found = {}
        for kind in fit.outcome.predictions:
            timed = kind.name in ("survival", "hazard")
            try:
                found[kind.name] = fit.predict(
                    new, kind.name, **{"eval_time": [0.5]} if timed else {}
                )
            except rs.ModelError:
                assert found, "Every fit gives its first kind of prediction."
        return found
