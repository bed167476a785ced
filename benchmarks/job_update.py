"""BART, replayed month by month from 2018 to 2023 at horizon 3: one run, then only updates.

The times are those of the last month's update and of a fresh run on the same rows.
"""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import forepanel as fp
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import read, subsample

CASES = grid(interface=["python", "command"], work=["update", "fresh run"])
HORIZON = 3


def _coverage(rows: pd.DataFrame, level: int = 80) -> float:
    return rows["y"].between(rows[f"forecast-lo-{level}"], rows[f"forecast-hi-{level}"]).mean()


def _replay(frame: pd.DataFrame, options: dict[str, Any]) -> tuple[fp.Run, dict[str, float]]:
    """The run before the last month, and the coverage of all that it issued."""
    run = fp.forecast(frame[frame["ds"] < "2018"], HORIZON, **options)
    issued = [run.forecast]
    for _, month in list(frame[frame["ds"] >= "2018"].groupby("ds"))[:-1]:
        run = run.update(month)
        issued.append(run.forecast)
    steps = pd.concat(rows.assign(step=rows.groupby("unique_id").cumcount() + 1) for rows in issued)
    rows = steps.merge(frame, on=["unique_id", "ds"])
    autumn = rows[(rows["step"] == 1) & rows["ds"].between("2020-10-01", "2020-12-01")]
    return run, {
        "80%": _coverage(rows),
        "95%": _coverage(rows, 95),
        "80%, step 1, late 2020": _coverage(autumn),
    }


def _command(*arguments: Any) -> None:
    command = [sys.executable, "-m", "forepanel", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


@contestant("forepanel")
def ours(interface: str, work: str, series: int | None = None, **options: Any) -> Trial:
    frame = read("bart_od_monthly")
    frame = frame if series is None else subsample(frame, series)
    is_last = frame["ds"] == frame["ds"].max()
    if interface == "python" and work == "fresh run":
        return Trial(run=lambda: fp.forecast(frame, HORIZON, **options), warm_up=lambda: None)
    if interface == "python":
        run, figures = _replay(frame, options)
        return Trial(run=functools.partial(run.update, frame[is_last]), score=lambda _: figures)

    scratch = tempfile.TemporaryDirectory()
    rows = frame if work == "fresh run" else frame[is_last]
    rows.to_csv(Path(scratch.name, "rows.csv"), index=False)
    before = fp.forecast(frame[~is_last], HORIZON) if work == "update" else None

    def call() -> None:
        folder = Path(scratch.name)
        if before is None:
            _command("forecast", folder / "rows.csv", "--horizon", HORIZON, "--out", folder / "run")
            return
        before.save(folder / "run.fpl")  # Timed too, or a repeat would find nothing new.
        _command("update", folder, folder / "rows.csv")

    return Trial(run=call, warm_up=lambda: None)
