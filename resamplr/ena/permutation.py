"""A test of a fitted axis that allows for its having been fitted."""

from dataclasses import dataclass

import numpy as np

from resamplr import ArgumentError, DataError, ModelError, note
from resamplr.ena import statistics
from resamplr.ena.counts.tables import constant_columns, key_codes
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.guides import Guide, check_variable
from resamplr.ena.geometry.rotations import Networks, Reader
from resamplr.ena.trained import TrainedRotation
from resamplr.extend.arrays import Floats, Ints, blas_for
from resamplr.extend.checks import check_count, check_limit, preview
from resamplr.extend.frames import Frame
from resamplr.extend.verbs import Seed, gathering, stream_for, verb


@verb
def permutation_test(
    model: EnaFit,
    /,
    times: int = 999,
    *,
    strata: str | None = None,
    group: str | None = None,
    seed: Seed = None,
    n_jobs: int | None = None,
) -> Frame:
    """Test the leading axes by shuffling the units' metadata and fitting the rotation again.

    The statistic is `r2` for formula and means axes, and `kruskal_h` for the others. All of the
    rotation's variables move together, so the null hypothesis is that none is related to the
    networks. To test one given another, put the other in `strata`.

    Parameters
    ----------
    times : int, default 999
        How many shuffles to make. The least p-value is ``1 / (times + 1)``.
    strata : str, optional
        Shuffle only within the groups of this column, such as each writer's weeks.
    group : str, optional
        Shuffle whole groups of this column, such as writers, whose units share their metadata.
    seed : int or numpy.random.Generator, optional
    n_jobs : int, optional
        Worker processes. The result does not depend on it.

    Returns
    -------
    DataFrame
        For each leading axis: its `term`, the `.metric`, its `statistic`, the mean of that over
        the shuffles (`null_mean`), how many shuffles could be fitted (`n`) and the `p.value`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rotation = rs.ena.means_rotation(("Cohort", "Solo", "Mentored"))
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help"], "Writer", window=2, rotation=rotation)
    >>> model = spec.fit(spec.accumulate(rs.datasets.diary()))
    >>> model.permutation_test(99, seed=1)["p.value"].item()
    0.01
    """
    from resamplr.extend.running import run_each  # the runner loads only when it is needed
    from resamplr.extend.tails import permutation_columns

    guides, rotation = check_fit(model).guides, model.model.rotation
    if not guides or (guides[0].design is None and guides[0].groups is None):
        raise ArgumentError(
            f"{rotation!r} uses none of these units' metadata, so there is nothing to shuffle.\n"
            "Its axes can be tested as they are: see axes(group=...) and compare_groups()."
        )
    if isinstance(rotation, TrainedRotation) and model.chosen:
        raise ArgumentError("These are the trained model's own units. Test that model instead.")
    times = check_count(times, arg="times")
    check_limit("resamples", times, what="This test", fix="Lower `times`")
    with gathering():
        read = rotation.reader(model.table)
    job = _Shuffle(model, read, *_blocks(model, strata, group))
    seeds = stream_for(seed).integers(2**31 - 1, times)
    observed = _statistics(model.networks, model.space.axes, guides)
    with blas_for(model.networks.size):
        null = np.array(list(run_each(job, seeds.tolist(), n_jobs)))
    columns = permutation_columns(observed, null, "greater")
    if failed := times - columns["n"].min():
        note(f"{failed:,} of {times:,} shuffles could not be fitted, and are left out.")
    return model.table.frame(
        {
            "axis": np.arange(1, len(guides) + 1),
            "term": [guide.term for guide in guides],
            ".metric": ["kruskal_h" if guide.design is None else "r2" for guide in guides],
            **columns,
        }
    )


@dataclass(frozen=True, eq=False)
class _Shuffle:
    """Each unit takes the metadata of the `leaders` row of another `block` in its stratum."""

    fit: EnaFit
    read: Reader
    block: Ints
    leaders: Ints
    stratum: Ints

    def __call__(self, seed: int) -> Floats:
        fit, draws = self.fit, np.random.default_rng(seed).random(len(self.leaders))
        donors = np.empty_like(self.leaders)
        donors[np.argsort(self.stratum, kind="stable")] = np.argsort(self.stratum + draws)
        model, found = fit.model, np.full(len(fit.guides), np.nan)
        networks = Networks(fit.networks, fit.space.nodes, model.graph, model.convention)
        with gathering():
            try:
                axes, guides = fit.space.axes, self.read(fit.rows[self.leaders[donors][self.block]])
                if fit.chosen:
                    axes, guides = model.rotation.axes(networks, guides)
            except (DataError, ModelError):
                return found
        scores = iter(zip(guides, _statistics(fit.networks, axes, guides), strict=True))
        for k, wanted in enumerate(fit.guides):
            found[k] = next((score for guide, score in scores if guide.term == wanted.term), np.nan)
        return found


def _statistics(x: Floats, axes: Floats, guides: list[Guide]) -> Floats:
    found = np.full(len(guides), np.nan)
    for k, guide in enumerate(guides):
        if guide.design is not None:
            found[k] = statistics.explained(guide.design, x @ axes[k])[0]
        elif guide.groups is not None:
            found[k] = statistics.kruskal_h(x @ axes[k], guide.groups)
    return found


def _blocks(fit: EnaFit, strata: str | None, group: str | None) -> tuple[Ints, Ints, Ints]:
    table, used = fit.table.take(fit.rows), fit.model.rotation.variables()
    within = [] if strata is None else [check_variable(table, strata, arg="strata")]
    stratum, first = key_codes(table, within, arg="strata")
    block = leaders = np.arange(table.n)
    if group is not None:
        block, leaders = key_codes(table, [check_variable(table, group)], arg="group")
        same = constant_columns(table, [*used, *within], leaders[block])
        if varying := [name for name in (*used, *within) if name not in same]:
            raise DataError(
                f"{preview(varying)} varies within {group!r}, so whole groups cannot be shuffled.\n"
                f"To shuffle within them, write strata={group!r}."
            )
    if within and used and constant_columns(table, used, first[stratum]) == used:
        raise DataError(
            f"{preview(used)} is constant within {strata!r}, so shuffling there changes nothing.\n"
            f"To shuffle whole groups, write group={strata!r}."
        )
    return block, leaders, stratum[leaders]
