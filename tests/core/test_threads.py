"""Calls from several threads share Python's warnings and BLAS, and must not disturb each other."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from resamplr.core.notes import gathering, silenced
from resamplr.core.threads import blas_for


def overlapping(context, work):
    """Two threads enter a context and `work`, and the first one in is the first one out."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with context("first") as value:
            first_in.set()
            second_in.wait(10)
            work("first")
        first_out.set()
        return value

    def second():
        first_in.wait(10)
        with context("second") as value:
            second_in.set()
            first_out.wait(10)
            work("second")
        return value

    with ThreadPoolExecutor(2) as pool:
        return [future.result() for future in (pool.submit(first), pool.submit(second))]


def say(text):
    warnings.warn(text, stacklevel=1)


def test_each_thread_keeps_its_own_warnings_and_the_filters_come_back():
    before = list(warnings.filters), warnings.showwarning

    notes = overlapping(lambda _: gathering(), say)

    assert [[item.text for item in own] for own in notes] == [["first"], ["second"]]
    assert (warnings.filters, warnings.showwarning) == before


def test_a_thread_outside_any_call_follows_the_users_filters():
    with (
        warnings.catch_warnings(action="error"),
        gathering() as notes,
        ThreadPoolExecutor() as pool,
    ):
        assert isinstance(pool.submit(say, "not ours").exception(), UserWarning)
    with pytest.warns(UserWarning, match="not ours"), gathering(), ThreadPoolExecutor() as pool:
        pool.submit(say, "not ours")
    assert not notes


def test_the_threads_of_an_estimator_report_to_its_call():
    def work(name):
        joblib.Parallel(2, backend="threading")(joblib.delayed(say)(name) for _ in range(2))

    notes = overlapping(lambda _: gathering(), work)

    assert [[item.text for item in own] for own in notes] == [["first"] * 2, ["second"] * 2]


def test_silence_holds_for_one_kind_on_one_thread():
    _, heard = overlapping(lambda name: silenced() if name == "first" else gathering(), say)
    with gathering() as notes, silenced(RuntimeWarning):
        warnings.warn("dropped", RuntimeWarning, stacklevel=1)
        say("kept")

    assert [item.text for item in heard + notes] == ["second", "kept"]


def test_the_blas_limit_comes_back_whichever_thread_leaves_last():
    def blas(_=None):
        seen.append({p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"})

    seen = []
    with blas_for(0):  # loads SciPy's BLAS
        pass
    original = threadpool_limits(2, user_api="blas")
    try:
        with threadpool_limits(2, user_api="blas"):  # on leaving, lets other threads set limits
            blas()
        overlapping(lambda _: blas_for(0), blas)
        blas()
    finally:
        with original:
            pass

    assert seen[1] == {1}
    assert seen[-1] == seen[0]
