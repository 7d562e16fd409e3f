"""Write the reference pages from the docstrings. Quarto runs this before it renders."""

import importlib
import inspect
import re
import textwrap
from pathlib import Path

import resamplr as rs

PAGES = {
    "splits": "Splits",
    "formula": "Formulas",
    "recipes": "Recipes",
    "models": "Models",
    "scoring": "Metrics",
    "workflows": "Workflows",
    "evaluation": "Evaluation",
    "tuning": "Tuning",
    "inference": "Inference",
    "leakage": "Leakage",
    "core": "Shared verbs and errors",
    "heuristics": "Decision heuristics",
    "ena": "Epistemic networks",
    "tensor": "Tensors",
    "tensor.metrics": "Tensor metrics",
    "datasets": "Data sets",
}
FOLDER = Path(__file__).parent / "reference"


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


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    index = ["The tests run the examples on these pages, except those that download."]
    for page, title in PAGES.items():
        package = importlib.import_module(f"resamplr.{page}")
        names = sorted(getattr(package, "__all__", rs._public(package)), key=str.casefold)
        prefix = f"rs.{page}." if page.partition(".")[0] in rs.__all__ else "rs."
        write(page, title, "\n\n".join(entry(n, getattr(package, n), prefix) for n in names))
        index += [f"## {title}", ", ".join(f"[`{n}`]({page}.qmd#{n})" for n in names)]
    write("index", "Every public name", "\n\n".join(index))


if __name__ == "__main__":
    main()
