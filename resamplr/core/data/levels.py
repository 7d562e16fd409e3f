"""The text and order of levels, as R has them under an English locale."""

import datetime as dt
import math
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from resamplr.core.arrays import Floats

# Unicode's root collation puts spaces and marks, in this order, before digits and letters.
_MARKS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANK = str.maketrans({mark: chr(rank + 1) for rank, mark in enumerate(_MARKS)})
_SPELLED = str.maketrans(
    {
        "æ": "ae\u0362",
        "œ": "oe\u0362",
        "ø": "o\u0338",
        "đ": "d\u0335",
        "ł": "l\u0335",
        "ð": "d\u0362",
    }
)
_ACCENTS = str.maketrans(
    "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307", "0123456789"
)


def collation_key(text: str) -> tuple[str, tuple[str, ...], str]:
    """Sort by letters, then by accents, then with lower case first."""
    if text.isascii():
        return text.lower().translate(_RANK), (), text.swapcase()
    letters: list[str] = []
    accents: list[str] = []
    for char in unicodedata.normalize("NFKD", text.casefold().translate(_SPELLED)):
        if unicodedata.combining(char) and accents:
            accents[-1] += char.translate(_ACCENTS)
        else:
            letters.append(char)
            accents.append("")
    ranked = "".join(c if c.isascii() or c.isalnum() else chr(len(_MARKS) + 1) for c in letters)
    return ranked.translate(_RANK), tuple(accents), text.swapcase()


def collation_order(texts: Sequence[str]) -> list[int]:
    """The positions that sort `texts`."""
    keys = [collation_key(text) for text in texts]
    return sorted(range(len(keys)), key=keys.__getitem__)


def number_text(value: float, digits: int = 15) -> str:
    """A number as R writes it: the shorter of fixed and scientific notation."""
    if not math.isfinite(value):
        return "NaN" if value != value else ("Inf" if value > 0 else "-Inf")
    if value == 0:
        return "0"
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(len(mantissa.partition(".")[2]) - int(exponent), 0)
    fixed, scientific = f"{value:.{decimals}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def label_text(value: object) -> str:
    """Any value as the text of a level."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        # pandas turns integers into floats when one is missing, so 1e5 must read as 100000 does.
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else number_text(value)
    if isinstance(value, dt.datetime):  # pandas has no type for dates
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def interval_names(edges: Floats, digits: int, right: bool, include_lowest: bool) -> list[str]:
    """The labels that R's cut() gives the intervals between `edges`."""
    for places in range(min(max(digits, 1), 17), 18):
        texts = [f"{edge + 0:.{places}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    texts = [" Inf" if text == "Inf" else text for text in texts]  # R pads it to the width of -Inf
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{low},{high}{closing}" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names
