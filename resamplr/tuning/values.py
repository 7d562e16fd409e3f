"""The values of one parameter, which may be any objects: their order, and their flat labels."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from resamplr.core.checks import is_number

_LONGEST_LABEL = 60


def native(value: Any) -> Any:
    """A NumPy scalar as Python's own, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


def identity(value: Any) -> Hashable:
    """What equal values share. 1 and 1.0 differ, as they do to scikit-learn."""
    try:
        hash(value)
    except TypeError:
        import joblib

        return joblib.hash(value)
    return type(value), value


def ranks(values: Sequence[Any]) -> list[int]:
    """Each value's place among the distinct ones: by size if they have one, else as they came."""
    keys = [identity(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    order = sorted(distinct, key=distinct.__getitem__) if is_flat(values) else distinct
    place = {key: k for k, key in enumerate(order)}
    return [place[key] for key in keys]


def is_flat(values: Sequence[Any]) -> bool:
    """Whether the values make an ordinary column: all numbers, all flags or all text."""
    return all(map(is_number, values)) or any(
        all(isinstance(value, kind) for value in values) for kind in (bool, str)
    )


def labels(values: Sequence[Any]) -> list[Any]:
    """The values if they are flat, and otherwise a short text that tells each from the others."""
    if is_flat(values):
        return list(values)
    places, seen, texts = ranks(values), Counter[str](), {}
    for place, value in dict(zip(places, values, strict=True)).items():
        text = _text(value)
        seen[text] += 1
        texts[place] = text if seen[text] == 1 else f"{text} #{seen[text]}"
    return [texts[place] for place in places]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else getattr(value, "__name__", None) or repr(value)
    text = " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."
