"""What holds for every public name."""

import doctest
import inspect
import subprocess
import sys

import pytest

import resamplr as rs

FIELDS = [rs.datasets, rs.ena, rs.heuristics, rs.tensor, rs.tensor.metrics]
NAMES = {name: getattr(rs, name) for name in rs.__all__}
NAMES |= {
    f"{field.__name__}.{name}": getattr(field, name) for field in FIELDS for name in field.__all__
}


NAMES = {name: value for name, value in NAMES.items() if not inspect.ismodule(value)}


def test_every_public_name_has_an_example():
    parser = doctest.DocTestParser()
    assert [
        name for name, value in NAMES.items() if not parser.get_examples(value.__doc__ or "")
    ] == []


def test_no_two_subpackages_export_one_name():
    assert len(rs.__all__) == len(set(rs.__all__))


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean 'vfold_cv'"):
        _ = rs.vfold_vc


def test_importing_loads_no_heavy_library():
    script = "import sys, resamplr as rs; rs.vfold_cv; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"pandas", "polars", "scipy", "sklearn", "plotnine", "joblib"} & set(
        loaded.stdout.split()
    )
