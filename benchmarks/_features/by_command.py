"""The work that the command does, from a CSV file to its folder, with Python's start."""

import shutil
import subprocess
import sys
from types import ModuleType
from typing import Any

from benchmarks._features.in_python import HELD_OUT_MODELS, Work, before_last_day
from benchmarks._features.inputs import HORIZON, backtest_frame, loss_frame, panel_frame

_LOSS_FLAGS = "--measure cumulative --segment-cols company --value-col paid_loss --out out"


def _command(rows: Any, words: str) -> Work:
    rows.to_csv("rows.csv", index=False)
    command = [sys.executable, "-m", "forepanel", *words.split()]
    return lambda: subprocess.run(command, check=True)


def job(fp: ModuleType, matrix: Any) -> Work:
    return _command(panel_frame(matrix), f"forecast rows.csv --horizon {HORIZON} --out out")


def update(fp: ModuleType, matrix: Any) -> Work:
    run, new = before_last_day(fp, matrix)
    run.save("before.fpl")
    command = _command(new, "update . rows.csv")
    # The copy is timed too, or a repeat would find nothing new.
    return lambda: (shutil.copyfile("before.fpl", "run.fpl"), command())


def validate(fp: ModuleType, matrix: Any) -> Work:
    flags = "--models lane_neural_panel,seasonal_naive --n-seeds 1 --output splits.json"
    return _command(panel_frame(matrix), f"validate rows.csv --horizon {HORIZON} {flags}")


def compare(fp: ModuleType, matrix: Any) -> Work:
    return _command(backtest_frame(matrix), "compare rows.csv --out out")


def reserve(fp: ModuleType, matrix: Any, name: str) -> Work | None:
    if name not in ("mack", "meyers_csr"):  # The others differ only by their time in Python.
        return None
    return _command(loss_frame(matrix), f"reserve rows.csv --model {name} {_LOSS_FLAGS}")


def holdout(fp: ModuleType, matrix: Any) -> Work:
    flags = f"--compare --model {','.join(HELD_OUT_MODELS)} {_LOSS_FLAGS}"
    return _command(loss_frame(matrix), f"reserve rows.csv {flags}")
