"""Write the reference pages from the docstrings. Quarto runs this before it renders."""

import importlib
import inspect
import json
import re
import textwrap
from pathlib import Path

import resamplr as rs

# Each page's file, title and modules. A name goes by the longest that its own module starts with.
TOPICS = {
    "splits": ("Splits", "splits leakage"),
    "formula": ("Formulas", "formula"),
    "recipes": ("Recipes and selectors", "recipes"),
    "steps": ("Recipe steps", "recipes.steps"),
    "text": ("Text steps", "recipes.text"),
    "models": ("Models and fits", "models"),
    "scoring": ("Metrics", "scoring"),
    "workflows": ("Workflows", "workflows"),
    "evaluation": ("Resampling and its results", "evaluation"),
    "tuning": ("Searches and choices", "tuning"),
    "parameters": (
        "Parameters and grids",
        "tuning.catalogue tuning.dials tuning.grids tuning.ranges",
    ),
    "inference": ("Intervals and tests", "inference"),
    "explain": ("Explaining", "explain"),
    "post": ("Calibrating and deciding", "post evaluation.calibration"),
    "storage": ("Saving and reporting", "storage"),
    "core": ("Shared verbs, errors and checks", "core contract plots"),
}
FIELDS = {
    "heuristics": "Decision heuristics",
    "ena": "Epistemic networks",
    "tensor": "Tensors",
    "tensor.metrics": "Tensor metrics",
    "datasets": "Data sets",
}
FOLDER = Path(__file__).parent / "reference"
R_FUNCTIONS = Path(__file__).with_name("r-functions.json")


def prose(text: str) -> str:
    """Docstring text as Markdown, with the marks outside `code` kept as text."""
    parts = re.split(r"(``.+?``|`.+?`)", " ".join(text.split()))
    return "".join(
        p if p.startswith("`") else re.sub(r"([*_<$@^~\[\\])", r"\\\1", p) for p in parts
    )


def paragraphs(text: str) -> str:
    return "\n\n".join(map(prose, text.split("\n\n")))


def section(title: str, body: str) -> str:
    if title == "Examples":
        return f"```python\n{body.strip()}\n```"
    entries = re.findall(r"^(\S.*)\n((?:    .*\n?)+)", body, flags=re.MULTILINE)
    if not entries:
        return paragraphs(body)
    return "\n".join(f"- `{name}`: {prose(text)}" for name, text in entries)


def signature(name: str, value: object) -> str:
    found = inspect.signature(value)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    text = re.sub(r"<function (\S+) at \w+>", r"\1", str(inspect.Signature(bare)))
    return name + text


def methods(kind: type) -> str:
    """The methods that users chain: the verbs, whether written in the class or bound to it."""
    found = [(name, getattr(kind, name, None)) for name in dir(kind) if not name.startswith("_")]
    lines = [
        f"- `.{signature(name, value)}`: "
        f"{prose((inspect.getdoc(value) or '').split(chr(10) * 2)[0])}"
        for name, value in found
        if inspect.isfunction(value) and hasattr(value, "__wrapped__")
    ]
    return "\n".join(["Methods:\n", *lines]) if lines else ""


def entry(name: str, value: object, prefix: str) -> str:
    lead, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    parts = [f"## `{name}` {{#{name}}}"]
    if callable(value) and not inspect.isclass(value):
        call = textwrap.fill(signature(prefix + name, value), 78, subsequent_indent="    ")
        parts.append(f"```python\n{call}\n```")
    parts += [paragraphs(lead), *map(section, rest[::2], rest[1::2])]
    return "\n\n".join([*parts, methods(value) if inspect.isclass(value) else ""])


def write(name: str, title: str, body: str) -> None:
    (FOLDER / f"{name}.qmd").write_text(f'---\ntitle: "{title}"\n---\n\n{body}\n', "utf-8")


def topic_of(value: object) -> str:
    homes = {
        f"resamplr.{m}": page for page, (_, modules) in TOPICS.items() for m in modules.split()
    }
    return homes[max((home for home in homes if value.__module__.startswith(home)), key=len)]


def packages() -> str:
    """For each R package, which of its documented functions are here."""
    rows = ["| Package | Here | Left out |", "|--|-----|-----|"]
    for name, package in json.loads(R_FUNCTIONS.read_text("utf-8")).items():
        here = [function for function in package["functions"] if function in rs.__all__]
        absent = [function for function in package["functions"] if function not in here]
        cells = (f"**{len(part)}**: {', '.join(map(prose, part))}" for part in (here, absent))
        rows.append(f"| {name} {package['version']} | {' | '.join(cells)} |")
    lead = (
        "The functions that each package documents for its users. `rmse_vec` and its kin are "
        "`rmse.vec`. Asking for a well-known name that is left out gives an error that says what "
        "to use. For broom, textrecipes, themis, embed, probably, stacks, finetune and censored, "
        "see [every public name](index.qmd)."
    )
    return "\n".join([lead, "", "::: {.small}", *rows, ":::"])


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    public = {name: getattr(rs, name) for name in rs.__all__}
    public = {name: value for name, value in public.items() if not inspect.ismodule(value)}
    pages = [
        (page, title, "rs.", {name: v for name, v in public.items() if topic_of(v) == page})
        for page, (title, _) in TOPICS.items()
    ]
    for page, title in FIELDS.items():
        field = importlib.import_module(f"resamplr.{page}")
        pages.append((page, title, f"rs.{page}.", {n: getattr(field, n) for n in field.__all__}))
    index = ["The tests run the examples on these pages, except those that download."]
    for page, title, prefix, values in pages:
        names = sorted(values, key=str.casefold)
        write(page, title, "\n\n".join(entry(name, values[name], prefix) for name in names))
        index += [f"## {title}", ", ".join(f"[`{n}`]({page}.qmd#{n})" for n in names)]
    write("index", "Every public name", "\n\n".join(index))
    write("packages", "What is here from tidymodels", packages())


if __name__ == "__main__":
    main()
