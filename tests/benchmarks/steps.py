"""Single steps under resampling, beside their equals in scikit-learn, or else in R."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.ensemble import BaggingRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import (
    KBinsDiscretizer,
    QuantileTransformer,
    SplineTransformer,
    TargetEncoder,
)

import resamplr as rs
from tests.benchmarks.harness import Case

SIZES = ["Gr_Liv_Area", "Year_Built", "Total_Bsmt_SF", "Garage_Area", "Latitude", "Longitude"]
KINDS = ["Neighborhood", "MS_SubClass", "Exterior_1st"]
ALL = rs.all_predictors()


class PlsScores(PLSRegression):
    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


def imputer(model):
    """One model of the one column with gaps."""
    return IterativeImputer(model, max_iter=1, skip_complete=True)


def jobs():
    """Each step's predictors, its use, its equal, and the ratio to reach: 1 where it wraps that."""
    splines = SplineTransformer(4, knots="quantile", extrapolation="continue", include_bias=False)
    gappy = ["Gappy", *SIZES[1:]]
    return {
        "smote": (SIZES, lambda r: r.step_smote("y"), SMOTE(random_state=1), 2),
        "rose": (
            SIZES,
            lambda r: r.step_rose("y"),
            RandomOverSampler(shrinkage=1, random_state=1),
            2,
        ),
        "pls": (SIZES, lambda r: r.step_pls(ALL, num_comp=3), PlsScores(3), 2),
        "ica": (SIZES, lambda r: r.step_ica(ALL), FastICA(5, random_state=1), 1),
        "kpca": (SIZES, lambda r: r.step_kpca(ALL), KernelPCA(5, kernel="rbf", gamma=0.2), 1),
        "lencode_glm": (KINDS, lambda r: r.step_lencode_glm(ALL), TargetEncoder(smooth=0), 2),
        "lencode_mixed": (KINDS, lambda r: r.step_lencode_mixed(ALL), TargetEncoder(), 2),
        "impute_linear": (
            gappy,
            lambda r: r.step_impute_linear("Gappy"),
            imputer(LinearRegression()),
            2,
        ),
        "impute_bag": (
            gappy,
            lambda r: r.step_impute_bag("Gappy"),
            imputer(BaggingRegressor(n_estimators=25)),
            2,
        ),
        "discretize": (
            SIZES,
            lambda r: r.step_discretize(ALL),
            KBinsDiscretizer(4, encode="onehot-dense"),
            2,
        ),
        "orderNorm": (
            SIZES,
            lambda r: r.step_orderNorm(ALL),
            QuantileTransformer(output_distribution="normal"),
            2,
        ),
        "spline_b": (
            SIZES,
            lambda r: r.step_spline_b(ALL, deg_free=5),
            make_column_transformer((splines, SIZES)),
            2,
        ),
    }


def jobs_in_r():
    """Where scikit-learn has no equal: the predictors, the step here, and the step in R."""
    sizes = ["small", "middling", "large"]
    return {
        "holiday": ("Sold", lambda r: r.step_holiday("Sold"), "step_holiday(Sold)"),
        "time": ("Sold", lambda r: r.step_time("Sold"), "step_time(Sold)"),
        "harmonic": (
            "Mo_Sold",
            lambda r: r.step_harmonic("Mo_Sold", frequency=[1, 2], cycle_size=12),
            "step_harmonic(Mo_Sold, frequency = c(1, 2), cycle_size = 12)",
        ),
        "spline_natural": (  # step_ns spans the same curves, and needs no splines2
            " + ".join(SIZES[1:]),
            lambda r: r.step_spline_natural(ALL, deg_free=4),
            "step_ns(all_predictors(), deg_free = 4)",
        ),
        "indicate_na": (
            "Gappy",
            lambda r: r.step_indicate_na("Gappy", keep_original_cols=False),
            "step_indicate_na(Gappy, keep_original_cols = FALSE)",
        ),
        "cut": (
            "Year_Built",
            lambda r: r.step_cut("Year_Built", breaks=[-1, 0, 1], include_outside_range=True),
            "step_cut(Year_Built, breaks = c(-1, 0, 1), include_outside_range = TRUE)",
        ),
        "regex": (
            "Fence",
            lambda r: r.step_regex("Fence", pattern="Privacy", keep_original_cols=False),
            "step_regex(Fence, pattern = 'Privacy', keep_original_cols = FALSE)",
        ),
        "relevel": (
            "Bldg_Type",
            lambda r: r.step_relevel("Bldg_Type", ref_level="OneFam"),
            "step_relevel(Bldg_Type, ref_level = 'OneFam')",
        ),
        "integer": ("Year_Sold", lambda r: r.step_integer("Year_Sold"), "step_integer(Year_Sold)"),
        "string2factor": (
            "Fence",
            lambda r: r.step_string2factor("Fence"),
            "step_string2factor(Fence)",
        ),
        "num2factor": (
            "Size",
            lambda r: r.step_num2factor("Size", levels=sizes),
            f"step_num2factor(Size, levels = c{tuple(sizes)})",
        ),
        "bin2factor": ("Cooled", lambda r: r.step_bin2factor("Cooled"), "step_bin2factor(Cooled)"),
        "select": ("Latitude + Size", lambda r: r.step_select("y", "Size"), "step_select(y, Size)"),
        "filter": (
            "Latitude",
            lambda r: r.step_filter("Latitude < 1"),
            "step_filter(Latitude < 1)",
        ),
        "rename": (
            "Latitude",
            lambda r: r.step_rename(north="Latitude"),
            "step_rename(north = Latitude)",
        ),
        "rename_at": (
            "Latitude",
            lambda r: r.step_rename_at(ALL, fn=str.upper),
            "step_rename_at(all_predictors(), fn = toupper)",
        ),
    }


