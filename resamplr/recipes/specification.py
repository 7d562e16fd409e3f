"""A recipe: the roles of some columns, and the steps to learn from training rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import (
    check_column,
    check_columns,
    check_count,
    check_flag,
    preview,
    shown,
    verb,
)
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table, backend_of
from resamplr.core.errors import ArgumentError, ColumnError
from resamplr.core.interface.chaining import chained
from resamplr.core.interface.printing import Summary
from resamplr.core.interface.shared_verbs import dispatch
from resamplr.core.notes import one_warning
from resamplr.core.streams import Seed, stream_for
from resamplr.formula.design import PLAIN, Needs
from resamplr.formula.syntax import parse_formula
from resamplr.recipes.arguments import check_label
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data, Roles
from resamplr.recipes.declaring import StepList, train_steps
from resamplr.recipes.encoder import RecipeEncoder
from resamplr.recipes.learned import following
from resamplr.recipes.prepared import PreparedRecipe, bake, juice
from resamplr.recipes.roles import add_role, formula_roles, remove_role, update_role
from resamplr.recipes.sources import read_type, source_names
from resamplr.recipes.steps import (
    custom,
    dates,
    expansions,
    expressions,
    filters,
    imputation,
    levels,
    naming,
    rows,
    scaling,
    transforms,
)
from resamplr.recipes.tables import describe, find_step, list_steps, list_variables, step_table
from resamplr.recipes.text import (
    cleaning,
    features,
    hashing,
    refining,
    subwords,
    tokenizing,
    weighting,
)
from resamplr.recipes.tokens import Tokens

__all__ = ["Recipe", "prep", "recipe", "show_tokens", "summary"]


@verb
def prep(
    recipe: "Recipe[FrameT]",
    /,
    training: FrameT | None = None,
    *,
    retain: bool = True,
    seed: Seed = None,
) -> PreparedRecipe[FrameT]:
    """Learn each step from training rows.

    Parameters
    ----------
    training : DataFrame, optional
        By default the data that the recipe was written with.
    retain : bool, default True
        Keep the processed rows, for `juice`.
    seed : int or numpy.random.Generator, optional
        For the steps that draw rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_center("bill_depth_mm").prep().tidy(1).round(2)
               terms  value        id
    0  bill_depth_mm  17.15  center_1
    """
    if not isinstance(recipe, Recipe):
        raise ArgumentError(f"prep() needs a recipe that is not yet prepared, not {shown(recipe)}.")
    table = recipe.table if training is None else snapshot(training, arg="training")
    if not table.n:
        raise ArgumentError("This recipe has lost its rows to butcher(). Give them as `training`.")
    stream = stream_for(seed)
    with one_warning(), following(stream):
        given = recipe.read(table)
        steps, data = train_steps(recipe.steps, given, stream.entropy() % 2**31)
    prepared = PreparedRecipe.of(steps, given.outline(), data, table.n, recipe.strings_as_factors)
    return replace(prepared, retained=(table, data) if check_flag(retain, arg="retain") else None)


@verb
def show_tokens(recipe: "Recipe", /, var: str, n: int = 6) -> list[list[str]]:
    """The tokens that a recipe makes of the first `n` rows of its data, in the column `var`.

    Examples
    --------
    >>> import resamplr as rs
    >>> art = rs.recipe("~ medium", rs.datasets.tate_text())
    >>> art.step_tokenize("medium").show_tokens("medium", n=2)[1]
    ['etching', 'on', 'paper']
    """
    first = np.arange(check_count(n, arg="n"))
    retained = prep(recipe).retained
    assert retained is not None
    data = retained[1]
    column = data[check_column(var, data.columns, arg="var")]
    if not isinstance(column, Tokens):
        raise ArgumentError(
            f"`var` names {var!r}, which holds {column.holds}.\nAdd step_tokenize() first."
        )
    return column.take(first[: len(data)]).lists()


def summary(x: object, /, *args: object, **kwargs: object) -> Frame:
    """The type, role and source of each column of a recipe; or a confusion matrix's metrics.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.summary(rs.recipe("sex ~ bill_depth_mm", rs.datasets.penguins()))
            variable    type       role    source
    0  bill_depth_mm  double  predictor  original
    1            sex  factor    outcome  original
    """
    needs = "a recipe or a confusion matrix (for a fit, use tidy or glance)"
    return dispatch("summary", x, needs, args, kwargs)


@dataclass(frozen=True, eq=False, repr=False)
class Recipe(StepList, Generic[FrameT]):
    """Columns with roles, and steps that have not learned anything yet; see `recipe`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).step_ns("body_mass_g", deg_free=rs.tune())
    Recipe: 6 predictors, 1 outcome, 1 step
    step     columns      settings
    step_ns  body_mass_g  deg_free=tune()
    """

    table: Table[FrameT]
    strings_as_factors: bool = True
    dotted: frozenset[str] = frozenset()
    frequencies: Floats | None = None
    model_formula: str | None = None

    prep = prep
    show_tokens = show_tokens
    bake = chained(lambda: bake)  # these two say to call prep() first
    juice = chained(lambda: juice)
    update_role = update_role
    add_role = add_role
    remove_role = remove_role
    fit_resamples = chained(lambda: resamplr.fit_resamples)
    tune_grid = chained(lambda: resamplr.tune_grid)
    tune_race_anova = chained(lambda: resamplr.tune_race_anova)
    tune_race_win_loss = chained(lambda: resamplr.tune_race_win_loss)
    tune_bayes = chained(lambda: resamplr.tune_bayes)
    tune_sim_anneal = chained(lambda: resamplr.tune_sim_anneal)
    last_fit = chained(lambda: resamplr.last_fit)
    finalize_recipe = chained(lambda: resamplr.finalize_recipe)
    extract_parameter_set_dials = chained(lambda: resamplr.extract_parameter_set_dials)
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)

    step_center = scaling.step_center
    step_scale = scaling.step_scale
    step_normalize = scaling.step_normalize
    step_range = scaling.step_range
    step_log = transforms.step_log
    step_sqrt = transforms.step_sqrt
    step_YeoJohnson = transforms.step_YeoJohnson
    step_BoxCox = transforms.step_BoxCox
    step_orderNorm = transforms.step_orderNorm
    step_dummy = levels.step_dummy
    step_other = levels.step_other
    step_novel = levels.step_novel
    step_unknown = levels.step_unknown
    step_relevel = levels.step_relevel
    step_string2factor = levels.step_string2factor
    step_num2factor = levels.step_num2factor
    step_bin2factor = levels.step_bin2factor
    step_integer = levels.step_integer
    step_regex = levels.step_regex
    step_cut = levels.step_cut
    step_discretize = levels.step_discretize
    step_lencode_glm = levels.step_lencode_glm
    step_lencode_mixed = levels.step_lencode_mixed
    step_rm = filters.step_rm
    step_zv = filters.step_zv
    step_nzv = filters.step_nzv
    step_corr = filters.step_corr
    step_lincomb = filters.step_lincomb
    step_select = naming.step_select
    step_rename = naming.step_rename
    step_rename_at = naming.step_rename_at
    step_naomit = rows.step_naomit
    step_downsample = rows.step_downsample
    step_upsample = rows.step_upsample
    step_smote = rows.step_smote
    step_rose = rows.step_rose
    step_filter = rows.step_filter
    step_impute_mean = imputation.step_impute_mean
    step_impute_median = imputation.step_impute_median
    step_impute_mode = imputation.step_impute_mode
    step_impute_knn = imputation.step_impute_knn
    step_impute_linear = imputation.step_impute_linear
    step_impute_bag = imputation.step_impute_bag
    step_indicate_na = imputation.step_indicate_na
    step_ns = expansions.step_ns
    step_bs = expansions.step_bs
    step_poly = expansions.step_poly
    step_pca = expansions.step_pca
    step_spline_natural = expansions.step_spline_natural
    step_spline_b = expansions.step_spline_b
    step_pls = expansions.step_pls
    step_ica = expansions.step_ica
    step_kpca = expansions.step_kpca
    step_umap = expansions.step_umap
    step_date = dates.step_date
    step_time = dates.step_time
    step_holiday = dates.step_holiday
    step_harmonic = dates.step_harmonic
    step_lag = dates.step_lag
    step_window = dates.step_window
    step_mutate = expressions.step_mutate
    step_interact = expressions.step_interact
    step_sklearn = custom.step_sklearn
    step_tokenize = tokenizing.step_tokenize
    step_tokenize_bpe = subwords.step_tokenize_bpe
    step_tokenize_wordpiece = subwords.step_tokenize_wordpiece
    step_stopwords = refining.step_stopwords
    step_stem = refining.step_stem
    step_ngram = refining.step_ngram
    step_tokenfilter = refining.step_tokenfilter
    step_tokenmerge = refining.step_tokenmerge
    step_tf = weighting.step_tf
    step_tfidf = weighting.step_tfidf
    step_texthash = hashing.step_texthash
    step_dummy_hash = hashing.step_dummy_hash
    step_textfeature = features.step_textfeature
    step_clean_levels = cleaning.step_clean_levels
    step_clean_names = cleaning.step_clean_names

    def butcher(self) -> Self:
        """Without the rows that it was written with."""
        return replace(self, table=self.table.take(np.empty(0, dtype=np.intp)), frequencies=None)

    def counting(self, frequencies: Floats) -> Self:
        """For one table, whose rows count this often when steps learn."""
        return replace(self, frequencies=frequencies)

    def encoder(
        self, table: Table, *, exclude: Collection[str] = (), needs: Needs = PLAIN
    ) -> RecipeEncoder:
        """Bind to a table, whose columns `exclude` are not to be taken as predictors."""
        data = replace(self.read(table, exclude), dotted=self.dotted)
        return RecipeEncoder(self.steps, data, self.strings_as_factors, needs, self.model_formula)

    def read(self, table: Table, exclude: Collection[str] = ()) -> Data:
        """Training rows as the first step sees them, once the recipe is ready to learn."""
        if found := self.tunable():
            step, arg = next(iter(found.values()))
            raise ArgumentError(
                f"`{arg}` of {step}() is still tune(), so the recipe cannot be prepared.\n"
                "Search with tune_grid(), then finalize_workflow(); or give it a value."
            )
        given = self.inputs.roles
        needed = [name for name in given if {PREDICTOR, OUTCOME} & {*given[name]}]
        if absent := [name for name in needed if not source_names(table, name)]:
            raise ColumnError(
                f"The data lacks {preview(absent)}, which the recipe was written with.\n"
                f"Its columns are: {preview(table.names)}."
            )
        return Data.read(
            table,
            {
                name: ("case_weights",) if name in exclude and PREDICTOR in held else held
                for name, held in given.items()
                if source_names(table, name)
            },
            self.frequencies,
        )

    @verb
    def tidy(self, number: int | None = None, id: str | None = None) -> FrameT:
        """A row per step; or the terms of the step with a `number` (from 1) or an `id`."""
        cards = [step.card for step in self.steps]
        if number is None and id is None:
            return list_steps(cards, self.inputs, trained=False)
        card = cards[find_step(cards, number, id)]
        return step_table(card, {"terms": card.terms}, self.inputs)

    @verb
    def summary(self, original: bool = False) -> FrameT:
        """The type and role of each column. Before `prep`, all are original."""
        return list_variables(self.inputs, self.inputs.columns)

    def _summary(self) -> Summary:
        return describe("Recipe", self.inputs, [step.card for step in self.steps])


@verb
def recipe(
    formula: str | FrameT | None = None,
    data: str | FrameT | None = None,
    *,
    vars: Sequence[str] | None = None,
    roles: Sequence[str | None] | None = None,
    strings_as_factors: bool = True,
) -> Recipe[FrameT]:
    """Start a recipe: steps that are learned from analysis rows alone, and replayed on any others.

    The formula and the frame may come in either order.

    Parameters
    ----------
    formula : str, optional
        Outcomes and predictors by name, as in "y ~ .". Without it, columns have no role.
    data : DataFrame
        It gives the names and types of the columns, and the rows that `prep` uses by default.
    vars, roles : list of str, optional
        In place of a formula: the columns to use, and a role for each.
    strings_as_factors : bool, default True
        Whether `bake` returns text predictors and outcomes as categories.

    Examples
    --------
    >>> import resamplr as rs
    >>> (
    ...     rs.recipe("Sale_Price ~ Gr_Liv_Area + Bldg_Type", rs.datasets.ames())
    ...     .step_log("Gr_Liv_Area", base=10)
    ...     .step_dummy(rs.all_nominal_predictors())
    ... )
    Recipe: 2 predictors, 1 outcome, 2 steps
    step        columns                   settings
    step_log    Gr_Liv_Area               base=10
    step_dummy  all_nominal_predictors()
    """
    if backend_of(formula):
        formula, data = data, formula
    table: Table = snapshot(data)
    if formula is not None and (vars is not None or roles is not None):
        raise ArgumentError("Give either a formula, or `vars` and `roles`, not both.")
    given = (
        _listed_roles(table, vars, roles)
        if formula is None
        else formula_roles(formula, table.names)
    )
    flag = check_flag(strings_as_factors, arg="strings_as_factors")
    named = given if formula is None else parse_formula(formula)[1].names()
    dotted = frozenset(given).difference(named)
    types = {name: read_type(table, name) for name in given}
    inputs = Data(types, given, np.arange(table.n), table.backend).outline()
    return Recipe(inputs, (), table, flag, dotted)


def _listed_roles(
    table: Table, vars: Sequence[str] | None, roles: Sequence[str | None] | None
) -> Roles:
    names = table.names if vars is None else check_columns(vars, table.names, arg="vars")
    if roles is None:
        return dict.fromkeys(names, ())
    if not isinstance(roles, list | tuple) or len(roles) != len(names):
        raise ArgumentError(
            f"`roles` must list a role for each of the {len(names)} columns, not {shown(roles)}."
        )
    return {
        name: () if role is None else (check_label(role, arg="roles"),)
        for name, role in zip(names, roles, strict=True)
    }
