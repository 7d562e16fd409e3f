"""The shape of the package's imports, where import-linter does not look."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from inspect import ismodule
from pathlib import Path

import pytest

import resamplr as rs

ROOT = Path(rs.__file__).parent
FILES = {
    ".".join(["resamplr", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): path
    for path in ROOT.rglob("*.py")
}
FIELDS = ("datasets", "ena", "heuristics", "tensor")


def imports(module):
    """Each module and name that a file imports, inside functions and for type checkers too.

    The exception is a plain `import` for type checkers alone, which types a chained method.
    """
    nodes = list(ast.walk(ast.parse(FILES[module].read_text("utf-8"))))
    guards = [n for n in nodes if isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING"]
    for node in nodes:
        if isinstance(node, ast.Import) and not any(node in guard.body for guard in guards):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield (whole, None) if whole in FILES else (node.module, alias.name)


def test_no_files_import_each_other_in_a_circle():
    # resamplr's own __init__ loads nothing until a name is used.
    files = FILES.keys() - {"resamplr"}
    graph = {module: {other for other, _ in imports(module)} & files for module in files}
    assert set(TopologicalSorter(graph).static_order()) == files  # or a CycleError names the circle


@pytest.mark.parametrize("field", FIELDS)
def test_a_field_takes_only_the_names_that_extend_and_resamplr_list(field):
    own = f"resamplr.{field}"
    taken = {pair for module in FILES if module.startswith(own) for pair in imports(module)}
    for module, name in taken:
        if module in FILES and name and not module.startswith(own):
            __import__(module)
            assert module == "resamplr" or module.startswith("resamplr.extend")
            assert name in sys.modules[module].__all__


@pytest.mark.parametrize(
    ("field", "heavy"),
    [
        ("datasets", {"scipy", "resamplr.models"}),
        *((field, {"plotnine", "sklearn", "resamplr.inference"}) for field in FIELDS[1:]),
    ],
)
def test_importing_a_field_loads_little(field, heavy):
    script = f"import sys, resamplr.{field}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not heavy & set(run.stdout.split())


def test_no_star_import_hides_a_module_with_another():
    for name, module in {name: import_module(name) for name in FILES if "." in name}.items():
        parent, _, own = name.rpartition(".")
        found = getattr(sys.modules[parent], own)
        assert found is module or not ismodule(found), name
