"""Steps that compute columns from R expressions and terms."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Unpack

import narwhals as nw
import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import is_number, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, Frame, make_frame
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import ArgumentError, DataError, FormulaError
from resamplr.core.notes import note
from resamplr.formula.expressions import Evaluator, Program, functions_for
from resamplr.formula.functions.registry import stage
from resamplr.formula.functions.values import column_of
from resamplr.formula.layout import Layout
from resamplr.formula.nodes import Node, constant_node, quoted
from resamplr.formula.syntax import parse_expression, parse_formula
from resamplr.formula.terms import Terms, check_names, expand
from resamplr.recipes.arguments import Checked, Common, Flag, Label, check_label
from resamplr.recipes.data import PREDICTOR, Data
from resamplr.recipes.declaring import declare
from resamplr.recipes.learned import Learned, Part, as_columns, listing
from resamplr.recipes.selectors import SELECTORS, select
from resamplr.recipes.steps.rowwise import foreign, rowwise, same

__all__ = ["step_interact", "step_mutate"]


def _check_terms(value: object, *, arg: str) -> str:
    text = check_label(value, arg=arg)
    text = text if "~" in text else f"~ {text}"
    if parse_formula(text)[0] is not None:
        raise ArgumentError(f'`{arg}` takes no outcome. Start it with ~, as in "~ a:b".')
    return text


@declare(depends="nothing")
def step_mutate(
    data: Data,
    /,
    *,
    role: Label = PREDICTOR,
    skip: bool = False,
    id: str | None = None,
    **expressions: Any,
) -> Learned:
    """Add or replace columns, each in turn, as in ``step_mutate(ratio="a / b")``.

    Parameters
    ----------
    **expressions : str, callable or polars expression
        Text is an R expression, with ``case_when`` and the functions that formulas know; an
        aggregate in it, such as ``mean(x)``, is learned from the training rows. A callable gets a
        frame and returns a value for each row. It, or a polars expression, must treat each row by
        itself.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ body_mass_g", rs.datasets.penguins())
    >>> birds.step_mutate(big="body_mass_g > median(body_mass_g)").prep().juice().head(1)
       body_mass_g   sex    big
    0       3750.0  male  False
    """
    parts, constant = [], True
    for name, expression in expressions.items():
        part, column, fixed = learn_column(name, expression, data)
        parts.append(part)
        constant &= fixed
        data = data.assign([(name, column)]).settle([name])
    texts = [value if isinstance(value, str) else shown(value) for value in expressions.values()]
    tidy = listing(terms=list(expressions), value=texts)
    return Learned(parts, tidy=tidy, depends=None if constant else "rows", training=data)


@declare(depends="nothing")
def step_interact(
    data: Data,
    /,
    terms: Annotated[str, Checked(_check_terms)],
    *,
    sep: Label = "_x_",
    keep_original_cols: Flag = True,
    role: Label = PREDICTOR,
    **_: Unpack[Common],
) -> Learned:
    """Add the products that a formula's interactions describe. Put `step_dummy` first.

    Parameters
    ----------
    terms : str
        Such as ``"~ a:b"`` or ``"~ (a + b + c)^2"``. A selector stands for the sum of its columns.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ body_mass_g + island", rs.datasets.penguins()).step_dummy("island")
    >>> list(birds.step_interact("~ body_mass_g:starts_with('island')").prep().juice())[-2:]
    ['body_mass_g_x_island_Dream', 'body_mass_g_x_island_Torgersen']
    """
    found = expand(
        f"~ {_spelt_out(parse_formula(terms)[1], data)}",
        list(data.columns),
        exclude=data.columns.keys() - set(data.having(PREDICTOR)),
    )
    products = [[found.variables[i].value for i in term] for term in found.terms if len(term) > 1]
    if not products:
        note(f"step_interact() finds no interaction in {shown(terms)}.", location="preprocessor")
    parts = [_product(names, data, sep) for names in products]
    coded = any(_is_coded(data[name]) for names in products for name in names)
    tidy = listing(terms=[":".join(names) for names in products])
    return Learned(parts, tidy=tidy, depends="rows" if coded else None)


def learn_column(name: str, expression: Any, data: Data) -> tuple[Part, Column, bool]:
    """The part, its training values, and whether it would be the same from any rows."""
    if isinstance(expression, str):
        return _learn_expression(name, parse_expression(expression), data)
    if is_number(expression):
        return _learn_expression(name, constant_node(float(expression)), data)
    return *_learn_function(name, expression, data), False


def _learn_expression(name: str, node: Node, data: Data) -> tuple[Part, Column, bool]:
    check_names(node, data.columns)
    functions, stages = functions_for([node]), dict[str, Any]()
    evaluator = Evaluator(data.columns.get, len(data), Program(functions))
    if data.shared and evaluator.learns(node):
        raise DataError(f"`{name}` has to be learned on each split.")
    column = column_of(evaluator.column(node, None, stages))
    reads = tuple(used for used in node.names() if used in data.columns)
    part = Part(reads, (name,), _evaluate(node, evaluator.program(stages), reads))
    return part, column, not evaluator.learns(node)


@stage
def _evaluate(
    node: Node, program: Program, names: Sequence[str], n: int, *columns: Column
) -> list[Column]:
    evaluator = Evaluator(dict(zip(names, columns, strict=True)).get, n, program)
    return [column_of(evaluator.column(node, None, dict(program.stages)))]


def _learn_function(name: str, function: Any, data: Data) -> tuple[Part, Column]:
    """A function of a frame, and its training values."""
    polars = nw.dependencies.get_polars()
    backend, reads = data.backend, tuple(data.columns)
    if polars and isinstance(function, polars.Expr):
        function, backend = _select(function), "polars"
    elif not callable(function):
        raise ArgumentError(
            f"`{name}` must be an R expression or a function of a frame, not {shown(function)}."
        )
    [column] = _call(name, function, backend, reads)(len(data), *data.columns.values())
    spare = [other for other in reads if PREDICTOR not in data.roles.get(other, (PREDICTOR,))]
    for other in spare:  # the outcome and ids count as read only if the function needs them
        fewer = tuple(used for used in reads if used != other)
        with suppress(DataError):
            frame = make_frame({used: data[used] for used in fewer}, backend)
            [again] = _on_rows(name, function, frame, np.arange(len(data)))
            reads = fewer if same(again, column) else reads
    return Part(reads, (name,), _call(name, function, backend, reads)), column


@stage
def _select(expression: Any, frame: Frame) -> Any:
    return frame.with_columns(expression.alias("")).get_column("")


@stage
def _call(
    name: str,
    function: Callable[[Frame], object],
    backend: Backend,
    names: Sequence[str],
    n: int,
    *columns: Column,
) -> list[Column]:
    frame = make_frame(dict(zip(names, columns, strict=True)), backend)
    fix = 'Write it as text, as in "x - mean(x)", to learn from training rows.'
    compute = partial(_on_rows, name, function, frame)
    return rowwise(compute, columns, n, f"The value of `{name}`", fix)


def _on_rows(
    name: str, function: Callable[[Frame], object], frame: Frame, rows: Ints
) -> list[Column]:
    with foreign(f"Computing `{name}`"):
        pandas = nw.dependencies.is_pandas_dataframe(frame)
        result = function(frame.take(rows).reset_index(drop=True) if pandas else frame[rows])
    return [read_vector(result, name)]


def _spelt_out(node: Node, data: Data) -> str:
    """The text of some terms, with the sum of its columns in place of each selector."""
    if node.type == "call":
        if node.value not in SELECTORS:
            raise FormulaError(
                f"Terms hold only columns and selectors, not {node.text[:80]}.\n"
                "Compute it first, with step_mutate()."
            )
        given = [(key, _constant(arg)) for key, arg in zip(node.keywords, node.args, strict=True)]
        selector = SELECTORS[node.value](
            *(value for key, value in given if not key),
            **{key.replace(".", "_"): value for key, value in given if key},
        )
        return f"({' + '.join(map(quoted, select([selector], data))) or 'NULL'})"
    args = [_spelt_out(arg, data) for arg in node.args]
    if node.type == "sum":
        return args[0] + "".join(map(" {} {}".format, node.value, args[1:]))
    if node.type == "operator":
        return f" {node.value} ".join(args if args[1:] else ["", *args])
    return f"({args[0]})" if args else node.text


def _constant(node: Node) -> Any:
    if node.type == "constant":
        return node.value
    if node.calls("c"):
        return [_constant(arg) for arg in node.args]
    if node.value == ":" and all(isinstance(arg.value, float) for arg in node.args):
        return range(int(min(node.args[0].value, 1e5)), int(min(node.args[1].value, 1e5)) + 1)
    raise FormulaError(f"A selector takes constants such as 'x_', not {node.text[:80]}.")


def _is_coded(column: Column) -> bool:
    return column.is_nominal or column.kind == "logical"


def _product(names: Sequence[str], data: Data, sep: str) -> Part:
    """One interaction. Categories are coded as in a formula that also has their main effects."""
    columns = [data[name] for name in names]
    if not any(map(_is_coded, columns)):
        return Part(tuple(names), (sep.join(names),), _multiply())
    mains = tuple((i,) for i in range(len(names)))
    nodes = tuple(Node("name", name, name) for name in names)
    terms = Terms("", None, nodes, (*mains, tuple(range(len(names)))), True, ())
    layout = Layout.learn(terms, columns)
    width = math.prod(
        coding.width(full) for i, full in layout.parts[-1] if (coding := layout.codings[i])
    )
    made = layout.names[len(layout.names) - width :]
    layout = replace(
        layout, terms=replace(terms, intercept=False), parts=layout.parts[-1:], names=made
    )
    return Part(tuple(names), tuple(name.replace(":", sep) for name in made), _code(layout))


@stage
def _multiply(n: int, *columns: Column) -> list[Column]:
    with np.errstate(invalid="ignore"):
        return [
            Column(math.prod((column.values for column in columns[1:]), start=columns[0].values))
        ]


@stage
def _code(layout: Layout, n: int, *columns: Column) -> list[Column]:
    return as_columns(layout.matrix(columns, n))