def in_r(houses, folds, jobs):
    """For each job, R's score with the time that R measured."""
    labels = np.empty(len(houses), int)
    for k, split in enumerate(folds):
        labels[split.out_id] = k
    listed = [{"formula": f"y ~ {terms}", "step": step} for terms, _, step in jobs]
    with tempfile.TemporaryDirectory() as folder:
        houses.to_csv(Path(folder, "houses.csv"), index=False)
        pd.DataFrame(listed).to_csv(Path(folder, "jobs.csv"), index=False)
        np.savetxt(Path(folder, "folds.txt"), labels)
        printed = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), folder])
    for error, seconds in np.loadtxt(printed.splitlines()):
        peer = partial(float, error)
        peer.seconds, peer.megabytes = seconds, np.nan
        yield peer


def ours(add_step, houses, folds, terms="."):
    classes = houses["y"].dtype == bool
    model, metric = (rs.logistic_reg(), rs.roc_auc) if classes else (rs.linear_reg(), rs.rmse)
    results = folds.fit_resamples(
        model, add_step(rs.recipe(f"y ~ {terms}", houses)), metrics=metric, seed=1
    )
    return results.collect_metrics()["mean"].item()


def theirs(transformer, houses, folds):
    classes = houses["y"].dtype == bool
    model = LogisticRegression(C=np.inf) if classes else LinearRegression()
    scoring = "roc_auc" if classes else "neg_root_mean_squared_error"
    pipeline, x = make_pipeline(transformer, model), houses.drop(columns="y")
    return abs(cross_val_score(pipeline, x, houses["y"], cv=folds, scoring=scoring).mean())


def cases():
    ames = rs.datasets.ames()
    ames[SIZES] = (ames[SIZES] - ames[SIZES].mean()) / ames[SIZES].std()
    ames["Gappy"] = ames["Gr_Liv_Area"].mask(np.random.default_rng(1).random(len(ames)) < 0.1)
    for step, (names, add_step, transformer, goal) in jobs().items():
        y = (
            ames["Central_Air"] == "N"
            if step in ("smote", "rose")
            else np.log10(ames["Sale_Price"])
        )
        houses = ames[names].assign(y=y)[:: 3 if step == "kpca" else 1]
        folds = rs.vfold_cv(houses, v=10, seed=1)
        yield Case(
            f"step_{step}, {len(houses):,} rows, 10 folds",
            partial(ours, add_step, houses, folds),
            partial(theirs, transformer, houses, folds),
            "scikit-learn pipeline",
            partial(np.testing.assert_allclose, rtol=0.05),
            goal,
        )
    if shutil.which("Rscript"):
        yield from beside_r(ames)
    yield beside_umap(ames)


def beside_r(ames):
    seconds = np.random.default_rng(2).integers(24 * 365 * 5 * 3600, size=len(ames))
    houses = ames[[*SIZES, "Gappy", "Mo_Sold", "Year_Sold", "Bldg_Type"]].assign(
        y=np.log10(ames["Sale_Price"]),
        Sold=pd.Timestamp("2006-01-01", tz="UTC") + pd.to_timedelta(seconds, "s"),
        Fence=ames["Fence"].astype(str),
        Size=np.digitize(ames["Gr_Liv_Area"], [-0.5, 0.5]) + 1,
        Cooled=(ames["Central_Air"] == "Y").astype(int),
    )
    folds, jobs = rs.vfold_cv(houses, v=10, seed=1), jobs_in_r()
    peers = list(in_r(houses, folds, jobs.values()))
    for (step, (terms, add_step, _)), peer in zip(jobs.items(), peers, strict=True):
        yield Case(
            f"step_{step}, {len(houses):,} rows, 10 folds",
            partial(ours, add_step, houses, folds, terms),
            peer,
            "R's recipes",
            partial(np.testing.assert_allclose, rtol=1e-6),
        )


def beside_umap(ames):
    from umap import UMAP

    houses = ames[SIZES].assign(y=np.log10(ames["Sale_Price"]))[::3]
    folds = rs.vfold_cv(houses, v=3, seed=1)
    peer = partial(theirs, UMAP(n_components=4, min_dist=0.01, random_state=1), houses, folds)
    peer()  # which compiles it for both
    return Case(
        f"step_umap, {len(houses):,} rows, 3 folds",
        partial(ours, lambda r: r.step_umap(ALL, num_comp=4), houses, folds),
        peer,
        "umap-learn pipeline",
        partial(np.testing.assert_allclose, rtol=0.2),  # two random embeddings
        goal=1,
    )
