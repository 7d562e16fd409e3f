"""Store a small fit of each kind that no stored file has yet, with its predictions.

Run `python -m tests.storage.make_files` before a release. A file that has been released is never
written again: test_stored_files.py shows that every later release opens it.
"""

import gzip
import io
import json
import re
import tempfile
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

import resamplr as rs
from tests.helpers import quiet
from tests.storage.cases import CASES, answers, made

FILES = Path(__file__).with_name("files")
EXPECTED = FILES / "expected.json.gz"


def as_json(frame):
    return frame.to_json(orient="table", double_precision=15, index=False)


def as_frame(text):
    return pd.read_json(io.StringIO(text), orient="table")


def expected():
    return json.loads(gzip.decompress(EXPECTED.read_bytes())) if EXPECTED.exists() else {}


def kinds_in(path):
    """The types of a file's values, and the names of its classes and stages."""
    with ZipFile(path) as file:
        values = json.loads(file.read("values.json"))
    engines = {v["fields"].get("engine") for v in values if "engine_args" in v.get("fields", ())}
    return {(value["type"], value.get("name")) for value in values} | engines


def make_files(drafts):
    FILES.mkdir(exist_ok=True)
    known, fits = expected(), {}
    covered = {kind for name in known for kind in kinds_in(FILES / name)}
    for case in CASES:
        if (name := re.sub(r"\W+", "-", case).lower() + ".resamplr") not in known:
            fits[name] = made(case)
            with quiet():
                rs.save(fits[name][0], drafts / name)
    for draft in sorted(drafts.iterdir(), key=lambda path: (path.stat().st_size, path.name)):
        if not kinds_in(draft) <= covered or draft.name.startswith("sklearn"):
            covered |= kinds_in(draft)
            (FILES / draft.name).write_bytes(draft.read_bytes())
            fit, new = fits[draft.name]
            found = {k: as_json(v) for k, v in answers(fit, as_frame(as_json(new))).items()}
            known[draft.name] = {"new": as_json(new), "answers": found}
            print(f"Stored {draft.name}.")
    EXPECTED.write_bytes(gzip.compress(json.dumps(known, sort_keys=True).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_files(Path(folder))
