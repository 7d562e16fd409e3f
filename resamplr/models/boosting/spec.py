"""The model `boost_tree`, and the readings of its arguments that its engines share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Bools
from resamplr.core.checks import check_count, check_flag, check_number, is_number, plural, verb
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.limits import check_limit
from resamplr.formula.design import Needs
from resamplr.models.engines.estimators import check_known
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, positive, setting
from resamplr.models.trees.specs import within_width

__all__ = ["boost_tree"]

OWN_OPTIONS = ("counts", "enable_categorical", "event_level", "validation")
"""The engine arguments that are read here, and reach no library."""


def _count_or_share(value: Any, *, arg: str) -> float:
    return float(value) if is_number(value) and 0 < value < 1 else check_count(value, arg=arg)


class BoostTree(Spec):
    label = "Boosted trees"

    mtry: float | None = setting(_count_or_share)
    trees: int | None = count()
    min_n: int | None = count()
    tree_depth: int | None = count()
    learn_rate: float | None = positive()
    loss_reduction: float | None = amount()
    sample_size: float | None = positive(maximum=1)
    stop_iter: int | None = count()

    @property
    def needs(self) -> Needs:
        given, needs = self.engine_args, super().needs
        # XGBoost's exact search and its linear booster know no categories.
        exact = given.get("tree_method") == "exact" or given.get("booster") == "gblinear"
        dummies = exact or not given.get("enable_categorical", True)
        return replace(needs, predictors="dense") if dummies else needs

    def check_options(self) -> None:
        """Refuse `OWN_OPTIONS` that are impossible or would change nothing."""
        given = self.engine_args
        check_flag(given.get("enable_categorical", True), arg="enable_categorical")
        counts = check_flag(given.get("counts", True), arg="counts")
        if self.mtry and (self.mtry < 1 if counts else self.mtry > 1):
            raise ArgumentError(
                f"`mtry` is {self.mtry}, but it must be a {'count' if counts else 'share'}.\n"
                f"Change it, or give set_engine() counts={not counts}."
            )
        if self.validation() and "validation" in given and not self.stop_iter:
            raise ArgumentError("`validation` has no effect without `stop_iter`.\nGive both.")
        if not self.stop_iter:
            check_limit("cells", 100 * (self.trees or 0), what="The model", fix="Use fewer trees")

    def validation(self) -> float:
        """The share of rows that `stop_iter` watches; at 0 it watches those that are fitted on."""
        share = check_number(self.engine_args.get("validation", 0.1), arg="validation", minimum=0)
        if share >= 1:
            raise ArgumentError(f"`validation` must be a share below 1, not {share:g}.")
        return share

    def watched(self, sample: Sample, seed: int) -> Bools:
        """The rows set aside for `stop_iter`. All the copies of a row go to one side."""
        if not (self.stop_iter and self.validation()):
            return np.zeros(len(sample.y), dtype=bool)
        _, first, copies = np.unique(sample.design.rows, return_index=True, return_inverse=True)
        original = np.argsort(np.argsort(first))[copies]
        held = np.random.default_rng(seed).permutation(len(first)) < self.validation() * len(first)
        if sample.has_classes:  # every class stays in the fit
            held[original[np.unique(sample.y, return_index=True)[1]]] = False
        if held.all() or not held.any():
            raise ModelError(
                f"`stop_iter` cannot set aside a share of {plural(len(first), 'row')}.\n"
                "Leave it out, or change the engine argument `validation`."
            )
        return held[original]

    def columns_tried(self, sample: Sample) -> int:
        """`mtry` as a count, or all the columns if there are fewer."""
        if not self.engine_args.get("counts", True):
            return max(int((self.mtry or 1) * sample.width), 1)
        return within_width(int(self.mtry or sample.width), sample)

    def library_arguments(self, names: Mapping[str, str], library: str) -> dict[str, Any]:
        """The engine's arguments under their own names. `names` has those of every alias."""
        mains = {names[own]: main for main, own in self.engine_spec().arguments.items() if own}
        spelt: dict[str, str] = {}
        for alias in self.engine_args:
            if alias in OWN_OPTIONS:
                continue
            check_known(alias, [*names, *OWN_OPTIONS], library)
            main = mains.get(name := names[alias])
            if main == "stop_iter":
                raise ArgumentError(f"`{alias}` has no rows to watch.\nGive `stop_iter` instead.")
            if other := main if main and getattr(self, main) is not None else spelt.get(name):
                raise ArgumentError(f"`{alias}` would override `{other}`.\nGive only one of them.")
            spelt[name] = alias
        return {name: self.engine_args[alias] for name, alias in spelt.items()}


@verb
def boost_tree(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: float | None = None,
    trees: int | None = None,
    min_n: int | None = None,
    tree_depth: int | None = None,
    learn_rate: float | None = None,
    loss_reduction: float | None = None,
    sample_size: float | None = None,
    stop_iter: int | None = None,
) -> BoostTree:
    """Gradient boosting. The defaults are parsnip's for XGBoost, and LightGBM's own for it.

    Parameters
    ----------
    engine : {"xgboost", "lightgbm", "sklearn"}, default "xgboost"
        The first two split factors as factors and take missing values. LightGBM is an extra.
    mtry : int, optional
        The predictors tried at each split; by default all. With the engine argument
        ``counts=False``, their share.
    trees : int, default 15
    min_n : int, default 1
        The rows that a leaf needs; for XGBoost, their summed second derivatives.
    tree_depth : int, default 6
    learn_rate : float, default 0.3
    loss_reduction : float, default 0
        The fall in the summed loss that a split must bring.
    sample_size : float, default 1
        The share of rows that each tree is grown on.
    stop_iter : int, optional
        Stop after so many trees without gain on a tenth of the training rows, which is set aside.
        The engine argument `validation` changes that share; at 0, the training loss is watched.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.boost_tree(trees=5).fit("Sale_Price ~ Lot_Area + Street", rs.datasets.ames())
    >>> fit.extract_fit_engine().get_booster().feature_names
    ['Lot_Area', 'Street']
    """
    return BoostTree(**locals())
