"""Worker processes, a Dask cluster on loopback, and Ctrl-C."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

import resamplr as rs
from resamplr import tensor
from resamplr.core.limits import LIMITS
from resamplr.evaluation.running import workers
from resamplr.evaluation.running.sending import pack
from tests.helpers import assert_close, quiet

BIRDS = rs.datasets.penguins().dropna()
FOLDS = rs.vfold_cv(BIRDS, v=6, seed=1)


@pytest.fixture
def eager(monkeypatch):
    """Start workers however little work there is."""
    monkeypatch.setattr(workers, "_WORTH_STARTING", 0)
    monkeypatch.setattr(workers, "_WORTH_WAKING", 0)


def test_results_and_notes_do_not_depend_on_the_workers(eager, backend):
    rs.formula_function(lambda x: x / 10, name="in_cm")
    folds = rs.vfold_cv(rs.datasets.penguins(backend), v=6, seed=1)

    def where(fit):
        time.sleep(0.05)
        warnings.warn("from wherever this runs", stacklevel=1)
        return os.getpid()

    with quiet():
        one, two = (
            folds.fit_resamples(
                RandomForestRegressor(5),
                "body_mass_g ~ species + in_cm(bill_length_mm)",
                extract=where,
                seed=1,
                n_jobs=n,
            )
            for n in (1, 2)
        )
    assert set(two.extracts) - {os.getpid()}
    assert two.collect_predictions().equals(one.collect_predictions())
    assert two.collect_notes().equals(one.collect_notes())


def test_a_worker_unpickles_the_data_once_and_keeps_blas_to_its_share(eager):
    def report(split):
        time.sleep(0.03)
        stamp = vars(split.table).setdefault("stamp", time.monotonic_ns() % 10**12)
        blas = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return {"pid": os.getpid(), "stamp": stamp, "blas": blas}

    seen = rs.vfold_cv(BIRDS, v=20).map(report, n_jobs=2)
    assert seen["pid"].nunique() > 1
    assert (seen.groupby("pid")["stamp"].nunique() == 1).all()
    assert seen["blas"].max() <= max(joblib.cpu_count() // 2, 1)


def test_a_cheap_job_starts_no_workers(monkeypatch):
    monkeypatch.setattr(workers, "_last_used", -np.inf)
    monkeypatch.setattr(workers, "_done_alone", 0)
    assert set(FOLDS.map(lambda split: os.getpid(), n_jobs=2)["value"]) == {os.getpid()}


def test_short_jobs_start_workers_once_they_have_added_up(monkeypatch):
    def where(split):
        time.sleep(0.15)
        return os.getpid()

    monkeypatch.setattr(workers, "_last_used", -np.inf)
    monkeypatch.setattr(workers, "_done_alone", 0)
    runs = [set(FOLDS.map(where, n_jobs=2)["value"]) for _ in range(4)]
    assert runs[-1] != {os.getpid()}


def test_an_error_in_a_worker_arrives_with_its_split(eager):
    def fussy(split):
        time.sleep(0.05)
        return 1 / (split.ids["id"] != "Fold6")

    with pytest.raises(ZeroDivisionError, match="on the split Fold6"):
        FOLDS.map(fussy, n_jobs=2)


INTERRUPTED = """
import os, sys, time
import resamplr as rs

def slow(fit):
    os.write(1, f"{os.getpid()}{os.linesep}".encode())  # one write, so workers keep to their lines
    time.sleep(0.3)

folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=300, seed=1)
try:
    folds.fit_resamples(rs.linear_reg(), "body_mass_g ~ sex", extract=slow, n_jobs=2)
except KeyboardInterrupt:
    print("kept", rs.interrupted().collect_metrics()["n"][0], flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT to send")
def test_ctrl_c_stops_the_workers_and_keeps_finished_resamples():
    def allow_ctrl_c():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED], preexec_fn=allow_ctrl_c, **pipes
    ) as run:
        pids = {int(run.stdout.readline()) for _ in range(8)} - {run.pid}
        run.send_signal(signal.SIGINT)
        last = next(line for line in run.stdout if line.startswith("kept"))
        alive = [
            pid
            for pid in pids
            if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"
        ]
    assert pids
    assert not alive
    assert 1 <= int(last.split()[1]) < 100


def tensor_job():
    x, _ = tensor.simulate((8, 10, 6), rank=2, noise_level=0.1, seed=1)
    return tensor.split_half(x, ranks=[1, 2], mode=1, times=3, n_init=2, seed=1)


def test_a_cluster_gives_the_serial_split_halves(cluster):
    def tasks_done():
        return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    with quiet():
        with joblib.parallel_config(backend="dask"):
            remote = tensor_job()
        assert tasks_done() > before
        assert_close(remote.collect_metrics()["mean"], tensor_job().collect_metrics()["mean"], 1e-9)


def test_killing_a_cluster_worker_loses_nothing(cluster, tmp_path):
    folds, parent = rs.vfold_cv(BIRDS, v=20, seed=1), os.getpid()

    def die_once(fit):
        if os.getpid() != parent:
            with open(tmp_path / "fits", "ab", buffering=0) as log:
                log.write(b".")
                if log.tell() == 7:
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), 9)

    def job():
        return folds.fit_resamples(
            RandomForestRegressor(5), "body_mass_g ~ .", extract=die_once, seed=1
        )

    with joblib.parallel_config(backend="dask"):
        remote = job()
    assert (tmp_path / "killed").exists()
    assert remote.collect_predictions().equals(job().collect_predictions())


