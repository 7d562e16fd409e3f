"""How an object prints: in a terminal, on a web page, and in a report of any other format."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

SHOWN_ROWS = 10

_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "$*_`~^[]\\@{}"}


class Summary(NamedTuple):
    """A title over a small table, which may be the head of `rows` rows, over a `footer`."""

    title: str
    table: Mapping[str, Sequence[object] | np.ndarray] | None = None
    rows: int = 0
    footer: str = ""

    def text(self) -> str:
        """For a terminal."""
        lines, below = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join(filter(None, [self.title, *body, *below]))

    def html(self) -> str:
        """For a notebook or a web page."""
        lines, below = self._cells()
        parts = [f"<div><strong>{_in_html(self.title)}</strong></div>"]
        if lines:
            head, *body = (
                "<tr>" + "".join(f"<{tag}>{_in_html(cell)}</{tag}>" for cell in line) + "</tr>"
                for line, tag in zip(lines, ["th"] + ["td"] * len(lines), strict=False)
            )
            parts.append(
                '<table class="table table-sm small" style="width:auto" '
                f'data-quarto-disable-processing="true"><thead>{head}</thead>'
                f"<tbody>{''.join(body)}</tbody></table>"
            )
        parts += [f"<div>{_in_html(line)}</div>" for line in below]
        return f'<div class="resamplr tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def markdown(self) -> str:
        """For Word, PDF and slides, which drop HTML. Text after a table would start a new slide."""
        lines, below = self._cells()
        caption = _in_markdown(" ".join([self.title, *(f"({line})" for line in below)]))
        if not lines:  # a block of lines keeps the indents of a tree's rules
            block = (
                re.sub(r"^ +", lambda gap: "\xa0" * len(gap[0]), line)
                for line in self.text().split("\n")
            )
            return "".join(f"| {_in_markdown(line)}\n" for line in block)
        head, *body = ("| " + " | ".join(map(_in_markdown, line)) + " |" for line in lines)
        rule = "".join(f"|:{'-' * max(map(len, cells))}-" for cells in zip(*lines, strict=True))
        return "\n".join([caption, "", head, f"{rule}|", *body, ""])

    def _cells(self) -> tuple[list[list[str]], list[str]]:
        """The table's lines, its header first, and the lines below it."""
        below = [self.footer] if self.footer else []
        if not self.table:
            return [], below
        columns = [
            [name, *map(cell_text, cells[:SHOWN_ROWS])] for name, cells in self.table.items()
        ]
        hidden = max(self.rows, *map(len, self.table.values())) - (len(columns[0]) - 1)
        more = [f"... and {hidden:,} more"] if hidden > 0 else []
        return [list(line) for line in zip(*columns, strict=True)], more + below


def cell_text(value: object) -> str:
    """A value as a table shows it."""
    if value is None or value != value:
        return "NA"
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"


def _in_html(text: str) -> str:
    """Keep text as text, also where a report reads the HTML again as Markdown."""
    return html.escape(text).translate(_ENTITIES).replace("\n", "<br>").replace("  ", "&nbsp; ")


def _in_markdown(text: str) -> str:
    """Keep text as text: no mark in it is read as markup, a citation or a shortcode."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", text.replace("\n", " "))
