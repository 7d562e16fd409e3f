"""A report is one page that needs nothing else, in which users' text stays text."""

from functools import partial
from html.parser import HTMLParser

import pytest

import resamplr as rs
from resamplr import heuristics as h
from resamplr.core.interface.printing import cell_text
from tests.helpers import frame, quiet
from tests.storage.cases import TRAIN

MARKUP = '<b onclick="x">$a^$ & </b>'
FOLDS = rs.vfold_cv(TRAIN, v=3, seed=41)


class Page(HTMLParser):
    def __init__(self, results, folder, **options):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        results.report(path := folder / "report.html", **options)
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.images += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f"{data} "


def test_a_report_has_every_part_and_keeps_text_as_text(tmp_path, backend):
    data = TRAIN.assign(y=TRAIN["two"].replace({"no": MARKUP})).rename(columns={"a": MARKUP})
    data.loc[0, MARKUP] = None
    folds = rs.vfold_cv(frame(data, backend), v=3, seed=41)
    with quiet():
        results = folds.fit_resamples(rs.logistic_reg(), f"y ~ `{MARKUP}` + kind", seed=42)
        limits = results.metric_intervals()[".lower"]
    page = Page(results, tmp_path, title=MARKUP, group="g")
    assert not page.tags & {"b", "script", "link"}
    assert [image[:22] for image in page.images] == ["data:image/png;base64,"]
    for words in [
        f"the event is {MARKUP!r}",
        *map(cell_text, limits),
        "3-fold cross-validation: 3 splits of 97 rows",
        "Flagged: group_overlap",
        "Left out of the fit",
        "seed of the splits 41",
        "seed of the fits 42",
        f"resamplr {rs.__version__}",
    ]:
        assert words in page.text
    assert "Not shown" not in page.text


def test_a_last_fit_has_intervals_and_residuals(tmp_path):
    last = rs.initial_split(TRAIN, seed=7).last_fit(rs.linear_reg(), "number ~ a")
    page = Page(last, tmp_path)
    assert all(
        f" {cell_text(score)} " in page.text for score in last.collect_metrics()[".estimate"]
    )
    assert len(page.images) == 2 and "Not shown" not in page.text
    assert "bootstrap of the held-out rows" in page.text and "seed of the splits 7" in page.text


def searched():
    flow = rs.workflow("three ~ a + b", rs.multinom_reg(penalty=rs.tune()))
    return flow.tune_grid(FOLDS, grid={"penalty": [0.5, 0.01]})


def nested():
    inner = partial(rs.vfold_cv, v=2)
    flow = rs.workflow("two ~ a + b", rs.logistic_reg(penalty=rs.tune()))
    return flow.tune_grid(rs.nested_cv(TRAIN, inner, inner, seed=1), grid={"penalty": [0.1, 0.01]})


def chosen():
    inner = partial(rs.vfold_cv, v=2)
    flows = rs.workflow_set({"a": "number ~ a", "b": "number ~ b"}, {"lm": rs.linear_reg()})
    return flows.tune_grid(rs.nested_cv(TRAIN, inner, inner, seed=1))


def censored():
    split = rs.initial_split(TRAIN, seed=1)
    return split.last_fit(rs.survival_reg(), "Surv(time, status) ~ a", eval_time=[0.3, 0.6])


def unsaved():
    control = rs.control_resamples(save_pred=False)
    return FOLDS.fit_resamples(rs.linear_reg(), "number ~ a", control=control)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (searched, "The best candidate \n penalty 0.01"),
        (nested, "scores the whole search"),
        (
            chosen,
            "Choosing the workflow inside each outer split too gives these scores. \n .metric",
        ),
        (censored, "brier_survival"),
        (unsaved, "save_pred=False"),
        (lambda: FOLDS.fit_resamples(h.ttb(), "number ~ a + b"), "percent_correct"),
        (
            lambda: rs.learning_curve(TRAIN, rs.linear_reg(), "a ~ b", props=[0.3, 0.6], times=3),
            "prop",
        ),
    ],
)
def test_any_results_have_a_report(make, words, tmp_path):
    with quiet():
        results = make()
    assert words in Page(results, tmp_path).text


def test_a_wrong_column_is_refused(tmp_path):
    with pytest.raises(rs.ColumnError, match="gg"):
        unsaved().report(tmp_path / "report.html", group="gg")
