"""A fitted epistemic network model, and its tidy frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Any, Generic, TypeVar

import numpy as np

import resamplr
from resamplr import ArgumentError, DataError
from resamplr.ena import statistics
from resamplr.ena.counts.codes import as_names
from resamplr.ena.counts.people import Id, People
from resamplr.ena.counts.tables import widen
from resamplr.ena.geometry.guides import Guide, check_variable, group_means, read_groups
from resamplr.ena.geometry.space import Space
from resamplr.ena.settings import EnaSettings
from resamplr.ena.units import count_names, read_counts
from resamplr.extend.arrays import Bools, Floats, Ints
from resamplr.extend.checks import check_count, check_flag, plural, shown
from resamplr.extend.frames import (
    Column,
    Frame,
    FrameT,
    Table,
    Values,
    as_table,
    repeat_values,
    text_column,
)
from resamplr.extend.models import Classes, Numbers, Outcome, Prediction
from resamplr.extend.verbs import Chainable, Summary, chained, gathering, one_warning, verb

NewT = TypeVar("NewT", bound=Frame)
_MOST_COMPARED = 100


@verb
def points(model: "EnaFit[FrameT]", /, *, axes: int | None = None) -> FrameT:
    """Each unit's metadata, and its position on every axis or on the first `axes`.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> list(spec.fit(spec.accumulate(rs.datasets.diary())).points(axes=2))
    ['Writer', 'Cohort', 'Level', 'axis_1', 'axis_2']
    """
    columns = axis_columns(check_fit(model).positions[:, : _count(axes)])
    counts = count_names(model.model, model.table)
    return widen(
        model.table, [n for n in model.table.names if n not in counts], columns, model.rows
    )


@verb
def nodes(model: "EnaFit[FrameT]", /, *, axes: int | None = None) -> FrameT:
    """Each code's position, and its `weight`: half the mean weights of the edges that meet it.

    In an ordered network the weight is that of the edges which the code is the response of.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> list(spec.fit(spec.accumulate(rs.datasets.diary())).nodes(axes=2))
    ['code', 'weight', 'axis_1', 'axis_2']
    """
    space, graph = check_fit(model).space, model.model.graph
    weight = graph.node_totals(model.networks.mean(axis=0))
    places = axis_columns(space.nodes @ space.axes[: _count(axes)].T)
    return model.table.frame({"code": list(graph.codes), "weight": weight, **places})


@verb
def edges(
    model: "EnaFit[FrameT]", /, group: str | None = None, *, axes: int | None = None
) -> FrameT:
    """Each edge's ends, its mean normalised `weight`, and its loading on each axis.

    With `group`, a column of the units, there is a set of rows for each of its groups.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> list(spec.fit(spec.accumulate(rs.datasets.diary())).edges("Cohort", axes=1))
    ['group', 'edge', 'from', 'to', 'weight', 'axis_1']
    """
    graph, x = check_fit(model).model.graph, model.networks
    sets = None if group is None else model.grouping(group)[1]
    weights = x.mean(axis=0, keepdims=True) if sets is None else group_means(x, sets)
    which, edge = np.indices(weights.shape).reshape(2, -1)
    columns: dict[str, Values] = (
        {} if sets is None else {"group": repeat_values(sets.levels, which)}
    )
    columns["edge"] = repeat_values(graph.names, edge)
    for name, end in zip(("from", "to"), graph.ends, strict=True):
        columns[name] = repeat_values(graph.codes, end[edge])
    loadings = axis_columns(model.space.axes[: _count(axes)].T[edge])
    return model.table.frame({**columns, "weight": weights.ravel(), **loadings})


@verb
def axes(
    model: "EnaFit[FrameT]", /, group: str | None = None, *, id: Id = None, circular_p: bool = False
) -> FrameT:
    """Each axis's share of the variance, its coregistration, and the tests that its rotation has.

    Formula and means axes get `r2` and `adj_r2`. Groups get the Kruskal–Wallis and Brown–Forsythe
    tests; name a `group` to make those on every axis. The tests count each person once, and groups
    of the same people get Friedman's. Where `circular` is true, these very units' metadata chose
    the axes, which flatters the statistics. `id` and `circular_p` are as in `compare_groups`: where
    the groups had a say in the axes, their p-values are missing.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> list(spec.fit(spec.accumulate(rs.datasets.diary())).axes())
    ['axis', 'variance_explained', 'coregistration']
    """
    guides, circular_p = check_fit(model).guides, check_flag(circular_p, arg="circular_p")
    tested = None if group is None else model.grouping(group)
    if group is None and guides and guides[0].design is None and guides[0].groups is not None:
        tested = guides[0].variable, guides[0].groups
    testing = cache(lambda name, column: _testing(model, name, column, id))
    found = []
    with one_warning():
        for k, position in enumerate(model.positions.T):
            row: dict[str, Any] = {name: values[k] for name, values in model.overview.items()}
            own, biased = tested, False
            if k < len(guides):
                row["term"] = guides[k].label
                if (design := guides[k].design) is not None:
                    row["r2"], row["adj_r2"] = statistics.explained(design, position)
                if own is None and (column := guides[k].groups) is not None:
                    own = guides[k].variable, column
            if own is not None:
                people, biased = testing(*own)
                tests = statistics.group_tests(people.cells(position, own[1]))
                row |= _named(people) | (_without_p(tests) if biased and not circular_p else tests)
            fitted = model.is_fitted_to_metadata and (group is None or "r2" in row)
            found.append(row | ({"circular": biased or fitted} if guides else {}))
    return model.table.frame(record_columns(found))


@verb
def groups(
    model: "EnaFit[FrameT]", /, group: str | None = None, *, axes: int | None = 2, id: Id = None
) -> FrameT:
    """Each group's size, mean, deviation, median, 95% interval and coregistration, by axis.

    `group` is a column of the units; by default the rotation's groups are described. A person
    with several rows counts once, by their mean, with `id` as in `compare_groups`.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> spec.fit(spec.accumulate(rs.datasets.diary())).groups("Cohort", axes=1)["n"].tolist()
    [12, 12]
    """
    found = []
    for axis, variable, column, people, _ in _by_axis(check_fit(model), group, axes, id):
        position, centroid = model.positions[:, axis - 1], model.centroids[:, axis - 1]
        cells = people.cells(position, column)
        counted = statistics.members(cells.groups)
        for level, rows in statistics.members(column).items():
            keys = {"axis": axis, "variable": variable, "group": level, **_named(people)}
            fitted = {"coregistration": statistics.correlations(position[rows], centroid[rows])}
            found.append(keys | statistics.describe(cells.values[counted[level]]) | fitted)
    return model.table.frame(record_columns(found))


@verb
def compare_groups(
    model: "EnaFit[FrameT]",
    /,
    group: str | None = None,
    *,
    axes: int | None = 2,
    id: Id = None,
    circular_p: bool = False,
) -> FrameT:
    """A t-test, a rank test and two effect sizes, for each pair of groups on each axis.

    Each person counts once in a group, by the mean of their rows. Groups of different people get
    Welch's and the Mann–Whitney test. Groups of mostly the same people are `paired`, and get the
    paired t-test and Wilcoxon's; `cohens_d` is then in deviations of the differences.

    The `estimate`, `cohens_d` and `rank_biserial` are positive where `group1` lies above `group2`.
    `p.value` is the t-test's, and none is adjusted. Where the groups chose the axes, or go together
    with a variable that did, the row is `circular` and has no p-values: use `permutation_test`.

    Parameters
    ----------
    id : str, list of str or False, optional
        The columns that name the person. By default they are the model's `units`, so the steps of a
        trajectory are one person's. Of crossed `units`, such as writer and week, one is taken, and
        the result's `id` says which. False treats all rows as independent.
    circular_p : bool, default False
        Give the p-values of circular rows, to reproduce those of rENA. They are far too small.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> len(spec.fit(spec.accumulate(rs.datasets.diary())).compare_groups("Level", axes=1))
    3
    """
    found, circular_p = [], check_flag(circular_p, arg="circular_p")
    for axis, variable, column, people, circular in _by_axis(check_fit(model), group, axes, id):
        cells = people.cells(model.positions[:, axis - 1], column)
        members = statistics.members(cells.groups)
        if len(members) > _MOST_COMPARED:
            raise DataError(
                f"{variable!r} has {len(members):,} groups, but at most {_MOST_COMPARED} are "
                "compared in pairs.\nFor one test of them all, use axes(group=...)."
            )
        with gathering() if axis > 1 else one_warning():  # each axis leaves out the same people
            for first, second in combinations(members, 2):
                keys = {"axis": axis, "variable": variable, "group1": first, "group2": second}
                tests = statistics.pair_tests(cells, members[first], members[second])
                tests = _without_p(tests) if circular and not circular_p else tests
                found.append(keys | _named(people) | tests | {"circular": circular})
    if not found:
        raise DataError("The units are all in one group, so there is nothing to compare.")
    return model.table.frame(record_columns(found))


@dataclass(frozen=True, eq=False, repr=False)
class EnaFit(Chainable, Generic[FrameT]):
    """A fitted epistemic network model: a space, and the `rows` of a table of units placed in it.

    `guides` says what each leading axis is for; `chosen` is whether these units chose those axes.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> spec.fit(spec.accumulate(rs.datasets.diary()))
    Epistemic network model (undirected) of 24 units and 3 edges, by svd_rotation()
    axis  variance_explained  coregistration
    1     ...
    """

    model: EnaSettings
    table: Table[FrameT]
    rows: Ints
    networks: Floats
    empty: Bools
    dropped: int
    space: Space
    guides: list[Guide]
    chosen: bool

    points = points
    nodes = nodes
    edges = edges
    axes = axes
    tidy = axes
    groups = groups
    compare_groups = compare_groups
    permutation_test = chained(lambda: resamplr.ena.permutation_test)
    trained_rotation = chained(lambda: resamplr.ena.trained_rotation)
    save = chained(lambda: resamplr.save)
    evidence = chained(lambda: resamplr.ena.evidence)
    to_xlsx = chained(lambda: resamplr.ena.to_xlsx)
    autoplot = chained(lambda: resamplr.ena.plot_network)
    plot_network = chained(lambda: resamplr.ena.plot_network)
    plot_groups = chained(lambda: resamplr.ena.plot_groups)
    plot_difference = chained(lambda: resamplr.ena.plot_difference)
    plot_trends = chained(lambda: resamplr.ena.plot_trends)

    @verb
    def predict(self, new_data: NewT, *, axes: int | None = None) -> NewT:
        """Place other units in this space, normalised and recentred by the training values.

        A formula rotation also predicts its variable (`.pred`), and a rotation of groups the
        nearest group (`.pred_class`). Units that ``empty="drop"`` leaves out get missing values.
        """
        table = as_table(new_data, arg="new_data", allow_empty=True)
        return table.aligned(self._predicted(table, axes))

    @verb
    def augment(self, new_data: NewT, *, axes: int | None = None) -> NewT:
        """`predict`, beside the columns of the units."""
        table = as_table(new_data, arg="new_data", allow_empty=True)
        return table.beside(self._predicted(table, axes))

    @verb
    def glance(self) -> FrameT:
        """How many units, empty units (dropped ones included), codes, edges and axes there are."""
        sizes = {
            "n_units": len(self.rows),
            "n_empty": int(self.empty.sum()) + self.dropped,
            "n_codes": len(self.model.codes),
            "n_edges": self.networks.shape[1],
            "n_axes": len(self.space.axes),
        }
        return self.table.frame(record_columns([sizes]))

    @cached_property
    def units(self) -> Table[FrameT]:
        """The units that were placed."""
        return self.table.take(self.rows)

    @cached_property
    def positions(self) -> Floats:
        """Units by axes."""
        return self.space.points(self.networks)

    @cached_property
    def centroids(self) -> Floats:
        """Where the nodes would put each unit."""
        return self.space.centroids(self.networks, self.empty)

    @cached_property
    def shares(self) -> Floats:
        """Each axis's share of the variance."""
        total = self.networks.var(axis=0).sum()
        return self.positions.var(axis=0) / (total if total > 1e-24 else np.nan)

    @cached_property
    def overview(self) -> dict[str, Floats]:
        """The first columns of `axes`."""
        return {
            "axis": np.arange(1, len(self.shares) + 1),
            "variance_explained": self.shares,
            "coregistration": statistics.correlations(self.positions, self.centroids),
        }

    def grouping(self, group: str | None) -> tuple[str, Column]:
        """A column's name and the units' groups in it; by default those of the rotation."""
        return next(iter(self.groupings(group).items()))

    def groupings(self, group: str | None) -> dict[str, Column]:
        """`grouping` for every variable of the rotation."""
        if group is None:
            found = {g.variable: g.groups for g in self.guides if g.groups is not None}
        else:
            found = {group: read_groups(self.table, group).take(self.rows)}
        if not found:
            raise ArgumentError(
                "This rotation has no groups. Set `group` to a column of the units."
            )
        if all(column.missing().all() for column in found.values()):
            raise DataError(f"Column {group!r} is missing for every unit. Choose another `group`.")
        return {name: column.drop_unused() for name, column in found.items()}

    def people(self, tested: Sequence[str], id: Id = None, *, arg: str = "id") -> People:
        """Whose the rows are, for a test of some variables; see `compare_groups`."""
        if id is None:
            return People.among(self.units, self.model.units, tested)
        names = () if id is False else as_names(id, arg=arg)
        return People.by(self.units, [check_variable(self.units, name, arg=arg) for name in names])

    @property
    def is_fitted_to_metadata(self) -> bool:
        """Whether these very units' metadata chose the leading axes."""
        return self.chosen and bool(self.model.rotation.variables())

    def guess(self, positions: Floats) -> tuple[Outcome, Floats] | None:
        """What the first axis's variable is for units at some positions, judged by the training
        units: from a straight line, or by the nearest group's mean on that variable's axes.
        """
        if not self.guides:
            return None
        guide = self.guides[0]
        if guide.groups is not None:
            own = [k for k, other in enumerate(self.guides) if other.term == guide.term]
            means = group_means(self.space.points(self.networks, own[-1] + 1)[:, own], guide.groups)
            gaps = (means**2).sum(axis=1) - 2 * positions[:, own] @ means.T
            nearest = np.nan_to_num(gaps, nan=np.inf).argmin(axis=1)
            outcome = Classes(guide.variable, guide.groups.levels, "factor")
            return outcome, np.where(np.isnan(positions[:, 0]), np.nan, nearest)
        if guide.design is None:
            return None
        y = guide.design[:, guide.coefficient]
        x, y = self.space.points(self.networks, 1)[~np.isnan(y), 0], y[~np.isnan(y)]
        slope = (x - x.mean()) @ (y - y.mean()) / (len(x) * x.var())
        return Numbers(guide.term), y.mean() + slope * (positions[:, 0] - x.mean())

    def _predicted(self, table: Table, axes: int | None) -> dict[str, Values]:
        with one_warning():
            x = self.space.scaling.apply(read_counts(self.model, table, any_units=True))[0]
        positions = self.space.points(x)
        guessed, rows = self.guess(positions), np.arange(table.n)
        columns = Prediction(rows, guessed[0], estimate=guessed[1]).columns() if guessed else {}
        return columns | axis_columns(positions[:, : _count(axes)])

    def _summary(self) -> Summary:
        title = (
            f"{self.model.title()} of {plural(len(self.rows), 'unit')} and "
            f"{plural(self.networks.shape[1], 'edge')}, by {self.model.rotation!r}"
        )
        return Summary(title, {k: v[:4] for k, v in self.overview.items()}, len(self.shares))


