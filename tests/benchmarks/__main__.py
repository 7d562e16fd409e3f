"""Print the whole table: python -m tests.benchmarks, or name some of its parts after that."""

import importlib
import os
import platform
import sys
import warnings
from pathlib import Path

from tests.benchmarks.harness import HEADER, report

PARTS = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"harness"})

warnings.simplefilter("ignore")
print(f"Python {platform.python_version()} on {os.cpu_count()} {platform.machine()} cores")
for part in sys.argv[1:] or [*PARTS, "verbs"]:
    part, *areas = part.split(".")
    module = importlib.import_module(f"tests.benchmarks.{part}")
    print(f"\n### {part.capitalize()}\n", flush=True)
    if not hasattr(module, "cases"):  # it prints a table of its own
        module.report(*areas)
    else:
        print(HEADER)
        report(module.cases())
