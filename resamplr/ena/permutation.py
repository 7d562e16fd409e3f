"""A test of a fitted axis that allows for its having been fitted."""

from dataclasses import dataclass

import numpy as np

from resamplr import ArgumentError, DataError, ModelError, note
from resamplr.ena import statistics
from resamplr.ena.counts.people import Id, People
from resamplr.ena.counts.tables import constant_columns
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.guides import Guide, check_variable
from resamplr.ena.geometry.rotations import Networks, Reader
from resamplr.ena.trained import TrainedRotation
from resamplr.extend.arrays import Floats, Ints, blas_for
from resamplr.extend.checks import check_count, check_limit, plural, preview
from resamplr.extend.frames import FrameT
from resamplr.extend.verbs import Seed, gathering, stream_for, verb

_FEWEST_PAIRED = 6


@verb
def permutation_test(
    model: EnaFit[FrameT],
    /,
    times: int = 999,
    *,
    strata: str | None = None,
    group: Id = None,
    seed: Seed = None,
    n_jobs: int | None = None,
) -> FrameT:
    """Test the leading axes by shuffling the units' metadata and fitting the rotation again.

    The statistic is `r2` for formula and means axes, and `kruskal_h` for the others. All of the
    rotation's variables move together, so the null hypothesis is that none is related to the
    networks. To test one given another, put the other in `strata`.

    A person's rows stay together. People exchange what is constant within them, such as a cohort.
    What varies within them, such as before and after, is tested in pairs: each person's departures
    from their own mean network are kept or reversed, which for two rows is to swap them.

    Parameters
    ----------
    times : int, default 999
        How many shuffles to make. The least p-value is ``1 / (times + 1)``.
    strata : str, optional
        Shuffle only within the groups of this column, such as schools.
    group : str, list of str or False, optional
        The columns that name the person, as `id` does in `compare_groups`. By default they are
        found from the model's `units`. False shuffles single rows.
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
    if not (guides and guides[0].reads_metadata):
        raise ArgumentError(
            f"{rotation!r} uses none of these units' metadata, so there is nothing to shuffle.\n"
            "Its axes can be tested as they are: see axes(group=...) and compare_groups()."
        )
    if isinstance(rotation, TrainedRotation) and model.chosen:
        raise ArgumentError(
            "The trained model has seen these units.\nTest that model, or fit only other units."
        )
    times = check_count(times, arg="times")
    check_limit("resamples", times, what="This test", fix="Lower `times`")
    with gathering():
        read = rotation.reader(model.table)
    job = _shuffle(model, read, strata, group)
    seeds = stream_for(seed).integers(2**31 - 1, times)
    observed = _statistics(model.networks, model.space.axes, guides, job.people)
    with blas_for(model.networks.size):
        null = np.array(list(run_each(job, seeds.tolist(), n_jobs)))
    columns = permutation_columns(observed, null, "greater")
    if failed := times - columns["n"].min():
        note(f"{failed:,} of {times:,} shuffles could not be fitted, and are left out.")
    return model.table.frame(
        {
            "axis": np.arange(1, len(guides) + 1),
            "term": [guide.label for guide in guides],
            ".metric": ["kruskal_h" if guide.design is None else "r2" for guide in guides],
            **columns,
            **({"id": [", ".join(job.people.names)] * len(guides)} if job.people.repeat else {}),
        }
    )


@dataclass(frozen=True, eq=False)
class _Shuffle:
    """Each person takes the metadata of another in their `stratum`. If that varies within people,
    they take the other's mean network instead, and keep or reverse their departures from it.
    """

    fit: EnaFit
    read: Reader
    people: People
    stratum: Ints
    means: Floats | None

    def __call__(self, seed: int) -> Floats:
        fit, people, random = self.fit, self.people, np.random.default_rng(seed)
        donors = np.empty_like(people.first)
        draws = random.random(len(people))
        donors[np.argsort(self.stratum, kind="stable")] = np.argsort(self.stratum + draws)
        x, rows = fit.networks, fit.rows
        if self.means is None:
            rows = rows[people.first[donors][people.codes]]
        else:
            signs = random.choice([-1, 1], len(people))[people.codes, None]
            x = self.means[donors[people.codes]] + signs * (x - self.means[people.codes])
        model, found = fit.model, np.full(len(fit.guides), np.nan)
        networks = Networks(x, fit.space.nodes, model.graph, model.geometry)
        with gathering():
            try:
                axes, guides = fit.space.axes, self.read(rows)
                if fit.chosen:
                    axes, guides = model.rotation.axes(networks, guides)
            except (DataError, ModelError):
                return found
        scores = iter(zip(guides, _statistics(x, axes, guides, people), strict=True))
        for k, wanted in enumerate(fit.guides):
            found[k] = next((score for guide, score in scores if guide.term == wanted.term), np.nan)
        return found


def _statistics(x: Floats, axes: Floats, guides: list[Guide], people: People) -> Floats:
    found = np.full(len(guides), np.nan)
    for k, guide in enumerate(guides):
        if guide.design is not None:
            found[k] = statistics.explained(guide.design, x @ axes[k])[0]
        elif guide.groups is not None:
            cells = people.cells(x @ axes[k], guide.groups)
            found[k] = statistics.kruskal_h(cells.values, cells.groups)
    return found


def _shuffle(fit: EnaFit, read: Reader, strata: str | None, group: Id) -> _Shuffle:
    table, used = fit.units, fit.model.rotation.variables()
    people, stratum = fit.people(used, group, arg="group"), np.zeros(table.n, dtype=np.intp)

    def shared(within: People) -> bool:
        return constant_columns(table, used, within.first[within.codes]) == used

    if strata is not None:
        layers = People.by(table, [check_variable(table, strata, arg="strata")])
        if shared(layers):
            raise DataError(
                f"{preview(used)} is constant within {strata!r}, so shuffling there changes "
                f"nothing.\nTo shuffle whole groups, write group={strata!r}."
            )
        if people.shares(layers.codes):
            stratum = layers.codes
        elif group is not None:
            raise DataError(
                f"{strata!r} varies within {preview(people.names)}, so those cannot be shuffled "
                "within it.\nLeave out `strata`, or write group=False to shuffle single rows."
            )
        elif not shared(people):  # the strata divide people, as their sessions would
            people, stratum = People.by(table, ()), layers.codes
    if shared(people):
        return _Shuffle(fit, read, people, stratum[people.first], None)
    if len(people) < _FEWEST_PAIRED:
        note(
            f"There are only {plural(len(people), 'unit')} of {preview(people.names)}, too few for "
            "a small p-value.\nIf their rows are independent of each other, write group=False."
        )
    several = np.bincount(people.codes) > 1
    stratum = 2 * stratum[people.first] + several
    return _Shuffle(fit, read, people, stratum, people.means(fit.networks))
