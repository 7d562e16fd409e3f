"""What any release stored, this one opens."""

import dataclasses
import json

import pandas as pd
import pytest

import resamplr as rs
from resamplr.storage.format.catalogue import Entry, Unknown, catalogue, fields_of, parameters_of
from resamplr.storage.format.reading import completed, state_of
from tests.storage.cases import answers
from tests.storage.enter import HISTORY, fields_today, unlisted
from tests.storage.make_files import FILES, as_frame, as_json, expected

EXPECTED, PAST = expected(), json.loads(HISTORY.read_text())
ENTER = "Run `python -m tests.storage.enter`."


def test_every_stored_file_has_its_predictions():
    assert {path.name for path in FILES.glob("*.resamplr")} == EXPECTED.keys() != set()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_file_predicts_as_it_did(name):
    found = answers(rs.load(FILES / name), as_frame(EXPECTED[name]["new"]))
    for kind, text in EXPECTED[name]["answers"].items():
        now = as_frame(as_json(found[kind]))
        pd.testing.assert_frame_equal(now, as_frame(text), rtol=1e-6, atol=1e-9)


def test_all_that_a_fit_may_hold_is_in_the_catalogue():
    assert unlisted() == {"classes": [], "stages": []}, ENTER


def test_todays_fields_are_on_record():
    for section, entries in fields_today().items():
        new = [
            name for name, fields in entries.items() if fields not in PAST[section].get(name, ())
        ]
        assert new == [], ENTER


def test_every_set_of_fields_that_was_ever_stored_can_be_read():
    """If this fails, give the new field a default, or its entry in catalogue.toml a migration."""
    for name, versions in PAST["classes"].items():
        entry = catalogue().classes[name]
        for fields in versions if not entry.upgrade else ():  # a stored file tests an upgrade
            kind = entry.as_class()
            completed(kind, entry.migrated(dict.fromkeys(fields.split()), fields_of(kind)))
    for name, versions in PAST["stages"].items():
        entry = catalogue().stages[name]
        for fields in versions if not entry.upgrade else ():
            state = state_of(entry, dict.fromkeys(fields.split()))
            assert len(state) == len(parameters_of(entry.as_stage())), name


def test_an_entry_speaks_only_of_fields_that_there_are():
    for section, entries in fields_today().items():
        for name, fields in entries.items():
            entry = getattr(catalogue(), section)[name]
            named = {*entry.rows, *entry.omitted, *entry.added, *entry.renamed.values()}
            assert named <= set(fields.split()), name


def test_a_changed_class_needs_a_migration_or_a_default():
    today = dataclasses.make_dataclass("Today", ["centre", "scale", ("clip", bool, False)])
    stored, known = {"mean": 1.0, "spare": 0}, fields_of(today)
    entry = Entry("Today", "", renamed={"mean": "centre"}, dropped=["spare"], added={"scale": 2})
    whole = completed(today, entry.migrated(stored, known))
    assert whole == {"centre": 1.0, "scale": 2, "clip": False}
    with pytest.raises(Unknown, match="'mean'"):
        dataclasses.replace(entry, renamed={}).migrated(stored, known)
    with pytest.raises(Exception, match="lacks its scale"):
        completed(today, dataclasses.replace(entry, added={}).migrated(stored, known))
