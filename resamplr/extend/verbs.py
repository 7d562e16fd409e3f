"""What makes a verb or an object behave as ours do: chaining, printing, seeds and notes."""

from resamplr.core.checks import verb
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import Note, gathering, one_warning, silenced
from resamplr.core.streams import Seed, fit_seed, split_seeds, stream_for

__all__ = [
    "Chainable", "Note", "Seed", "Summary", "chained", "fit_seed", "gathering", "one_warning",
    "silenced", "split_seeds", "stream_for", "verb",
]  # fmt: skip
