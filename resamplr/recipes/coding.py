"""From the columns that the last step leaves to the design that a model needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import groupby

import numpy as np

from resamplr.core.arrays import row_blocks
from resamplr.core.data.columns import Column
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ColumnError, DataError
from resamplr.formula.assembly import Assembly, learn_design
from resamplr.formula.design import INTERCEPT, Design, Needs
from resamplr.formula.nodes import Node, quoted
from resamplr.formula.terms import Terms
from resamplr.recipes.data import PREDICTOR, Data, SparseColumn
from resamplr.recipes.learned import COUNT_FIRST, check_size

Sources = Mapping[str, tuple[str, ...]]

_FEWER = "Use fewer rows or predictors"
_quoted = lru_cache(50_000)(quoted)  # every split has much the same words


@dataclass(frozen=True, eq=False)
class Coder:
    """Codes the predictors as ``outcome ~ .`` would.

    `sources` has the user's columns behind each one that a step wrote. Each of the `runs` of
    sparse columns goes through the assembly as its first, and is then put in that one's place.
    Numbers without gaps need no `assembly`, whose cost for each column would rival the fit's.
    """

    predictors: tuple[str, ...]
    outcome: str | None
    sources: Sources
    needs: Needs
    runs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    assembly: Assembly | None = None

    @classmethod
    def learn(
        cls, data: Data, outcome: str | None, sources: Sources, needs: Needs, *, keep_all: bool
    ) -> tuple["Coder", Design]:
        """With the design of the rows that the model can be fitted on, or of all if `keep_all`."""
        if outcome is not None and outcome not in data.columns:
            raise ColumnError(
                f"A step of the recipe removes the outcome {outcome!r}.\nChoose predictors "
                "only, as with all_numeric_predictors() or all_nominal_predictors()."
            )
        predictors, dense = tuple(data.having(PREDICTOR)), needs.predictors == "dense"
        refuses_ids = needs.refuses_ids
        if uncounted := [name for name in predictors if data[name].kind == "tokenlist"]:
            raise DataError(
                f"The predictor {uncounted[0]!r} holds tokens, which no model takes.\n{COUNT_FIRST}"
            )
        if needs.predictors != "sparse" and any(type(data[n]) is SparseColumn for n in predictors):
            if not needs.keeps_sparse:
                check_size(len(predictors), len(data), "The design matrix", _FEWER)
                data = data.laid_out(predictors)
            else:
                needs = replace(needs, predictors="sparse" if dense else "codes")
        coder = cls(predictors, outcome, sources, needs)
        if design := coder._side_by_side(data):
            return coder, design
        names, runs = [], {}
        for _, (first, *rest) in groupby(coder.predictors, data.storage):
            check_text(data[first], first)
            if refuses_ids:
                data.check_not_an_id(first)
            names.append(first)
            if isinstance(data[first], SparseColumn):
                runs[first] = (first, *rest)
        terms, read = Terms.of_columns(names, outcome), partial(_read, data, runs)
        assembly, design = learn_design(terms, read, np.arange(len(data)), needs, keep_all=keep_all)
        coder = replace(coder, runs=runs, assembly=assembly)
        return coder, coder._finished(design, data)

    def apply(self, data: Data) -> Design:
        """The design of any rows, with the outcome if they have it."""
        data = data if self.runs else data.laid_out(self.predictors)
        if (assembly := self.assembly) is None:
            if design := self._side_by_side(data):
                return design
            terms = Terms.of_columns(self.predictors, self.outcome)
            numbers = dict.fromkeys(terms.nodes, Column(np.empty(0)))
            assembly = Assembly.learn(terms, numbers, self.needs)
        layout = assembly.layout
        for node, coding in zip(layout.terms.variables, layout.codings, strict=True):
            if node.value not in data.columns or (coding is None and data[node.value].is_nominal):
                raise ColumnError(
                    f"The predictor {node.value!r} is made by a step with skip=True, so new data "
                    "lacks it.\nSet skip=False on that step."
                )
        read, known = partial(_read, data, self.runs), self.outcome in data.columns
        return self._finished(assembly.apply(read, np.arange(len(data)), outcome=known), data)

    def _side_by_side(self, data: Data) -> Design | None:
        """The dense design, if all the predictors are finite numbers and no outcome is missing."""
        columns = [c for name in self.predictors if (c := data.columns.get(name)) and c.is_numeric]
        y, n, width = data.columns.get(self.outcome or ""), len(data), len(self.predictors) + 1
        if self.needs.predictors != "dense" or len(columns) < len(self.predictors):
            return None
        if y and (y.missing().any() or np.isinf(y.values).any()):
            return None
        check_size(width - 1, n, "The design matrix", _FEWER)
        x = np.ones((n, width))
        for rows in row_blocks(n, width) if columns else ():
            if not np.isfinite(block := np.array([c.values[rows] for c in columns])).all():
                return None
            x[rows, 1:] = block.T
        names = (INTERCEPT, *map(quoted, self.predictors))
        variables = ((), *(self.sources.get(name, (name,)) for name in self.predictors))
        complete, terms = np.ones(n, dtype=bool), ((), *zip(names[1:]))
        return Design(x, names, True, data.rows, complete, y, variables=variables, terms=terms)

    def _finished(self, design: Design, data: Data) -> Design:
        design = self._widened(design, data) if self.runs else design
        variables = (read and self.sources.get(read[0], read) for read in design.variables)
        return replace(design, rows=data.rows[design.rows], variables=tuple(variables))

    def _widened(self, design: Design, data: Data) -> Design:
        from scipy import sparse

        plain, blocks, done = sparse.csc_array(design.x), [], 0
        names, variables, origins = list[str](), list[tuple[str, ...]](), list[int]()
        for j, read in enumerate(design.variables):
            if run := self.runs.get(read[0], ()) if read else ():
                block = data.sparse_block(run)
                blocks += [
                    plain[:, done:j],
                    block[design.rows] if len(design.rows) < len(data) else block,
                ]
                done = j + 1
            origins += [j] * (len(run) or 1)
            names += map(_quoted, run) if run else [design.names[j]]
            variables += [(name,) for name in run] or [read]
        x = sparse.hstack([*blocks, plain[:, done:]], format="csc").tocsr()
        return replace(
            design,
            x=x,
            names=tuple(names),
            variables=tuple(variables),
            levels=design.levels and tuple(design.levels[j] for j in origins),
            ordered=design.ordered and tuple(design.ordered[j] for j in origins),
        )


def behind(names: Iterable[str], sources: Sources) -> tuple[str, ...]:
    """The user's columns that these were made from."""
    return tuple({own: None for name in names for own in sources.get(name, (name,))})


def _read(data: Data, runs: Sources, node: Node) -> Column:
    """A column; for a run, the sums of its rows, which are missing or infinite where it is."""
    if run := runs.get(node.value):
        return Column(data.sparse_block(run) @ np.ones(len(run)))
    return data[node.value]
