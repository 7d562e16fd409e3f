"""The lines of a transcript that lie behind an edge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.ena.counts.codes import group_label
from resamplr.ena.counts.counting import Lines, count_edges, transform_of
from resamplr.ena.counts.graphs import Graph
from resamplr.ena.counts.tables import key_codes, widen
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.guides import read_groups
from resamplr.ena.settings import EnaSettings
from resamplr.ena.units import code_amounts
from resamplr.extend.arrays import Bools, Floats, Ints, bounds_of, groups_of
from resamplr.extend.checks import check_choice, check_flag, check_limit, preview, shown
from resamplr.extend.frames import Column, FrameT, Table, Values, as_table
from resamplr.extend.verbs import one_warning, verb

_ROLES = ("response", "ground", "context")


@verb
def evidence(
    model: EnaFit,
    /,
    lines: FrameT,
    edge: str | Sequence[str],
    *,
    unit: object = None,
    group: object = None,
    context: bool = False,
) -> FrameT:
    """The lines behind an edge, so that a finding can be read back in the data.

    Each line that adds to the edge is a "response", and comes with the "ground" that it answers:
    the lines of its window that have the other code, whoever spoke them. Where one such line is
    enough, as it is for binary weights, that is the nearest, and none if the response has both.

    Parameters
    ----------
    lines : DataFrame
        The transcript that the units were accumulated from.
    edge : pair of str, or str
        Two codes, from ground to response if the model is directed; or a name from `edges`.
    unit : value, tuple or dict, optional
        Only this unit's responses: its values of `units`, or a dict of any of the units' columns.
    group : value or pair, optional
        Only this group's: one of the rotation's groups, or ``(column, value)``.
    context : bool, default False
        Give every line of each window.

    Returns
    -------
    DataFrame
        The columns of `lines`; then `.response`, the position of the response that a line goes
        with; its own position `.row`; its `.role`; and `.weight`, which sums to the raw count.

    Examples
    --------
    >>> import resamplr as rs
    >>> lines = rs.datasets.diary()
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help"], "Writer", "Writer", window=2)
    >>> units = spec.accumulate(lines)
    >>> found = spec.fit(units).evidence(lines, ("Struggle", "Help"))
    >>> bool(found[".weight"].sum() == units["Struggle & Help"].sum())
    True
    """
    spec, table = check_fit(model).model, as_table(lines, arg="lines")
    codes, context = _ends(spec, edge), check_flag(context, arg="context")
    with one_warning():
        owner, leaders = key_codes(table, spec.line_keys, arg="units")
        wanted = _chosen(model, table.take(leaders), _filters(model, unit, group))
        conversation = key_codes(table, spec.conversations, arg="conversations")[0]
        amounts = code_amounts(spec, table, list(dict.fromkeys(codes)))
    every = Lines.grouped(amounts, owner, conversation)
    find = _turns if spec.span == "conversation" and spec.kind != "biplot" else _windows
    response, row, role, weight = find(spec, every, wanted[every.unit], context)
    response, row = every.source[response], every.source[row]
    order = np.lexsort((row, response))
    columns: dict[str, Values] = {
        ".response": response[order],
        ".row": row[order],
        ".role": Column(role[order], "text", _ROLES),
        ".weight": weight[order],
    }
    return widen(table, table.names, columns, row[order], relabel=True)


def _ends(spec: EnaSettings, edge: str | Sequence[str]) -> tuple[str, str]:
    graph = spec.graph
    if isinstance(edge, str) and spec.kind != "codewise":
        k = graph.names.index(check_choice(edge, graph.names, arg="edge"))
        return graph.codes[graph.ends[0][k]], graph.codes[graph.ends[1][k]]
    if not isinstance(edge, list | tuple) or len(edge) != 2:
        raise ArgumentError(
            f"`edge` must be two codes, such as {spec.codes[:2]}, not {shown(edge)}."
        )
    a, b = graph.positions(edge, arg="edge")
    pairs = set(zip(*graph.ends, strict=True))
    if spec.kind != "codewise" and not {(a, b), (b, a)} & pairs:
        raise ArgumentError(
            f"This model has no edge {shown(edge)}.\nIts edges are: {preview(graph.names)}."
        )
    return graph.codes[a], graph.codes[b]


def _filters(fit: EnaFit, unit: object, group: object) -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = []
    if isinstance(unit, Mapping):
        found += unit.items()
    elif unit is not None:
        values = unit if isinstance(unit, list | tuple) else [unit]
        names = next((n for n in (fit.model.units, fit.model.keys) if len(n) == len(values)), None)
        if names is None:
            raise ArgumentError(
                f"`unit` needs a value for each of {preview(fit.model.units)}, not {shown(unit)}.\n"
                "To give only some, use a dict by column."
            )
        found += zip(names, values, strict=True)
    if isinstance(group, list | tuple) and len(group) == 2:
        found.append((group[0], group[1]))
    elif group is not None:
        if not (names := [g.variable for g in fit.guides if g.groups is not None]):
            raise ArgumentError(
                f"This rotation has no groups. Write group=(column, {shown(group)})."
            )
        found.append((names[0], group))
    return found


def _chosen(fit: EnaFit, speakers: Table, filters: list[tuple[str, object]]) -> Bools:
    """Which of the transcript's units are in the fit, and pass the filters."""
    units, keys = fit.units, fit.model.line_keys
    kept = np.ones(units.n, dtype=bool)
    for name, value in filters:
        groups = read_groups(units, name)
        text = group_label(value)
        kept &= groups.values == groups.levels.index(check_choice(text, groups.levels, arg=name))
    if not kept.any():
        raise DataError(f"No unit of this fit has {dict(filters)}. See points() for its units.")
    wanted = set(zip(*(read_groups(units, key).labels()[kept] for key in keys), strict=True))
    spoke = list(zip(*(speakers.column(key).labels() for key in keys), strict=True))
    if absent := wanted.difference(spoke):
        raise DataError(
            f"`lines` has no line of the unit {preview(min(absent, key=str))}.\n"
            "Give the transcript that the units were accumulated from."
        )
    return np.array([key in wanted for key in spoke])


