"""The parts that columns play: predictor, outcome, or any other word, which models ignore."""

from collections.abc import Callable
from dataclasses import replace

from resamplr.core.checks import preview, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.formula.nodes import name_node
from resamplr.formula.syntax import parse_formula
from resamplr.formula.terms import expand
from resamplr.recipes.arguments import check_label
from resamplr.recipes.data import OUTCOME, PREDICTOR, Roles
from resamplr.recipes.declaring import R, StepList
from resamplr.recipes.selectors import Selection, as_selectors, select

__all__ = ["add_role", "remove_role", "update_role"]


def formula_roles(formula: str, columns: list[str]) -> Roles:
    """The predictors and then the outcomes that a formula names."""
    terms, left = expand(formula, columns), parse_formula(formula)[0]
    added = left is not None and left.type == "sum" and "-" not in left.value
    outcomes = () if left is None else left.args if added else (left,)
    outcomes = tuple(name_node(n.text) if n.calls("Surv") else n for n in outcomes)
    nodes = (*terms.variables, *outcomes)
    beyond = [
        node.text
        for node in (*nodes, *terms.offsets, *(factor for factor, _ in terms.groups))
        if node.type != "name"
        or (
            node.value not in columns
            and not (left and node.value == left.text and left.calls("Surv"))
        )
    ]
    beyond += [label for label, term in zip(terms.labels(), terms.terms, strict=True) if term[1:]]
    if beyond or not terms.intercept:
        raise ArgumentError(
            f"A recipe's formula names columns, and cannot hold {preview(beyond or ['- 1'])}.\n"
            "Use steps such as step_log(), step_mutate() and step_interact() for the rest."
        )
    return {node.value: (OUTCOME if node in outcomes else PREDICTOR,) for node in nodes}


@verb
def update_role(
    recipe: R, /, *columns: Selection, new_role: str = PREDICTOR, old_role: str | None = None
) -> R:
    """Give columns another role. Models use only the "predictor" and "outcome" roles.

    Parameters
    ----------
    old_role : str, optional
        The role to replace; needed for a column that has several.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).update_role("island", new_role="site")
    Recipe: 5 predictors, 1 site, 1 outcome, 0 steps
    """
    check_label(new_role, arg="new_role")

    def change(name: str, roles: tuple[str, ...]) -> list[str]:
        if old_role is not None:
            return [
                new_role if role == old_role else role for role in _holding(name, roles, old_role)
            ]
        if len(roles) > 1:
            raise ArgumentError(f"{name!r} has the roles {preview(roles)}. Choose with `old_role`.")
        return [new_role]

    return _change_roles(recipe, columns, change)


@verb
def add_role(recipe: R, /, *columns: Selection, new_role: str = PREDICTOR) -> R:
    """Give columns a further role, for `has_role` to choose them by.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).add_role("island", new_role="site")
    Recipe: 6 predictors, 1 site, 1 outcome, 0 steps
    """
    check_label(new_role, arg="new_role")
    return _change_roles(recipe, columns, lambda _, roles: [*roles, new_role])


@verb
def remove_role(recipe: R, /, *columns: Selection, old_role: str) -> R:
    """Take a role from columns. They stay in the data.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).remove_role("island", old_role="predictor")
    Recipe: 5 predictors, 1 outcome, 0 steps
    """
    return _change_roles(
        recipe,
        columns,
        lambda name, roles: [role for role in _holding(name, roles, old_role) if role != old_role],
    )


def check_roles(roles: Roles) -> Roles:
    """Refuse a column that would predict itself."""
    if both := [name for name in roles if {PREDICTOR, OUTCOME} <= {*roles[name]}]:
        raise ArgumentError(
            f"{preview(both)} cannot be both a predictor and an outcome. Use update_role()."
        )
    return roles


def _holding(name: str, roles: tuple[str, ...], role: str) -> tuple[str, ...]:
    if role not in roles:
        raise ArgumentError(
            f"`old_role` is {shown(role)}, but {name!r} has {preview(roles) or 'no role'}."
        )
    return roles


def _change_roles(
    recipe: R, columns: tuple[Selection, ...], change: Callable[[str, tuple[str, ...]], list[str]]
) -> R:
    if not isinstance(recipe, StepList):
        raise ArgumentError(f"This verb needs a recipe first, not {shown(recipe)}.")
    names = select(as_selectors(columns), recipe.inputs)
    if not names:
        note("No column was chosen, so no role has changed.", location="preprocessor")
    roles = recipe.inputs.roles
    changed = {name: tuple(dict.fromkeys(change(name, roles[name]))) for name in names}
    return replace(recipe, inputs=replace(recipe.inputs, roles=check_roles({**roles, **changed})))
