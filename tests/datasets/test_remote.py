"""`fetch`, against a loopback server that stands in for every upstream address."""

import hashlib
import os
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
import rdata
import xarray

import resamplr as rs
from resamplr.datasets.remote import REMOTES

PINNED = dict(REMOTES)
SHARED = os.environ.get("RESAMPLR_DATA")
needs_shared = pytest.mark.skipif(not SHARED, reason="RESAMPLR_DATA is not set")


class Upstream(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)

    def log_error(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(Upstream, directory=folder))
    server.asked, server.folder = [], folder
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    monkeypatch.delenv("RESAMPLR_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, remote in PINNED.items():
        url = f"http://127.0.0.1:{server.server_port}/{Path(remote.url).name}"
        monkeypatch.setitem(REMOTES, name, remote._replace(url=url))
    yield server
    server.shutdown()
    thread.join()
    server.server_close()


def publish(server, name, data):
    path = server.folder / Path(REMOTES[name].url).name
    if path.suffix == ".csv":
        data.to_csv(path, index=False)
    else:
        rdata.write_rda(path, {path.stem: data})
    REMOTES[name] = REMOTES[name]._replace(sha256=hashlib.sha256(path.read_bytes()).hexdigest())


def test_a_file_is_downloaded_once_and_quietly(server, tmp_path, backend, capfd):
    publish(server, "ena_toy", pd.DataFrame({"Unit": ["X", "Ü"], "A": [0, 1]}))

    first = rs.datasets.fetch("ena_toy", backend, cache=tmp_path)
    second = rs.datasets.fetch("ena_toy", backend, cache=tmp_path)

    assert type(first).__module__.startswith(backend)
    assert list(first["Unit"]) == list(second["Unit"]) == ["X", "Ü"]
    assert server.asked == ["/toy.csv"]
    assert capfd.readouterr() == ("", "")


def test_an_r_file_reads_as_its_csv_would_and_loses_the_messages(server, tmp_path):
    chat = {
        "UserName": pd.Categorical(["b", "a"]),
        "Change": pd.Categorical(["1", "#N/A"]),
        "Data": [1.0, 0.0],
        "text": pd.Categorical(["hello", "there"]),
    }
    publish(server, "rs_data", pd.DataFrame(chat))

    expected = pd.DataFrame({"UserName": ["b", "a"], "Change": [1, None], "Data": [1, 0]})
    pd.testing.assert_frame_equal(rs.datasets.fetch("rs_data", cache=tmp_path), expected)


@needs_shared
def test_an_array_of_spectra_reads_as_its_long_table():
    long = pd.read_csv(Path(SHARED, "dorrit.csv"))
    samples = {"dim_0": long["sample"].unique()}
    values = long["intensity"].to_numpy().reshape(27, 116, 18) * (1 + 1e-12)
    cube = xarray.DataArray(values, coords=samples, dims=["dim_0", "dim_1", "dim_2"])

    pd.testing.assert_frame_equal(PINNED["dorrit"].tabulate(cube), long, check_exact=True)


def test_a_changed_file_is_refused_and_not_kept(server, tmp_path):
    (server.folder / "toy.csv").write_text("A\n1\n")

    with pytest.raises(rs.DataError, match=r"(?s)SHA256.*RESAMPLR_DATA"):
        rs.datasets.fetch("ena_toy", cache=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_a_missing_file_names_the_way_round(tmp_path):
    with pytest.raises(rs.DataError, match=r"(?s)404.*transitions\.csv in a folder"):
        rs.datasets.fetch("transitions", cache=tmp_path)


def test_a_local_copy_is_used_without_asking(server, tmp_path, monkeypatch):
    (tmp_path / "city_population.csv").write_text("Name,Population\nGera  ,3\n")
    monkeypatch.setenv("RESAMPLR_DATA", str(tmp_path))

    assert list(rs.datasets.fetch("city_population")["Name"]) == ["Gera  "]
    assert not server.asked


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(rs.ArgumentError, match="Did you mean 'transitions'"):
        rs.datasets.fetch("transition")


@needs_shared
def test_every_shared_file_is_pinned_as_its_source_note_says():
    notes = "".join(path.read_text("utf-8") for path in Path(SHARED).glob("SOURCES-*.md"))

    assert set(PINNED) == {path.stem for path in Path(SHARED).glob("*.csv")}
    for remote in PINNED.values():
        assert re.search(f"{re.escape(remote.url)}.*\n.*{remote.sha256}", notes)