def _weights(spec: EnaSettings, lines: Lines, window: float) -> Floats:
    """What each line adds to the edge from the first code to the last."""
    n, k = lines.amounts.shape
    graph = Graph(spec.codes[:k], spec.kind, echoes=True)
    alone = replace(lines, unit=np.arange(n))
    counts = count_edges(alone, graph, n, window, spec.forward, transform_of(spec.weight_by))
    return counts[:, 0 if spec.kind == "undirected" else k - 1]


def _windows(
    spec: EnaSettings, lines: Lines, wanted: Bools, context: bool
) -> tuple[Ints, Ints, Ints, Floats]:
    """Pairs of a response and a line that goes with it, with that line's role and weight."""
    window = 1 if spec.kind == "biplot" else float(spec.span)
    weights, has = _weights(spec, lines, window), lines.amounts.T > 0
    responses = np.flatnonzero((weights > 0) & wanted)
    start, stop = lines.reach(responses, window, spec.forward)
    nearest = spec.weight_by == "binary" and spec.kind != "ordered" and not context
    parts = [(responses, responses, 0)]
    sides = [(has[0], has[-1])] + [(has[-1], has[0])] * (spec.kind == "undirected")
    for ground, answer in sides:
        own = answer[responses]
        if nearest and (len(has) > 1 or spec.graph.counts_codes):
            own &= ~ground[responses]
        at, before = responses[own], bounds_of(ground)
        low, high = before[start[own]], before[stop[own]]
        if nearest:
            low = np.maximum(low, before[at] - 1)
            high = low + 1
        which, place = _spread(low, high)
        parts.append((at[which], np.flatnonzero(ground)[place], 1))
    if context:
        which, place = _spread(start, stop)
        parts.append((responses[which], place, 2))
    response, row = (np.concatenate([part[k] for part in parts]) for k in (0, 1))
    role = np.concatenate([np.full(len(rows), code) for _, rows, code in parts])
    once = np.unique(response * len(weights) + row, return_index=True)[1]
    return response[once], row[once], role[once], (weights[row] * (role == 0))[once]


def _turns(
    spec: EnaSettings, lines: Lines, wanted: Bools, context: bool
) -> tuple[Ints, Ints, Ints, Floats]:
    """Likewise where all that a unit said in a conversation is one turn. Its last coded line stands
    as the response.
    """
    turn = groups_of(lines.conversation, lines.unit).codes
    coded = np.asarray(lines.amounts.any(axis=1))
    weights = _weights(spec, lines.merged(), 1)
    last = np.zeros(len(weights), dtype=np.intp)
    np.maximum.at(last, turn[coded], np.flatnonzero(coded))
    row = np.flatnonzero((weights[turn] > 0) & wanted & (coded | context))
    response = last[turn[row]]
    role = np.where(row == response, 0, 2 - coded[row])
    return response, row, role, weights[turn[row]] * (role == 0)


def _spread(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every position in some ranges, and the range that each is in."""
    sizes = stop - start
    fix = "Choose a `unit`, or leave out `context`"
    check_limit("cells", 32 * int(sizes.sum()), what="This evidence", fix=fix)
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (start - bounds_of(sizes)[:-1])[which]
