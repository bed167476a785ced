"""Monthly series of 100 points, generated in any number."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

LENGTH = 100
HORIZON = 12
_SERIES_OF_GROUP = 5000


def _table(first: int, n_series: int) -> pa.Table:
    rng = np.random.default_rng(first)
    steps, shape = np.arange(LENGTH), (n_series, LENGTH)
    season = 1 + 0.2 * np.sin(steps * np.pi / 6 + rng.uniform(0, 6, (n_series, 1)))
    noise = 0.03 * rng.normal(size=shape).cumsum(axis=1) + 0.05 * rng.normal(size=shape)
    ids = pa.array([f"item{i:07}" for i in range(first, first + n_series)])
    months = (np.datetime64("2015-01") + steps).astype("datetime64[us]")
    return pa.table(
        {
            "unique_id": ids.take(np.repeat(np.arange(n_series), LENGTH)),
            "ds": np.tile(months, n_series),
            "y": (rng.uniform(50, 500, (n_series, 1)) * season * np.exp(noise)).ravel(),
        }
    )


def write_panel(path: Path, n_series: int) -> Path:
    """Write a Parquet file, a few thousand series at a time."""
    with pq.ParquetWriter(path, _table(0, 1).schema) as writer:
        for first in range(0, n_series, _SERIES_OF_GROUP):
            writer.write_table(_table(first, min(_SERIES_OF_GROUP, n_series - first)))
    return path
