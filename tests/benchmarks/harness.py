"""Timing one of our calls beside a peer's, after checking that both give the same answer."""

import ctypes
import gc
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HEADER = """| Job | Time | MB | Peer | Its time | Its MB | Ratio | Goal |
|---|--:|--:|---|--:|--:|--:|--:|"""


@dataclass
class Case:
    """`agree(ours, theirs)` raises if the two answers differ. `goal` is the ratio to reach."""

    name: str
    ours: Callable
    peer: Callable
    peer_name: str
    agree: Callable
    goal: float = 2.0


def _resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _start_watching_memory():
    """Give freed memory back, reset the process's peak, and return the megabytes held now."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _resident("VmRSS")


def best_time(call, budget=1.5, most=25):
    """The answer, the least wall time over the runs that fit in `budget` seconds, and on Linux the
    least that a run added to the process's peak memory.
    """
    times, peaks = [], []
    while len(times) < most and (sum(times) < budget or (len(times) < 2 and times[0] < 10)):
        answer = None
        watched = sys.platform == "linux" and len(times) < 2
        held = _start_watching_memory() if watched else None
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if watched:
            peaks.append(max(_resident("VmHWM") - held, 0))
    return answer, min(times), min(peaks, default=float("nan"))


def seconds(time):
    return f"{time:.3g} s" if time >= 0.1 else f"{time * 1000:.3g} ms"


def megabytes(peak):
    return f"{peak:.0f}" if peak == peak else ""


def report(cases):
    """Time the cases, and print a row for each. Cases that share a peer share its timing."""
    peer = None
    for case in cases:
        ours, our_time, our_peak = best_time(case.ours)
        if hasattr(case.peer, "seconds"):  # a stated baseline, of a peer that cannot be run here
            peer, theirs = case.peer, case.peer()
            their_time, their_peak = peer.seconds, peer.megabytes
        elif case.peer is not peer:
            peer, (theirs, their_time, their_peak) = case.peer, best_time(case.peer)
        case.agree(ours, theirs)
        ratio = their_time / our_time
        print(
            f"| {case.name} | {seconds(our_time)} | {megabytes(our_peak)} | {case.peer_name} | "
            f"{seconds(their_time)} | {megabytes(their_peak)} | "
            f"{ratio:.{0 if ratio > 20 else 1}f}× | "
            f"{case.goal:.3g}×{'' if ratio >= case.goal else ' **missed**'} |",
            flush=True,
        )
