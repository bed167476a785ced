"""Real panels, their hold-outs, and accuracy that is computed alike for every contestant.

Only NumPy and pandas are used, which every peer's environment has.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import BenchmarkError
from benchmarks.harness.peers import ROOT

#: Each set's pandas frequency (1 for integer time), season length and usual horizon.
SETS: dict[str, tuple[str | int, int, int]] = {
    "bart_od_monthly": ("MS", 12, 12),
    "bike_sharing_daily": ("D", 7, 14),
    "carparts_monthly": ("MS", 12, 12),
    "electricity_prices_hourly": ("h", 24, 24),
    "m3_monthly": (1, 12, 18),
    "m4_hourly": (1, 24, 48),
}


def path_of(name: str) -> Path:
    """A file in the data folder."""
    path = ROOT / os.environ.get("FOREPANEL_DATA", "../shared/data") / name
    if not path.exists():
        raise BenchmarkError(
            f"{path} is missing; set FOREPANEL_DATA to a folder that holds it "
            "(docs/benchmarks.md says where each set comes from)"
        )
    return path


def read(name: str) -> pd.DataFrame:
    """One of ``SETS`` in long form: ``unique_id``, ``ds``, ``y`` and any covariates."""
    dates = ["ds"] if isinstance(SETS[name][0], str) else None
    types = {"unique_id": str, "y": float}
    return pd.read_csv(path_of(f"{name}.csv.gz"), dtype=types, parse_dates=dates)


def subsample(frame: pd.DataFrame, n_series: int, seed: int = 0) -> pd.DataFrame:
    """The rows of some series: the same ones in every environment."""
    ids = sorted(frame["unique_id"].unique())
    chosen = np.random.RandomState(seed).permutation(ids)[:n_series]  # A frozen stream.
    return frame[frame["unique_id"].isin(chosen)].reset_index(drop=True)


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    test: pd.DataFrame
    freq: str | int
    season_length: int
    horizon: int
    #: The part of the whole set's rows that it holds, for ``Trial.share``.
    share: float

    def dated(self, freq: str) -> "Split":
        """With integer time turned into dates from 2000 on, for peers that need them."""
        dates = pd.date_range("2000-01-01", periods=self.test["ds"].max() + 1, freq=freq)
        train, test = (part.assign(ds=dates[part["ds"]]) for part in (self.train, self.test))
        return replace(self, train=train, test=test, freq=freq)

    def accuracy(self, forecast: Any, column: str) -> dict[str, float]:
        """MASE and sMAPE as in the M4 competition: a mean for each series, then over series.

        ``forecast`` is a frame with ``unique_id``, ``ds`` and ``column``. MASE leaves out the
        series whose scale is zero.
        """
        given = pd.DataFrame({key: np.asarray(forecast[key]) for key in ("unique_id", "ds")})
        given["point"] = np.asarray(forecast[column], dtype=float)
        given = given.astype(self.test.dtypes[["unique_id", "ds"]].to_dict())
        rows = self.test.merge(given, on=["unique_id", "ds"], how="left", validate="1:1")
        if missing := int((~np.isfinite(rows["point"])).sum()):
            raise BenchmarkError(f"{missing} of {len(rows)} held-out rows have no finite {column}")

        changes = self.train.groupby("unique_id")["y"].diff(self.season_length).abs()
        scale = changes.groupby(self.train["unique_id"]).mean()
        error = (rows["y"] - rows["point"]).abs()
        relative = (200 * error / (rows["y"].abs() + rows["point"].abs())).fillna(0)
        return {
            "MASE": float((error.groupby(rows["unique_id"]).mean() / scale[scale > 0]).mean()),
            "sMAPE": float(relative.groupby(rows["unique_id"]).mean().mean()),
        }


def hold_out(name: str, n_series: int | None = None, *, skip: int = 0) -> Split:
    """Hold out the usual horizon at the end of each series that has a season more than that.

    ``n_series`` takes a seeded subsample. ``skip`` first drops that many horizons from each end,
    which gives windows to tune on that never touch the test part.
    """
    freq, season_length, horizon = SETS[name]
    whole = read(name)
    lengths = whole.groupby("unique_id")["y"].transform("size")
    whole = whole[lengths > (skip + 1) * horizon + season_length]
    frame = whole if n_series is None else subsample(whole, n_series)
    from_end = frame.groupby("unique_id").cumcount(ascending=False) - skip * horizon
    return Split(
        train=frame[from_end >= horizon].reset_index(drop=True),
        test=frame[from_end.between(0, horizon - 1)].reset_index(drop=True),
        freq=freq,
        season_length=season_length,
        horizon=horizon,
        share=len(frame) / len(whole),
    )
