"""Each verb through each interface, at a usual size and at ten times it.

    python -m tests.benchmarks verbs            # or verbs.AREA, for one file of this folder

A file here has `verbs(make, scale)`, which builds its inputs, untimed, and yields a `Verb` for each
call. `make` turns a pandas frame into the library's under test, and `scale` is 1 or 10:

    def verbs(make, scale):
        data = make(customers(2_000 * scale))
        fit = rs.linear_reg().fit("spend ~ .", data)
        yield verb(rs.partial_dependence, fit, data, "age")    # and fit.partial_dependence(...)
        yield Verb("step_cut, prep and bake", lambda: ...)     # any other call
"""

import gc
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.harness import best_time, megabytes, seconds
from tests.helpers import frame

HEADER = """| Verb | pandas | polars | Chain | pandas × 10 | polars × 10 | MB | MB × 10 | Flags |
|---|--:|--:|--:|--:|--:|--:|--:|---|"""


@dataclass
class Verb:
    """`growth` is the power of the size that the job needs: 2 if it compares all pairs of rows."""

    name: str
    call: Callable
    chain: Callable | None = None
    growth: float = 1


def verb(function, first, *args, name=None, growth=1, **kwargs):
    """A call of a public function, and of its first argument's method if it has one."""
    own = getattr(function, "__name__", None) or function.name
    chained = hasattr(type(first), own) and type(first).__module__.startswith("resamplr")
    chain = (lambda: getattr(first, own)(*args, **kwargs)) if chained else None
    return Verb(name or own, partial(function, first, *args, **kwargs), chain, growth)


def customers(n, seed=20):
    """A table with skewed numbers, a rare level, many levels, gaps, a date and three outcomes."""
    rng = np.random.default_rng(seed)
    age, income, visits = rng.uniform(18, 80, n), rng.lognormal(10, 0.6, n), rng.poisson(4, n)
    plan = rng.choice(["basic", "plus", "pro", "legacy"], n, p=[0.5, 0.3, 0.18, 0.02])
    town = rng.integers(0, 40, n)
    signal = np.sin(age / 12) + np.log(income) - 10 + 0.2 * visits + (plan == "pro") + town % 3 / 3
    return pd.DataFrame(
        {
            "spend": 50 + 10 * signal + rng.normal(0, 8, n),
            "churn": np.where(signal + rng.logistic(size=n) > 3, "yes", "no"),
            "tier": np.array(["low", "mid", "top"])[
                np.digitize(signal + rng.normal(size=n), [1, 2.5])
            ],
            "age": age,
            "income": income,
            "visits": visits,
            "score": np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n)),
            "plan": plan,
            "town": [f"town {k}" for k in town],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, n), "D"),
        }
    )


def _measured(call):
    """Seconds and megabytes."""
    return best_time(call, budget=0.15, most=6)[1:]


def _flags(growth, small, large, chain):
    """What is out of line, by more than the noise of a timer or of the allocator."""
    allowed = 2 * 10**growth
    pairs = list(zip(small, large, strict=True))
    slow, fast = max(t for t, _ in large), min(t for t, _ in large)
    checks = {
        "time grows": any(big[0] > allowed * max(usual[0], 0.001) for usual, big in pairs),
        "memory grows": any(big[1] > allowed * max(usual[1], 5) for usual, big in pairs),
        "libraries differ": slow > 2 * fast + 0.01,
        "chain is slower": chain is not None and chain > 1.5 * small[0][0] + 0.002,
    }
    return ", ".join(f"**{name}**" for name, failed in checks.items() if failed)


def report(*areas):
    print(HEADER)
    for area in areas or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py")):
        declared = importlib.import_module(f"{__name__}.{area}").verbs
        runs = [(library, scale) for scale in (1, 10) for library in ("pandas", "polars")]
        inputs = [declared(partial(frame, backend=library), scale) for library, scale in runs]
        for same in zip(*inputs, strict=True):
            gc.freeze()  # or collecting before each run would take longer than the runs
            taken = [_measured(own.call) for own in same]
            small, large = taken[:2], taken[2:]
            chain = _measured(same[0].chain)[0] if same[0].chain else None
            cells = [
                same[0].name,
                *(seconds(t) for t, _ in small),
                "" if chain is None else seconds(chain),
                *(seconds(t) for t, _ in large),
                *(megabytes(max(peak for _, peak in size)) for size in (small, large)),
                _flags(same[0].growth, small, large, chain),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
