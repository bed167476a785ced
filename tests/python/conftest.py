import functools
import inspect
import os
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import peer_process
import pytest
from hypothesis import settings

import forepanel as fp

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    default = Path(__file__).parents[2].parent / "shared" / "data"
    folder = Path(os.environ.get("FOREPANEL_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real data: set FOREPANEL_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def real_data(data_dir):
    """Loads a real panel by name, such as "m4_hourly", as a pandas frame."""

    @functools.cache
    def read(name):
        df = pd.read_csv(next(data_dir.glob(f"{name}.csv*")), dtype={"unique_id": str})
        return df if df["ds"].dtype.kind == "i" else df.assign(ds=pd.to_datetime(df["ds"]))

    return lambda name: read(name).copy()


@pytest.fixture(scope="session")
def peer(tmp_path_factory):
    """Runs code in another library's environment, and skips the test where that is absent.

    `peer("statsforecast", function, *args, **kwargs)` returns what the function returns. Only its
    source travels: it sees `np` and imports the rest itself. A script, given as text, sees the
    keywords as variables and sets `result`. Values are NumPy arrays and plain Python. Each call
    starts a process, so pass many cases at once.
    """
    home = Path(os.environ.get("FOREPANEL_PEERS", Path(__file__).parents[2] / ".peers")).absolute()

    def run(name, code, /, *args, **kwargs):
        python = home / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if not python.exists():
            pytest.skip(f"no {name} environment: set FOREPANEL_PEERS to the folder that holds it")
        function = None if isinstance(code, str) else code.__name__
        source = textwrap.dedent(inspect.getsource(code) if function else code)
        folder = tmp_path_factory.mktemp(name)
        peer_process.write(folder / "request", (source, function, args, kwargs))
        command = [python, "-I", peer_process.__file__, "request", "reply"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            pytest.fail(f"{name} failed:\n{done.stderr}", pytrace=False)
        return peer_process.read(folder / "reply")

    return run


@pytest.fixture
def ragged_df():
    """Six positive daily series with a weekly cycle and a trend, of 60 to 160 days."""
    rng = np.random.default_rng(0)
    parts = []
    for i, n in enumerate([160, 120, 60, 140, 90, 150]):
        t = np.arange(-n, 0)
        y = (50 + 0.05 * t + 10 * np.sin(2 * np.pi * (t + i) / 7) + rng.normal(0, 2, n)) * 3**i
        dates = pd.date_range(end="2024-06-30", periods=n)
        parts.append(pd.DataFrame({"unique_id": f"s{i}", "ds": dates, "y": y}))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def ragged_panel(ragged_df):
    return fp.ForecastFrame.from_frame(ragged_df)
