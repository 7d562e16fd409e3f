"""Writing is atomic, and a file that is not a whole saved fit gets a clear error."""

import io
import json
import pickle
import subprocess
import sys
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import resamplr as rs
from resamplr.storage.format import archive
from tests.helpers import assert_close, frame
from tests.storage.cases import NEW, TRAIN

FIT = rs.linear_reg().fit("number ~ a + kind", TRAIN)


@pytest.fixture
def path(tmp_path):
    FIT.save(path := tmp_path / "fit.resamplr")
    return path


def members(source):
    with ZipFile(source) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(parts, method=ZIP_DEFLATED):
    with ZipFile(buffer := io.BytesIO(), "w", method) as file:
        for name, content in parts.items():
            file.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return buffer.getvalue()


def change(path, parts):
    path.write_bytes(zipped(members(path) | parts))
    return path


def test_a_new_process_predicts_the_same_without_heavy_libraries(path):
    script = (
        f"import sys, resamplr as rs; fit = rs.load({str(path)!r});"
        "print(fit.predict({'a': 0.5, 'kind': 'mid'})['.pred'].item(), *sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    value, *modules = run.stdout.split()
    assert float(value) == FIT.predict({"a": 0.5, "kind": "mid"})[".pred"].item()
    assert not {"sklearn", "skops", "xgboost", "plotnine"} & set(modules)


def test_the_last_fit_is_saved_and_still_tidies(tmp_path, backend):
    last = rs.initial_split(frame(TRAIN, backend), seed=1).last_fit(rs.linear_reg(), "number ~ a")
    last.save(path := tmp_path / "last")
    fit, loaded = last.extract_workflow(), rs.load(path)
    assert loaded.tidy(conf_int=True).equals(fit.tidy(conf_int=True))
    assert loaded.glance().equals(fit.glance())


def test_a_file_holds_no_id_text_or_number_of_a_training_row(tmp_path):
    data = TRAIN.assign(tag=[f"secret{i}" for i in range(len(TRAIN))])
    data["note"] = data["tag"] + " late " + data["kind"]
    recipe = rs.recipe("two ~ a + tag + note", data).update_role("tag", new_role="id")
    recipe = recipe.step_tokenize("note").step_tokenfilter("note", max_tokens=2).step_tf("note")
    recipe = recipe.step_normalize("a").step_upsample("two")
    rs.workflow(recipe, rs.logistic_reg(penalty=0.1)).fit(data, seed=1).save(path := tmp_path / "f")
    content = b"".join(members(path).values())
    assert b"secret" not in content
    assert not any(x.tobytes() in content or str(x).encode() in content for x in data["a"].array)


def test_equal_fits_give_equal_files(path, tmp_path):
    rs.load(path).save(again := tmp_path / "again")
    FIT.save(path)
    assert rs.load(again).predict(NEW).equals(FIT.predict(NEW))
    FIT.save(again)
    assert again.read_bytes() == path.read_bytes()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(archive.os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        rs.linear_reg().fit("number ~ b", TRAIN).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="permissions and links differ there")
def test_saving_again_keeps_permissions_and_links(path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    rs.linear_reg().fit("number ~ b", TRAIN).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert list(rs.load(path).tidy()["term"]) == ["(Intercept)", "b"]


def test_arguments_are_checked(tmp_path):
    folds = rs.vfold_cv(TRAIN, v=2, seed=1)
    for call, words in [
        (lambda: FIT.save(tmp_path), "not a file"),
        (lambda: FIT.save(tmp_path / "absent" / "fit"), "does not exist"),
        (lambda: FIT.save(3), "name of a file"),
        (lambda: rs.load(tmp_path), "not a file"),
        (lambda: rs.load(tmp_path / "fit", using=len), "list of functions"),
        (lambda: rs.save(rs.linear_reg(), tmp_path / "fit"), "needs a fit"),
        (lambda: folds.fit_resamples(rs.linear_reg(), "a ~ b").save(tmp_path / "f"), "fit_best"),
    ]:
        with pytest.raises(rs.ArgumentError, match=words):
            call()
    with pytest.raises(FileNotFoundError):
        rs.load(tmp_path / "fit")


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for size in range(2, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(rs.StorageError, match="cut short"):
            rs.load(path)


def test_a_changed_byte_never_changes_a_prediction(path):
    whole, expected, refused = path.read_bytes(), FIT.predict(NEW), 0
    for place in range(0, len(whole), 13):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert rs.load(path).predict(NEW).equals(expected)
        except (rs.StorageError, rs.LimitError):
            refused += 1
    assert refused > len(whole) / 26


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not a zip"),
        (pickle.dumps([1]), "a pickle"),
        (zipped({"sheet.xml": b""}), "no manifest"),
        (zipped({"manifest.json": {"name": "an add-on"}}), "another program's"),
        (zipped({"manifest.json": b"[" * 100_000}), "nested too deeply"),
        (zipped({"manifest.json": {"format": "resamplr", "version": 1}}), "lacks the part"),
        (
            zipped({"manifest.json": {"format": "resamplr", "version": 2, "resamplr": "9.1"}}),
            "format 2.*resamplr 9.1.\nUpgrade",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_or_newer_file_is_named_as_such(path, content, words):
    path.write_bytes(content)
    with pytest.raises(rs.StorageError, match=words):
        rs.load(path)


def chain(width, depth):
    return [{"type": "tuple", "items": [[i - 1] if i else 0] * width} for i in range(depth)]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([{"type": "object", "name": "core.data.tables.Table"}], "does not know"),
        ([{"type": "object", "name": "outcomes.Numbers", "fields": {"new": 1}}], "field 'new'"),
        ([{"type": "object", "name": "outcomes.Numbers"}], "lacks its name"),
        ([{"type": "pickle"}], "does not know"),
        ([{"type": "library_function", "module": "numpy", "name": "load"}], "does not know"),
        ([{"type": "own", "module": "json", "name": "dumps"}], "stored by name only"),
        ([{"type": "own", "module": "resamplr", "name": "set_seed"}], "stored by name only"),
        ([{"type": "own", "module": __name__, "name": "ZipFile"}], "stored by name only"),
        ([{"type": "own", "module": "this", "name": "s"}], "stored by name only"),
        ([{"type": "list", "items": [[0]]}], "not there"),
        ([{"type": "list", "items": []}], "not a fit"),
        (chain(1, 1000), "nested too deeply"),
        (chain(9, 40), "past the limit"),
    ],
)
def test_a_file_reaches_only_what_the_catalogue_lists(path, values, words):
    with pytest.raises((rs.StorageError, rs.LimitError), match=words):
        rs.load(change(path, {"values.json": values}))
    assert "this" not in sys.modules


def test_an_array_is_never_unpickled_or_believed(path):
    np.save(pickled := io.BytesIO(), np.array([None]))
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(huge := io.BytesIO(), header)
    for content, words in [(pickled, "pickled objects"), (huge, "size that it states")]:
        with pytest.raises(rs.StorageError, match=words):
            rs.load(change(path, {"parts/0.npy": content.getvalue()}))


def test_an_oversized_file_is_refused_before_it_is_inflated(path):
    before = rs.set_limits(cells=100)
    try:
        with pytest.raises(rs.LimitError, match="set_limits"):
            rs.load(path)
    finally:
        rs.set_limits(**before)
    change(path, {"parts/0.npy": bytes(30_000_000)})
    tracemalloc.start()
    with pytest.raises(rs.StorageError, match="would inflate to 30,0"):
        rs.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_a_fit_that_would_shrink_too_far_is_not_compressed(path):
    archive.write_archive(path, members(path) | {"parts/zeros.npy": bytes(20_000_000)})
    assert_close(rs.load(path).predict(NEW)[".pred"], FIT.predict(NEW)[".pred"])


def test_an_estimator_has_only_trusted_types_and_no_compression(path):
    rs.fit(Ridge(), "number ~ a", TRAIN).save(path)
    name, content = next(item for item in members(path).items() if item[0].endswith("skops"))
    inner = members(io.BytesIO(content))
    with pytest.raises(rs.StorageError, match="compressed twice"):
        rs.load(change(path, {name: zipped(inner)}))
    schema = json.loads(inner["schema.json"]) | {"__module__": "this", "__class__": "Zen"}
    with pytest.raises(rs.StorageError, match="uses Zen, from this"):
        rs.load(change(path, {name: zipped(inner | {"schema.json": schema}, 0)}))
    assert "this" not in sys.modules


@pytest.mark.parametrize("zone", ["Europe/Oslo", "UTC", "+05:30"])
def test_times_keep_their_zone(path, zone):
    data = TRAIN.assign(at=pd.date_range("2024-03-30", periods=len(TRAIN), freq="5h", tz=zone))
    fit = rs.workflow(rs.recipe("a ~ at", data).step_time("at"), rs.decision_tree()).fit(data)
    fit.save(path)
    assert rs.load(path).predict(data).equals(fit.predict(data))
