"""The package in a fresh process, where its names arrive on first use."""

import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import forepanel as fp


def fresh(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_import_alone_brings_no_other_library():
    code = "import sys, forepanel; print(forepanel.__version__, 'numpy' in sys.modules)"
    assert fresh(code) == [fp.__version__, "False"]


@pytest.mark.parametrize(
    "code", ["import forepanel; print(*dir(forepanel))", "from forepanel import *; print(*dir())"]
)
def test_every_name_is_listed_before_any_is_used(code):
    assert {"forecast", "load", "NaiveForecaster", "reserving", *fp.__all__} <= set(fresh(code))


def test_a_wrong_name_is_an_attribute_error():
    for name in ("forcast", "_private", "a.b"):
        assert not hasattr(fp, name)


@pytest.mark.parametrize("kind", ["unfitted", "fitted", "run"])
def test_a_pickle_needs_no_import_before_it(kind, tmp_path):
    rows = pl.DataFrame({"unique_id": "a", "ds": np.arange(30), "y": np.arange(30.0) % 7})
    made = {
        "unfitted": lambda: fp.model("naive"),
        "fitted": lambda: fp.model("naive").fit(rows),
        "run": lambda: fp.forecast(rows, 2, models=["naive"]),
    }[kind]()
    (tmp_path / "made").write_bytes(pickle.dumps(made))
    code = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__name__)"
    assert fresh(code, tmp_path / "made") == [type(made).__name__]
