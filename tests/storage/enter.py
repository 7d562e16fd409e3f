"""Enter new classes and stages in the catalogue, and today's fields in history.json.

Run `python -m tests.storage.enter` after adding or changing anything that a fit holds. It never
removes a name: history.json lists each set of fields that a file may have under each name.
"""

import dataclasses
import inspect
import json
import pkgutil
import re
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import get_args

import resamplr as rs
from resamplr.formula.design import Blueprint
from resamplr.formula.functions.registry import REPLAYS
from resamplr.formula.python.translation import PythonFormula
from resamplr.models.base import Model
from resamplr.models.engine import Engine
from resamplr.storage.format import catalogue as table
from resamplr.storage.format.catalogue import catalogue, fields_of, parameters_of, place_of
from resamplr.storage.saving import is_fit_class

HISTORY = Path(__file__).with_name("history.json")
CATALOGUE = Path(table.__file__).with_suffix(".toml")
# What is made of rows or of code, is stored in a way of its own, or is never held by a fit.
APART = [
    "Decided",
    "Design",
    "Function",
    "Metric",
    "MetricSet",
    "Prediction",
    "Rows",
    "Sample",
    "SparseColumn",
    "Stage",
    "Table",
    "Tokens",
    "Results",
    "Tune",
]
RUNNERS, STAGED = ("evaluation.", "inference."), ("post.", "recipes.", "tensor.steps.")


@cache
def our_classes():
    modules = [import_module(m.name) for m in pkgutil.walk_packages(rs.__path__, "resamplr.")]
    found = (value for module in modules for value in vars(module).values())
    return {c for c in found if inspect.isclass(c) and c.__module__.startswith("resamplr.")}


def _mentioned(hint, module):
    if isinstance(hint := getattr(hint, "__forward_arg__", hint), str):
        for first, *rest in (word.split(".") for word in re.findall(r"[\w.]+", hint)):
            value = vars(sys.modules[module]).get(first)
            for name in rest:
                value = getattr(value, name, None)
            yield from () if isinstance(value, str) else _mentioned(value, module)
    elif not isinstance(hint, list):  # a callable's arguments are not held
        yield getattr(hint, "__origin__", hint)
        for inner in get_args(hint):
            yield from _mentioned(inner, module)


def held_classes():
    """The classes that fits may hold, going by their annotations and those of stages."""
    ours = {c for c in our_classes() if not any(b.__name__ in APART for b in c.__mro__)}
    ours -= {c for c in ours if issubclass(c, Model) and place_of(c).startswith(RUNNERS)}
    waiting = [Model, Engine, Blueprint, *filter(is_fit_class, ours)]
    waiting += [c for c in ours if "__call__" in vars(c) and place_of(c).startswith(STAGED)]
    for replay in REPLAYS.values():
        hints = (hint for name, hint in replay.__annotations__.items() if name != "return")
        waiting += [c for hint in hints for c in _mentioned(hint, replay.__module__)]
    found = set()
    while waiting:
        if inspect.isclass(kind := waiting.pop()) and kind in ours and kind not in found:
            found.add(kind)
            waiting += kind.__subclasses__()
            for base in kind.__mro__:
                for hint in vars(base).get("__annotations__", {}).values():
                    waiting += () if "ClassVar" in str(hint) else _mentioned(hint, base.__module__)
    plain = {c for c in found if dataclasses.is_dataclass(c) or hasattr(c, "_fields")}
    return {PythonFormula, *(c for c in plain if not inspect.isabstract(c))}


def unlisted():
    """The places of the classes and the stages that the catalogue lacks."""
    classes = set(map(place_of, held_classes()))
    stages = {
        f"{replay.__module__.removeprefix('resamplr.')}.{name.partition('.')[2]}"
        for name, replay in REPLAYS.items()
        if replay.__module__.startswith("resamplr.")
    }
    return {
        section: sorted(places - {entry.at for entry in getattr(catalogue(), section).values()})
        for section, places in (("classes", classes), ("stages", stages))
    }


def fields_today():
    return {
        "classes": {k: " ".join(fields_of(e.as_class())) for k, e in catalogue().classes.items()},
        "stages": {k: " ".join(parameters_of(e.as_stage())) for k, e in catalogue().stages.items()},
    }


def _is_gone(entry, section):
    try:
        return not (entry.as_class() if section == "classes" else entry.as_stage())
    except (ImportError, AttributeError, KeyError):
        return True


def follow_moves():
    """Point each line whose class or stage has moved at the one new place that has its name."""
    text = CATALOGUE.read_text("utf-8")
    for section, places in unlisted().items():
        for entry in getattr(catalogue(), section).values():
            word = entry.at.rpartition(".")[2].lstrip("_")
            found = [place for place in places if place.rpartition(".")[2].lstrip("_") == word]
            if not _is_gone(entry, section):
                continue
            if len(found) != 1:
                sys.exit(f"{entry.at} is gone. Give its line in {CATALOGUE} the new place.")
            text = text.replace(f'= "{entry.at}"', f'= "{found[0]}"')
    CATALOGUE.write_text(text, "utf-8")
    catalogue.cache_clear()


def enter():
    follow_moves()
    text = CATALOGUE.read_text("utf-8")
    for section, places in unlisted().items():
        head, body = text.split(f"[{section}]\n")
        body, gap, rest = body.partition("\n\n")
        lines, taken = body.splitlines(), set(getattr(catalogue(), section))
        for place in places:
            words = [word.lstrip("_") for word in place.split(".")]
            names = (".".join(words[-count:]) for count in range(2, len(words) + 1))
            taken.add(name := next(name for name in names if name not in taken))
            lines.append(f'"{name}" = "{place}"')
            print(f"Entered {place}. If it holds training rows, say so there.")
        text = f"{head}[{section}]\n" + "\n".join(sorted(lines)) + (gap or "\n") + rest
    CATALOGUE.write_text(text, "utf-8")
    catalogue.cache_clear()
    history = json.loads(HISTORY.read_text()) if HISTORY.exists() else {}
    for section, entries in fields_today().items():
        for name, fields in entries.items():
            if fields not in (seen := history.setdefault(section, {}).setdefault(name, [])):
                seen.append(fields)
    HISTORY.write_text(json.dumps(history, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    enter()
