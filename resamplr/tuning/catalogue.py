"""The parameters of the models and steps, with dials' ranges. A new one is one line here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from resamplr.core.checks import F, verb
from resamplr.models.splines.specs import PRUNE_METHODS
from resamplr.post.calibrators import EITHER
from resamplr.recipes.past import STATISTICS
from resamplr.tuning.dials import Parameter, Range, with_values

__all__ = [
    "Laplace",
    "activation",
    "buffer",
    "cal_method_class",
    "cal_method_reg",
    "class_cost",
    "cost",
    "cost_complexity",
    "deg_free",
    "degree",
    "degree_int",
    "dist_power",
    "epochs",
    "frac_common_cov",
    "frac_identity",
    "freq_cut",
    "harmonic_frequency",
    "hidden_units",
    "initial_umap",
    "learn_rate",
    "loss_reduction",
    "lower_limit",
    "max_cues",
    "max_levels",
    "max_num_terms",
    "max_times",
    "max_tokens",
    "min_dist",
    "min_n",
    "min_times",
    "min_unique",
    "mixture",
    "mtry",
    "neighbors",
    "num_breaks",
    "num_comp",
    "num_hash",
    "num_terms",
    "num_tokens",
    "over_ratio",
    "penalty",
    "predictor_prop",
    "prod_degree",
    "prune_method",
    "rbf_sigma",
    "regularization_method",
    "sample_prop",
    "scale_factor",
    "sens_weight",
    "signed_hash",
    "smoothness",
    "spline_degree",
    "stop_iter",
    "summary_stat",
    "surv_dist",
    "svm_margin",
    "target_weight",
    "threshold",
    "token",
    "tree_depth",
    "trees",
    "trim_amount",
    "under_ratio",
    "unique_cut",
    "upper_limit",
    "vocabulary_size",
    "weight",
    "weight_func",
    "weight_scheme",
    "window_size",
]

_DOCSTRING = """{label}, as a tuning parameter.

    {arguments}

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.{name}()
    {label}: {span}
    """


class _Ranged(Protocol):
    def __call__(
        self, range: Sequence[float | None] = ..., trans: str | None = ...
    ) -> Parameter: ...


def _publish(make: F, usual: Parameter, arguments: str) -> F:
    make.__name__ = make.__qualname__ = usual.name
    make.__doc__ = _DOCSTRING.format(
        name=usual.name, label=usual.label, span=usual.span(), arguments=arguments
    )
    return verb(make)


def _ranged(
    name: str,
    label: str,
    range: Range,
    trans: str | None = None,
    *,
    counts: str = "",
    whole: bool = False,
) -> _Ranged:
    """Declare a numeric parameter. It is `whole` also if its range is, and has no `trans`."""
    whole = whole or not (trans or not any(range) or any(isinstance(end, float) for end in range))
    usual = Parameter(name, label, "integer" if whole else "double", range, trans, counts=counts)

    def make(range: Sequence[float | None] = range, trans: str | None = trans) -> Parameter:
        return replace(usual, trans=trans).range_set(range)

    scale = '`range` is on the scale of `trans`: None, "log10", "log2" or "log".'
    return _publish(make, usual, scale)


def _listed(name: str, label: str, values: tuple[str | bool, ...]) -> Callable[..., Parameter]:
    """Declare a parameter that takes one of several words."""
    usual = Parameter(name, label, values=values)

    def make(values: Sequence[Any] = values) -> Parameter:
        return with_values(usual, values)

    return _publish(make, usual, "`values` lists those to try.")


Laplace = _ranged("Laplace", "Laplace correction", (0.0, 3.0))
activation = _listed("activation", "Activation function", ("linear", "relu", "sigmoid", "tanh"))
buffer = _ranged("buffer", "Half the width of an equivocal zone", (0.0, 0.5))
cal_method_class = _listed("cal_method_class", "Calibration method", ("logistic", "beta", *EITHER))
cal_method_reg = _listed("cal_method_reg", "Calibration method", ("linear", *EITHER))
class_cost = _ranged("class_cost", "Cost of missing the event", (0.2, 5.0))
cost = _ranged("cost", "Cost of a margin violation", (-10, 5), "log2")
cost_complexity = _ranged("cost_complexity", "Cost of a tree's complexity", (-10, -1), "log10")
deg_free = _ranged("deg_free", "Degrees of freedom", (1, 5))
degree = _ranged("degree", "Polynomial degree", (1.0, 3.0))
degree_int = _ranged("degree_int", "Whole polynomial degree", (1, 3))
dist_power = _ranged("dist_power", "Order of the Minkowski distance", (1.0, 2.0))
epochs = _ranged("epochs", "Number of epochs", (10, 1000))
frac_common_cov = _ranged("frac_common_cov", "Share of the pooled covariance", (0.0, 1.0))
frac_identity = _ranged("frac_identity", "Share of the identity matrix", (0.0, 1.0))
freq_cut = _ranged("freq_cut", "Ratio of the two commonest values", (5.0, 25.0))
harmonic_frequency = _ranged("harmonic_frequency", "Waves in a cycle", (0.01, 1.0))
hidden_units = _ranged("hidden_units", "Number of hidden units", (1, 10))
initial_umap = _listed("initial_umap", "Start of UMAP", ("spectral", "random", "pca"))
learn_rate = _ranged("learn_rate", "Learning rate", (-10, -1), "log10")
loss_reduction = _ranged("loss_reduction", "Least gain from a split", (-10, 1.5), "log10")
lower_limit = _ranged("lower_limit", "Lowest prediction", (None, None))
max_num_terms = _ranged("max_num_terms", "Most terms before pruning", (20, 200))
min_dist = _ranged("min_dist", "Least distance between points", (-4, 0), "log10")
min_n = _ranged("min_n", "Fewest rows in a node", (2, 40))
min_unique = _ranged("min_unique", "Fewest distinct values for a bin", (5, 15))
mixture = _ranged("mixture", "Lasso share of the penalty", (0.0, 1.0))
mtry = _ranged("mtry", "Number of sampled predictors", (1, None), counts="columns")
neighbors = _ranged("neighbors", "Number of neighbours", (1, 10))
num_breaks = _ranged("num_breaks", "Number of bins", (2, 10))
num_comp = _ranged("num_comp", "Number of components", (1, None), counts="columns")
num_terms = _ranged("num_terms", "Number of terms", (1, None), counts="columns")
over_ratio = _ranged("over_ratio", "Up-sampling ratio", (0.8, 1.2))
penalty = _ranged("penalty", "Amount of regularisation", (-10, 0), "log10")
predictor_prop = _ranged("predictor_prop", "Share of the predictors", (0.0, 1.0))
prod_degree = _ranged("prod_degree", "Degree of interaction", (1, 2))
prune_method = _listed("prune_method", "Pruning method", PRUNE_METHODS)
rbf_sigma = _ranged("rbf_sigma", "Sigma of the radial kernel", (-10, 0), "log10")
regularization_method = _listed(
    "regularization_method", "Shrinkage of a covariance", ("diagonal", "shrink_cov")
)
sample_prop = _ranged("sample_prop", "Share of rows sampled", (0.1, 1.0))
scale_factor = _ranged("scale_factor", "Scale factor of the polynomial kernel", (-10, -1), "log10")
smoothness = _ranged("smoothness", "Smoothness of the kernel", (0.5, 1.5))
spline_degree = _ranged("spline_degree", "Degrees of freedom of a spline", (1, 10))
stop_iter = _ranged("stop_iter", "Rounds without gain before stopping", (3, 20))
summary_stat = _listed("summary_stat", "Statistic of a window", tuple(STATISTICS))
svm_margin = _ranged("svm_margin", "Insensitive margin", (0.0, 0.2))
target_weight = _ranged("target_weight", "Weight of the outcome", (0.0, 1.0))
threshold = _ranged("threshold", "Threshold", (0.0, 1.0))
tree_depth = _ranged("tree_depth", "Tree depth", (1, 15))
trees = _ranged("trees", "Number of trees", (1, 2000))
trim_amount = _ranged("trim_amount", "Share trimmed from each end", (0.0, 0.5))
under_ratio = _ranged("under_ratio", "Down-sampling ratio", (0.8, 1.2))
upper_limit = _ranged("upper_limit", "Highest prediction", (None, None))
unique_cut = _ranged("unique_cut", "Percentage of distinct values", (0.0, 100.0))
surv_dist = _listed(
    "surv_dist", "Distribution", ("weibull", "exponential", "lognormal", "loglogistic")
)
weight_func = _listed(
    "weight_func",
    "Weighting of neighbours",
    (
        "rectangular",
        "triangular",
        "epanechnikov",
        "biweight",
        "triweight",
        "cos",
        "inv",
        "gaussian",
        "rank",
    ),
)

# Heuristics
max_cues = _ranged("max_cues", "Number of cues in a tally", (1, 10))
max_levels = _ranged("max_levels", "Levels of a fast-and-frugal tree", (1, 6))
sens_weight = _ranged("sens_weight", "Weight of sensitivity", (0.1, 0.9))

# Text
max_times = _ranged("max_times", "Most times that a token occurs", (1, 100_000))
max_tokens = _ranged("max_tokens", "Number of tokens kept", (0, 1000))
min_times = _ranged("min_times", "Fewest times that a token occurs", (0, 1000))
num_hash = _ranged("num_hash", "Number of hashed columns", (8, 12), "log2", whole=True)
num_tokens = _ranged("num_tokens", "Number of tokens in an n-gram", (1, 3))
signed_hash = _listed("signed_hash", "Signed hashes", (True, False))
token = _listed(
    "token",
    "Unit of text",
    (
        "words",
        "characters",
        "character_shingle",
        "lines",
        "ngrams",
        "paragraphs",
        "regex",
        "sentences",
        "skip_ngrams",
        "word_stems",
    ),
)
vocabulary_size = _ranged("vocabulary_size", "Number of pieces of words", (1000, 32_000))
weight = _ranged("weight", "Weight in double normalization", (-10, 0), "log10")
weight_scheme = _listed(
    "weight_scheme",
    "Weighting of counts",
    ("raw count", "binary", "term frequency", "log normalization", "double normalization"),
)
window_size = _ranged("window_size", "Size of a window", (3, 11))

_DECLARED = {
    name: make()
    for name, make in dict(globals()).items()
    if getattr(make, "__module__", "") == __name__ and name[0] != "_"
}

# Where parsnip and recipes search another range than dials' own: by step, and argument.
_SPECIAL: dict[tuple[str | None, str], Parameter] = {
    (None, "degree"): degree_int(),
    (None, "dist"): surv_dist(),
    (None, "dist_power"): dist_power((0.1, 2)),
    (None, "learn_rate"): learn_rate((-3, -0.5)),
    (None, "margin"): svm_margin(),
    (None, "mixture"): mixture((0.05, 1)),
    (None, "neighbors"): neighbors((1, 15)),
    (None, "nk"): max_num_terms(),
    (None, "num_comp"): num_comp((1, 4)),
    (None, "num_terms"): num_terms((2, 5)),
    (None, "sample_size"): sample_prop((0.5, 1)),
    ("bs", "deg_free"): spline_degree((1, 15)),
    ("bs", "degree"): degree_int((1, 2)),
    ("dummy_hash", "num_terms"): num_hash(),
    ("dummy_hash", "signed"): signed_hash(),
    ("harmonic", "frequency"): harmonic_frequency(),
    ("ica", "num_comp"): num_comp((1, 4)),
    ("impute_bag", "trees"): trees((5, 25)),
    ("impute_mean", "trim"): trim_amount(),
    ("kpca", "num_comp"): num_comp((1, 4)),
    ("ns", "deg_free"): spline_degree((1, 15)),
    ("numeric_calibration", "method"): cal_method_reg(),
    ("probability_calibration", "method"): cal_method_class(),
    ("other", "threshold"): threshold((0, 0.1)),
    ("parafac", "num_comp"): num_comp((1, 6)),
    ("pca", "num_comp"): num_comp((1, 4)),
    ("pls", "num_comp"): num_comp((1, 4)),
    ("poly", "degree"): degree_int(),
    ("spline_b", "deg_free"): spline_degree((2, 15)),
    ("spline_b", "degree"): degree_int((1, 4)),
    ("spline_natural", "deg_free"): spline_degree((2, 15)),
    ("umap", "epochs"): epochs((100, 700)),
    ("umap", "initial"): initial_umap(),
    ("umap", "min_dist"): min_dist((-4, -0.69897)),
    ("umap", "neighbors"): neighbors((5, 200)),
    ("umap", "num_comp"): num_comp((1, 4)),
    ("window", "size"): window_size(),
    ("window", "statistic"): summary_stat(),
    ("texthash", "num_terms"): num_hash(),
    ("texthash", "signed"): signed_hash(),
}


def usual_parameter(name: str, step: str | None) -> Parameter | None:
    """The range that tidymodels searches for an argument of a step, or of a model."""
    return _SPECIAL.get((step and step.removeprefix("step_"), name), _DECLARED.get(name))
