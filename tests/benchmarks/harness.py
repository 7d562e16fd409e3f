"""Timing one of our calls beside a peer's, after checking that both give the same answer."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Case:
    """`agree(ours, theirs)` raises if the two answers differ. `goal` is the ratio to reach."""

    name: str
    ours: Callable
    peer: Callable
    peer_name: str
    agree: Callable
    goal: float = 2.0


def best_time(call, budget=3.0, most=7):
    """The answer and the least wall time, over as many runs as fit in `budget` seconds."""
    times = []
    while len(times) < most and (sum(times) < budget or (len(times) < 2 and times[0] < 2 * budget)):
        answer = None
        gc.collect()
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def report(cases):
    """Time the cases, and print a row for each."""
    for case in cases:
        ours, our_time = best_time(case.ours)
        theirs, their_time = best_time(case.peer)
        case.agree(ours, theirs)
        ratio = their_time / our_time
        print(
            f"| {case.name} | {our_time:.3g} s | {case.peer_name} | {their_time:.3g} s | "
            f"{ratio:.1f}× | {case.goal:g}×{'' if ratio >= case.goal else ' (missed)'} |",
            flush=True,
        )
