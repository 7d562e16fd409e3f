"""The main job, the shipped data and each field, in a read-only install without extras."""

import importlib.resources
import io
import os
import runpy
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import resamplr as rs
from resamplr import ena, heuristics, tensor

assert "site-packages" in rs.__file__
assert not os.access(rs.__path__[0], os.W_OK)
assert (importlib.resources.files("resamplr") / "py.typed").is_file()

with redirect_stdout(io.StringIO()) as printed:
    runpy.run_path(str(Path(__file__).parents[2] / "vignettes" / "quickstart.py"))
assert "0.089806" in printed.getvalue()

for name in set(rs.datasets.__all__) - {"fetch"}:
    assert len(getattr(rs.datasets, name)())

birds = rs.datasets.penguins().dropna()
folds = rs.vfold_cv(birds, v=3, strata="sex", seed=1)
recipe = rs.recipe("sex ~ .", birds).step_dummy(rs.all_nominal_predictors())
tuned = folds.tune_grid(recipe, rs.logistic_reg(penalty=rs.tune()), grid={"penalty": [0.01, 1]})
assert tuned.select_best()["penalty"].item() == 0.01
tuned.autoplot().save(io.BytesIO(), format="png", verbose=False)
assert rs.linear_reg().fit("body_mass_g ~ sex", birds).extract_fit_engine().nobs == len(birds)

calibrated = rs.tailor().adjust_probability_calibration("logistic")
forest = rs.workflow("sex ~ .", rs.rand_forest(trees=30, mtry=rs.tune())).add_tailor(calibrated)
best = forest.tune_grid(folds, grid={"mtry": [1, 3]}, seed=1).fit_best(seed=1)
with tempfile.TemporaryDirectory() as folder:
    best.save(path := Path(folder) / "forest.resamplr")
    assert rs.load(path).predict(birds, "prob").equals(best.predict(birds, "prob"))

assert len(heuristics.ttb().fit("Population ~ . - Name", rs.datasets.towns(), seed=1).tidy())
network = ena.ena_model(["Plan", "Read", "Help"], units="Writer", window=3)
assert len(network.fit(network.accumulate(rs.datasets.diary())).nodes()) == 3
cube, _ = tensor.simulate((8, 10, 6), rank=2, noise_level=0.1, seed=1)
assert tensor.parafac(rank=2).fit(cube, seed=1).cp.rank == 2

assert rs.boost_tree().fit("sex ~ .", birds).n == len(birds)

for extra, call in {
    "polars": lambda: rs.datasets.penguins("polars"),
    "lightgbm": lambda: rs.boost_tree(engine="lightgbm").fit("sex ~ .", birds),
}.items():
    try:
        call()
    except rs.MissingExtraError as error:
        assert f'"{extra}" extra' in str(error)
    else:
        raise AssertionError(f"{extra} is installed")