def check_fit(model: EnaFit[FrameT]) -> EnaFit[FrameT]:
    """Refuse anything but a fitted model."""
    if not isinstance(model, EnaFit):
        raise ArgumentError(
            f"This needs a fitted network model, not {shown(model)}.\n"
            "Make one with spec.fit(spec.accumulate(lines))."
        )
    return model


def axis_columns(positions: Floats) -> dict[str, Values]:
    """A named column for each axis."""
    return {f"axis_{k}": values for k, values in enumerate(positions.T, 1)}


def record_columns(records: Sequence[Mapping[str, Any]]) -> dict[str, Values]:
    """Rows as columns; what a row lacks is missing."""
    columns: dict[str, Values] = {}
    for name, sample in {k: v for record in records for k, v in record.items()}.items():
        if isinstance(sample, str):
            columns[name] = text_column([record.get(name) for record in records])
        else:
            columns[name] = np.array([record.get(name, np.nan) for record in records])
    return columns


def _count(axes: int | None) -> int | None:
    return None if axes is None else check_count(axes, arg="axes")


def _named(people: People) -> dict[str, str]:
    return {"id": ", ".join(people.names)} if people.repeat else {}


def _without_p(tests: dict[str, float]) -> dict[str, float]:
    return tests | {name: np.nan for name in tests if name.endswith(("_p", "p.value"))}


def _testing(model: EnaFit, name: str, groups: Column, id: Id) -> tuple[People, bool]:
    """Whose the rows are, and whether the groups had a say in the axes, if only by proxy."""
    people, guides = model.people([name], id), {g for g in model.guides if g.reads_metadata}
    return people, model.is_fitted_to_metadata and (
        name in model.model.rotation.variables()
        or any(statistics.differ(people.cells(guide.targets(), groups)) for guide in guides)
    )


def _by_axis(
    model: EnaFit, group: str | None, axes: int | None, id: Id
) -> list[tuple[int, str, Column, People, bool]]:
    found = [(k, v, *_testing(model, k, v, id)) for k, v in model.groupings(group).items()]
    count = len(model.space.axes[: _count(axes)])
    return [(axis, *grouping) for axis in range(1, count + 1) for grouping in found]
