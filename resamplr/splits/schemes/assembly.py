"""From a drawn plan to an rset, with the ids and title that rsample gives its kind."""

from dataclasses import replace

from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import Table
from resamplr.core.streams import Stream
from resamplr.splits.ids import numbered
from resamplr.splits.plans import Plan, WithApparent
from resamplr.splits.rset import Rset
from resamplr.splits.strata import Strata, remark_on


def fold_rset(
    table: Table[FrameT], plan: Plan, title: str, repeats: int, prefix: str = "Fold"
) -> Rset[FrameT]:
    """Numbered folds, within numbered repeats if there are several."""
    title += f" repeated {repeats} times" if repeats > 1 else ""
    return Rset(table, plan, numbered(prefix, len(plan) // repeats, repeats=repeats), title)


def holdout_rset(table: Table[FrameT], plan: Plan, prop: float, kind: str = "") -> Rset[FrameT]:
    """Monte Carlo resamples."""
    title = f"Monte Carlo cross-validation ({prop:.2g}/{1 - prop:.2g}) with {len(plan)} resamples"
    return Rset(table, plan, numbered("Resample", len(plan)), kind + title)


def bootstrap_rset(
    table: Table[FrameT], plan: Plan, title: str, apparent: bool, prefix: str = "Bootstrap"
) -> Rset[FrameT]:
    """Numbered resamples, followed by the apparent one if it is asked for."""
    ids = numbered(prefix, len(plan), apparent=apparent)
    if apparent:
        return Rset(table, WithApparent(plan), ids, f"{title} with apparent sample")
    return Rset(table, plan, ids, title)


def stratified(rset: Rset[FrameT], strata: Strata | None, stream: Stream) -> Rset[FrameT]:
    """An rset whose printout tells of its `strata`, if it has any."""
    if strata is None:
        return rset
    head, *tail = rset.title.partition(" with apparent")
    title = "".join([head, " using stratification", *tail])
    return replace(rset, title=title, remark=remark_on(strata, stream))
