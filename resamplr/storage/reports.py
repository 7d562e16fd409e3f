"""One HTML page that says how some results were obtained, and what they are."""

import base64
import hashlib
import io
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib import metadata
from typing import Any

import numpy as np

import resamplr
from resamplr.core.checks import check_prop, plural, shown, verb
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import as_table
from resamplr.core.errors import ArgumentError, ResamplrError
from resamplr.core.interface.printing import cell_text
from resamplr.core.notes import gathering
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.names import NestedResults
from resamplr.evaluation.results.ranking import ranking
from resamplr.scoring.outcomes import Numbers
from resamplr.storage.format.archive import FilePath, check_target, replacing

__all__ = ["report"]

_MOST_ROWS, _MOST_SPLITS, _MOST_CANDIDATES = 100, 25, 10
_LIBRARIES = (
    "numpy scipy pandas polars narwhals numba scikit-learn statsmodels xgboost xgboost-cpu lightgbm"
)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 56em;
  margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.6em } h2 { font-size: 1.2em; margin-top: 1.8em; border-bottom: 1px solid #ccc }
.table { overflow-x: auto } table { border-collapse: collapse; margin: .6em 0 }
th, td { padding: .2em .8em .2em 0; text-align: left; vertical-align: top; white-space: pre-wrap;
  border-bottom: 1px solid #eee }
.number { text-align: right; font-variant-numeric: tabular-nums }
pre { background: #f6f6f6; padding: .7em; white-space: pre-wrap; font-size: .85em }
img { width: 42em; max-width: 100% }
"""


@verb
def report(
    results: Results,
    /,
    path: FilePath,
    *,
    title: str | None = None,
    alpha: float = 0.05,
    group: str | list[str] | None = None,
    index: str | None = None,
) -> None:
    """Write one HTML page on some results, which needs no other file, script or network.

    It gives the metrics with intervals, the event, the workflow, the scheme and its rows,
    calibration or residual plots, the `audit`, the notes, and the seeds and versions. Of many
    candidates it lists the ten best, and draws and audits the best. A part that these results
    cannot have says why.

    Parameters
    ----------
    alpha : float, default 0.05
        The intervals' level is ``1 - alpha``. They are those of `metric_intervals`, or after
        `last_fit` of `int_pctl`.
    group, index : str, optional
        Columns for the `audit`, if the scheme does not name them.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "body_mass_g ~ species")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results.report(path := pathlib.Path(folder, "mass.html"))
    ...     "5-fold cross-validation" in path.read_text()
    True
    """
    results, alpha = check_results(results), check_prop(alpha, arg="alpha")
    if not isinstance(title, str | None):
        raise ArgumentError(f"`title` must be text, not {shown(title)}.")
    for arg, names in (("group", group), ("index", index)):
        for name in names if isinstance(names, list) else filter(None, [names]):
            results.rset.table.check_name(name, arg=arg)
    target, listed = check_target(path), results.listed(False)
    order = _order(listed)
    best = listed.only(order[:1])
    outcome = next((sample.outcome for sample in best.ledger.samples if sample), None)
    title = title or (f"How well {outcome.name} is predicted" if outcome else "Resampling results")
    sections = {
        "Metrics": _metrics(listed, order, alpha),
        "Workflow" if len(order) == 1 else "The best candidate": _workflow(best),
        "Scheme and rows": _scheme(results),
        "Residuals" if isinstance(outcome, Numbers) else "Calibration": _plots(best),
        "Audit": _audit(best, group, index),
        "Notes": _notes(results),
        "Seeds and versions": _provenance(results),
    }
    body = "\n".join(f"<h2>{name}</h2>\n{_section(parts)}" for name, parts in sections.items())
    page = (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n"
        f"<h1>{escape(title)}</h1>\n{body}\n</body>\n</html>\n"
    )
    with replacing(target) as file:
        file.write(page.encode(errors="replace"))


def _order(results: Results) -> list[int]:
    if len(results.candidates) == 1 or not results.metrics or results.split_labels:
        return list(range(len(results.candidates)))
    with gathering():
        return ranking(results, None, False).tolist()


def _section(parts: Iterable[str]) -> str:
    """A section's parts, then whatever they had to say, or the reason why they stop short."""
    written = []
    with gathering() as notes:
        try:
            for part in parts:
                written.append(part)
        except ResamplrError as error:
            written.append(_text(f"Not shown: {error}"))
    ours = dict.fromkeys(item.text for item in notes)
    return "\n".join([*written, *map(_text, ours)])


def _metrics(results: Results, order: Sequence[int], alpha: float) -> Iterator[str]:
    outcomes = {sample.outcome: None for sample in results.ledger.samples if sample}
    for outcome in outcomes:
        events = {m.event_of(outcome): None for m in results.metrics if m.event_of(outcome)}
        named = f", and the event is {' and '.join(map(repr, events))}" if events else ""
        yield _text(f"The outcome is {outcome.name}{named}.")
    if len(order) > 1:
        count = min(len(order), _MOST_CANDIDATES)
        yield _text(
            f"These are {count} of {plural(len(order), 'candidate')}, the best first. The best "
            "was chosen on these same rows, so its score is optimistic: confirm it with last_fit()."
        )
    shortlist, level = results.only(order[:_MOST_CANDIDATES]), f"{100 * (1 - alpha):g}%"
    try:
        if len(results.rset) == 1:
            table = _with_limits(shortlist, alpha)
            yield _text(f"The {level} intervals come from a bootstrap of the held-out rows.")
        else:
            table = _columns(shortlist.metric_intervals(alpha=alpha))
            yield _text(f"The {level} intervals allow for the rows that the splits share.")
    except ResamplrError as error:
        yield _text(f"There are no intervals: {error}")
        table = _columns(shortlist.collect_metrics())
    hidden = (".alpha", ".config") if len(order) == 1 else (".alpha",)
    yield _table({name: cells for name, cells in table.items() if name not in hidden})
    if isinstance(results, NestedResults):
        yield _text("Each outer split made its own choice, so this scores the whole search.")
        if len(order) > 1:
            yield _text("Choosing the workflow inside each outer split too gives these scores.")
            yield _table(_columns(results.collect_choice_metrics()))


def _with_limits(results: Results, alpha: float) -> dict[str, list[object]]:
    """One split's own scores, which are not the means of the bootstrap, between its limits."""
    scores = _columns(results.collect_metrics(summarize=False))
    limits = _columns(results.int_pctl(alpha=alpha, seed=1))
    keys = [name for name in scores if name in limits and name not in (".estimate", ".estimator")]
    own = dict(zip(zip(*(scores[k] for k in keys), strict=True), scores[".estimate"], strict=True))
    estimates = [own.get(key) for key in zip(*(limits[k] for k in keys), strict=True)]
    return {k: v for k, v in limits.items() if k != ".estimator"} | {".estimate": estimates}


def _workflow(best: Results) -> Iterator[str]:
    candidate = best.candidates[0]
    if candidate.labels:
        yield _pairs(candidate.labels)
    flow = candidate.workflow
    for part in (flow.preprocessor, flow.model, flow.postprocessor):
        if part is not None:
            yield f"<pre>{escape(str(part))}</pre>"


def _scheme(results: Results) -> Iterator[str]:
    rset = results.rset
    yield _text(f"{rset.title}: {plural(len(rset), 'split')} of {plural(rset.table.n, 'row')}.")
    if rset.arguments:
        given = (f"{k}={shown(v)}" for k, v in rset.arguments.items() if v is not None)
        yield f"<pre>{escape(rset.scheme)}({escape(', '.join(given))})</pre>"
    head = list(rset[:_MOST_SPLITS])
    ids = {name: [split.ids[name] for split in head] for name in rset.labels}
    sizes = {
        "analysis rows": [len(split.in_id) for split in head],
        "assessment rows": [len(split.out_id) for split in head],
    }
    yield _table({**ids, **sizes}, len(rset))


def _plots(best: Results) -> Iterator[str]:
    [sample] = best.ledger.samples
    outcome = sample.outcome if sample and sample.estimate is not None else None
    if isinstance(outcome, Numbers):
        yield _image(resamplr.cal_plot_regression(best), "The truth against the predictions")
        yield _image(resamplr.plots.plot_residuals(best), "Residuals against the predictions")
    elif outcome and outcome.levels:
        yield _text("Held-out rows by their predicted probability. The diagonal is perfect.")
        yield _image(resamplr.cal_plot_breaks(best), "Observed against predicted probabilities")
    else:
        yield _text("These are drawn only for predicted numbers and classes.")


def _audit(best: Results, group: str | list[str] | None, index: str | None) -> Iterator[str]:
    rset, flow = best.rset, best.candidates[0].workflow
    if len(rset) > _MOST_SPLITS:
        yield _text(f"This covers the first {_MOST_SPLITS} of {len(rset):,} splits.")
        rset = rset[:_MOST_SPLITS]
    found = as_table(resamplr.audit(rset, group, index, flow if flow.preprocessor else None))
    values, flagged = found.column("value").values, found.column("flagged").values == 1
    checks = list(zip(*(found.column(name).labels() for name in ("check", "column")), strict=True))
    rows = {key: np.array([check == key for check in checks]) for key in dict.fromkeys(checks)}
    raised = dict.fromkeys(check for (check, _), own in rows.items() if flagged[own].any())
    yield _text(f"Flagged: {', '.join(raised)}." if raised else "No check is flagged.")
    yield _table(
        {
            "check": [check for check, _ in rows],
            "column": [column or "" for _, column in rows],
            "largest value": [np.fmax.reduce(values[own]) for own in rows.values()],
            "flagged": [f"{flagged[own].sum()} of {own.sum()}" for own in rows.values()],
        }
    )


def _notes(results: Results) -> Iterator[str]:
    notes = results.collect_notes()
    yield _table(_columns(notes.head(_MOST_ROWS)), len(notes)) if len(notes) else _text("None.")


def _provenance(results: Results) -> Iterator[str]:
    digest = hashlib.sha256()
    for split in results.rset[:_MOST_SPLITS]:
        for rows in (split.in_id, [-1], split.out_id):
            digest.update(np.asarray(rows, dtype="<i8").tobytes())
    seeds = {"seed of the splits": results.rset.seed, "seed of the fits": results.seed}
    unseeded = "none recorded"
    yield _pairs(
        {name: unseeded if seed is None else seed for name, seed in seeds.items()}
        | {"fingerprint of the splits listed": digest.hexdigest()[:16]}
    )
    versions = {"resamplr": resamplr.__version__, "Python": platform.python_version()}
    for name in _LIBRARIES.split():
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    yield _text(f"Written with {', '.join(map(' '.join, versions.items()))}.")


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _pairs(values: Mapping[str, object]) -> str:
    lines = (
        f"<tr><th>{escape(name)}</th><td>{escape(cell_text(value))}</td></tr>"
        for name, value in values.items()
    )
    return f"<table>{''.join(lines)}</table>"


def _columns(frame: Frame) -> dict[str, list[object]]:
    """A frame as lists, with None where a value is missing."""
    cells = {name: frame[name].to_list() for name in frame.columns}
    return {name: [v if v == v else None for v in own] for name, own in cells.items()}


def _table(columns: Mapping[str, Sequence[object]], rows: int = 0) -> str:
    """Some columns, which may be the head of so many `rows`."""
    numeric = [all(isinstance(v, float | int | None) for v in own) for own in columns.values()]

    def line(tag: str, cells: Iterable[object], text: Callable[[Any], str]) -> str:
        marks = (' class="number"' * flag for flag in numeric)
        found = zip(marks, map(text, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{m}>{escape(cell)}</{tag}>' for m, cell in found)}</tr>\n"

    body = [line("td", cells, cell_text) for cells in zip(*columns.values(), strict=True)]
    more = _text(f"... and {rows - len(body):,} more.") if rows > len(body) else ""
    return (
        f'<div class="table"><table>{line("th", columns, str)}{"".join(body)}</table></div>{more}'
    )


def _image(plot: Any, description: str) -> str:
    with gathering():  # such as a font's lack of a letter
        plot.save(buffer := io.BytesIO(), format="png", dpi=140, verbose=False, limitsize=False)
    content = base64.b64encode(buffer.getvalue()).decode()
    return f'<p><img alt="{description}" src="data:image/png;base64,{content}"></p>'