def on_workers(function, **options):
    """What `function()` gives in the other processes of a map."""

    def slowly(split):
        time.sleep(0.1)
        return {"pid": os.getpid(), "value": function()}

    seen = FOLDS.map(slowly, **options)
    values = seen["value"][seen["pid"] != os.getpid()].tolist()
    assert values
    return set(values)


def test_an_estimator_may_have_workers_of_its_own(eager):
    def run(inner, outer):
        search = GridSearchCV(RandomForestRegressor(5), {"max_depth": [2, 4]}, cv=3, n_jobs=inner)
        return FOLDS.fit_resamples(search, "body_mass_g ~ sex + species", seed=1, n_jobs=outer)

    assert run(3, 2).collect_predictions().equals(run(1, 1).collect_predictions())


def test_the_callers_settings_reach_the_workers_and_do_not_stay(eager, tmp_path, monkeypatch):
    def settings():
        found = [
            sklearn.get_config()["enable_metadata_routing"],
            np.geterr()["divide"],
            pd.get_option("mode.string_storage"),
            rs.set_limits()["terms"],
            os.getcwd(),
        ]
        return repr(found)

    plain = settings()
    assert on_workers(settings, n_jobs=2) == {plain}
    with (
        sklearn.config_context(enable_metadata_routing=True),
        np.errstate(divide="raise"),
        pd.option_context("mode.string_storage", "python"),
        monkeypatch.context() as patch,
    ):
        patch.setitem(LIMITS, "terms", 77)
        patch.chdir(tmp_path)
        assert on_workers(settings, n_jobs=2) == {settings()}
    assert on_workers(settings, n_jobs=2) == {plain}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["loky", "multiprocessing"])
def test_joblibs_configuration_is_followed(eager, tmp_path, capfd, name):
    def mapped_files():
        return any(path.is_file() for path in tmp_path.rglob("*"))

    options = {"n_jobs": 2, "temp_folder": str(tmp_path), "verbose": 1}
    with joblib.parallel_config(name, max_nbytes=100, **options):
        assert on_workers(mapped_files) == {True}
    assert "2 concurrent workers" in "".join(capfd.readouterr())


def test_joblibs_limit_on_inner_threads_is_followed(eager):
    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=3):
        assert on_workers(lambda: os.environ.get("OMP_NUM_THREADS")) == {"3"}


@pytest.mark.parametrize("draws", [False, True])
def test_set_seed_gives_the_same_results_on_workers(eager, draws):
    def inner(split):
        time.sleep(0.05)
        if draws and split.ids["id"] > "Fold3":
            return rs.initial_split(BIRDS).in_id[0]
        fit = rs.fit(RandomForestRegressor(2), "body_mass_g ~ sex", split.analysis())
        return fit.predict(BIRDS)[".pred"].sum()

    def run(n_jobs):
        rs.set_seed(4)
        return [*FOLDS.map(inner, n_jobs=n_jobs)["value"], rs.initial_split(BIRDS).in_id[0]]

    assert run(2) == run(1)


class Refusal(Exception):
    def __init__(self, code, reason):
        super().__init__(f"{code}: {reason}")
        self.code, self.lock = code, threading.Lock()


class Reworded(Exception):
    def __init__(self, name):
        super().__init__(f"no {name}")


class Opaque(Exception):
    def __str__(self):
        return f"locked: {self.args[0].locked()}"


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (Refusal(7, "busy"), Refusal),
        (Reworded("luck"), Reworded),
        (ValueError("held", threading.Lock()), ValueError),
        (FileNotFoundError(2, "gone", "a.csv"), FileNotFoundError),
        (Opaque(threading.Lock()), rs.ResamplrError),
    ],
)
def test_any_error_inside_a_result_keeps_its_text_notes_and_cause(error, kind):
    error.add_note("on Fold1")
    error.__cause__ = Refusal(1, "first")

    (arrived,) = pickle.loads(pack([error], "A result"))

    assert type(arrived) is kind
    assert str(arrived).endswith(str(error))
    assert arrived.__notes__ == ["on Fold1"]
    assert arrived.__cause__.code == 1


def test_an_awkward_error_or_result_of_a_worker_is_reported(eager):
    class Local(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def fail():
        if os.getpid() != parent:
            raise Local("no ", "luck")

    parent = os.getpid()
    with pytest.raises(Local, match="no luck"):
        on_workers(fail, n_jobs=2)
    with pytest.raises(rs.ArgumentError, match="A result cannot be sent"):
        on_workers(lambda: threading.Lock(), n_jobs=2)


def test_threads_may_each_ask_for_workers(eager):
    def run(n_jobs):
        return FOLDS.map(lambda s: time.sleep(0.1) or s.out_id[0], n_jobs=n_jobs)["value"].tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, [2, 3, 2])) == [run(1)] * 3


def test_a_function_may_name_joblibs_pool_itself(eager):
    def inner(split):
        naps = (joblib.delayed(time.sleep)(0.01) for _ in range(12))
        return len(joblib.Parallel(2, backend="loky", idle_worker_timeout=1)(naps))

    assert FOLDS[:3].map(inner, n_jobs=2)["value"].tolist() == [12] * 3


def test_a_preference_for_processes_does_not_reach_the_estimator(eager):
    with joblib.parallel_config(n_jobs=2, prefer="processes"):
        results = FOLDS.fit_resamples(RandomForestRegressor(5), "body_mass_g ~ sex")
    assert results.collect_notes().empty
