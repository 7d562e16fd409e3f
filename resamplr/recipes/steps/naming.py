"""Steps that keep or rename columns."""

from collections.abc import Callable
from typing import Annotated, Unpack

from resamplr.core.checks import check_column, shown
from resamplr.core.errors import ArgumentError
from resamplr.recipes.arguments import Checked, Common, Label, check_function, check_label
from resamplr.recipes.data import Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.rowwise import foreign

__all__ = ["step_rename", "step_rename_at", "step_select"]


@declare(depends="nothing", rewrites=False)
def step_select(data: Data, /, *columns: Selection, **_: Unpack[Common]) -> Learned:
    """Keep only these columns, in this order. A model needs the outcome among them.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> list(birds.step_select("sex", rs.starts_with("bill")).prep().juice())
    ['sex', 'bill_length_mm', 'bill_depth_mm']
    """
    return Learned(removes=sorted(data.columns.keys() - columns), order=columns)


@declare(depends="nothing")
def step_rename(
    data: Data,
    /,
    *,
    role: Label | None = None,
    skip: bool = False,
    id: str | None = None,
    **names: str,
) -> Learned:
    """Rename columns, as in ``step_rename(new="old")``. Without a `role`, they keep their own.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ body_mass_g", rs.datasets.penguins())
    >>> list(birds.step_rename(mass="body_mass_g").prep().juice())
    ['mass', 'sex']
    """
    changes = {check_column(old, data.columns, arg=new): new for new, old in names.items()}
    if len(changes) < len(names):
        raise ArgumentError("A column is given two new names.\nTo copy it, use step_mutate().")
    return Learned(renames=changes, tidy=listing(terms=list(names), value=list(changes)))


@declare(depends="nothing")
def step_rename_at(
    data: Data,
    /,
    *columns: Selection,
    fn: Annotated[Callable[[str], str], Checked(check_function)],
    role: Label | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Rename columns by a function of each name. Without a `role`, they keep their own.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ island", rs.datasets.penguins())
    >>> list(birds.step_rename_at(rs.all_predictors(), fn=str.upper).prep().juice())
    ['ISLAND', 'sex']
    """
    with foreign("Calling `fn`"):
        changes = {name: check_label(fn(name), arg=f"fn({shown(name)})") for name in columns}
    return Learned(renames={old: new for old, new in changes.items() if old != new})
