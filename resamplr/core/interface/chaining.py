"""What every public object shares: chaining, and printing in a terminal or a report."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar, cast

import numpy as np

from resamplr.core.checks import F
from resamplr.core.interface.name_hints import instead_of

P = ParamSpec("P")
R = TypeVar("R")

SHOWN_ROWS = 10


class Summary(NamedTuple):
    """How an object prints: a title over a small table, which may be the head of `rows` rows."""

    title: str
    table: Mapping[str, Sequence[Any] | np.ndarray] | None = None
    rows: int = 0


class Chainable:
    """The base of public objects. A subclass is a frozen dataclass that defines `_summary`."""

    def _summary(self) -> Summary:
        return Summary(type(self).__name__)

    def pipe(
        self, function: Callable[Concatenate[Self, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call `function` with this object first."""
        return function(self, *args, **kwargs)

    if not TYPE_CHECKING:  # which would otherwise accept any name

        def __getattr__(self, name: str) -> object:
            if advice := instead_of(name):
                message = f"{type(self).__name__} has no attribute {name!r}.\n{advice}"
                raise AttributeError(message, name=name, obj=self)
            return object.__getattribute__(self, name)  # Python's own error, or a property's

    def __repr__(self) -> str:
        title, lines, more = _cells(self._summary())
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join(filter(None, [title, *body, more]))

    def _repr_html_(self) -> str:
        title, lines, more = _cells(self._summary())
        parts = [f"<div><strong>{_escape(title)}</strong></div>"]
        if lines:
            head = "".join(f"<th>{_escape(cell)}</th>" for cell in lines[0])
            body = "".join(
                "<tr>" + "".join(f"<td>{_escape(cell)}</td>" for cell in line) + "</tr>"
                for line in lines[1:]
            )
            parts.append(
                '<table class="table table-sm small" style="width:auto" '
                f'data-quarto-disable-processing="true"><thead><tr>{head}</tr></thead>'
                f"<tbody>{body}</tbody></table>"
            )
        if more:
            parts.append(f"<div>{more}</div>")
        return f'<div class="resamplr tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cells(summary: Summary) -> tuple[str, list[list[str]], str]:
    if not summary.table:
        return summary.title, [], ""
    columns = [[name, *map(_cell, values[:SHOWN_ROWS])] for name, values in summary.table.items()]
    hidden = max(summary.rows, *map(len, summary.table.values())) - (len(columns[0]) - 1)
    more = f"... and {hidden:,} more" if hidden > 0 else ""
    return summary.title, [list(line) for line in zip(*columns, strict=True)], more


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "NA"
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"


def _escape(text: str) -> str:
    """Keep text as text, also where a report reads the HTML again as Markdown."""
    marks = {ord(mark): f"&#{ord(mark)};" for mark in "$*_`~^[]\\@"}
    return html.escape(text).translate(marks).replace("\n", "<br>")


class _Chained:
    def __init__(self, find: Callable[[], Callable[..., Any]]) -> None:
        self.find = find

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self.find().__get__(instance, owner)


def chained(find: Callable[[], F]) -> F:
    """Bind a verb of a higher layer as a method, without importing it until it is used.

    In a class body: ``fit_resamples = chained(lambda: resamplr.fit_resamples)``.
    """
    return cast(F, _Chained(find))
