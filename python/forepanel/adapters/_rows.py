"""Between history matrices and the long frames that the Nixtla libraries read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._frames import as_frame, to_times
from forepanel.conformal._arrays import Floats
from forepanel.errors import DataError, OptionError
from forepanel.panel import Integers, long_to_panel


class TrainingRows:
    """A pandas or Polars frame sorted by series and time, and its matrix.

    A *position* counts steps from the first row of a series, and may lie outside its rows.
    """

    def __init__(
        self, data: Any, freq: str | int, id_col: str, time_col: str, target_col: str
    ) -> None:
        frame = as_frame(data)
        if not (frame.implementation.is_pandas() or frame.implementation.is_polars()):
            raise OptionError("`train_df` must be a pandas or Polars frame")
        self.freq, self.id_col, self.time_col, self.target_col = freq, id_col, time_col, target_col
        self.require_columns(frame, [id_col, time_col, target_col])
        wall, instants, labels = to_times(frame, time_col)
        self.is_dated = "Int" not in labels["time_type"]
        times = instants if instants.size else wall
        ids = frame[id_col].to_numpy()
        self.matrix, index = long_to_panel(frame[target_col].to_numpy(), ids, times, align="end")
        self.ids, self.lengths = index.series_ids, index.lengths
        self.starts = np.cumsum(self.lengths) - self.lengths
        position = {name: i for i, name in enumerate(self.ids)}
        order = np.lexsort((times, np.array([position[name] for name in ids.tolist()])))
        self.frame, self.times = nw.maybe_reset_index(frame[order]), times[order]
        self.others = [name for name in frame.columns if name not in (id_col, time_col, target_col)]

    @staticmethod
    def require_columns(frame: nw.DataFrame[Any], names: Sequence[str]) -> None:
        if absent := [name for name in names if name not in frame.columns]:
            raise DataError(f"`train_df` has no column {absent[0]!r}, only {frame.columns}")

    def take(self, series: Integers, positions: Integers) -> nw.DataFrame[Any]:
        """Rows by position. One outside its series repeats the nearest row, at its own time."""
        from utilsforecast.processing import offset_times

        inside = np.clip(positions, 0, self.lengths[series] - 1)
        rows = nw.maybe_reset_index(self.frame[self.starts[series] + inside])
        shifts = positions - inside
        if not shifts.any():
            return rows
        order = np.argsort(shifts, kind="stable")
        parts = []
        for same in np.split(order, np.flatnonzero(np.diff(shifts[order])) + 1):
            times = rows[self.time_col][same]
            if shift := int(shifts[same[0]]):
                moved = offset_times(times.to_native(), self.freq, shift)
                times = nw.from_native(moved, series_only=True).cast(times.dtype)
            parts.append(times.alias(self.time_col).to_frame())
        dated = nw.maybe_reset_index(nw.concat(parts)[np.argsort(order)])
        return rows.with_columns(dated[self.time_col])

    def cut(self, lengths: Integers) -> Histories:
        """The first `lengths` rows of each series; one with none is left out."""
        series = np.flatnonzero(lengths > 0)
        firsts = np.zeros(len(series), np.int64)
        columns = self.matrix.shape[1] - self.lengths[series]
        return Histories(self, series, firsts, lengths[series], self.matrix, columns)

    def locate(self, matrix: Floats, X: Floats | None) -> Histories:
        """A history matrix, placed on the training rows that it repeats."""
        columns = np.isnan(matrix).sum(axis=1)
        firsts = _core.locate_history(self.matrix, matrix)
        series = np.arange(len(matrix))
        return Histories(self, series, firsts, matrix.shape[1] - columns, matrix, columns, X)


@dataclass(frozen=True)
class Histories:
    """The past of some series up to an origin each."""

    train: TrainingRows
    series: Integers
    firsts: Integers  # The position of each one's first value.
    lengths: Integers
    matrix: Floats  # Holds the values: a row for every series of `train`.
    columns: Integers  # The column of each one's first value.
    X: Floats | None = None  # (all series, 1, horizon, features)

    def select(self, chosen: NDArray[np.bool_]) -> Histories:
        series, firsts, lengths, columns = (
            each[chosen] for each in (self.series, self.firsts, self.lengths, self.columns)
        )
        return Histories(self.train, series, firsts, lengths, self.matrix, columns, self.X)

    def values(self, i: int) -> Floats:
        """The values of the i-th of these series."""
        return self.matrix[self.series[i], self.columns[i] : self.columns[i] + self.lengths[i]]

    @cached_property
    def past(self) -> nw.DataFrame[Any]:
        """The long frame, with the columns of the training frame."""
        owners = np.repeat(np.arange(len(self.series)), self.lengths)
        steps = np.arange(len(owners)) - (np.cumsum(self.lengths) - self.lengths)[owners]
        rows = self.train.take(self.series[owners], self.firsts[owners] + steps)
        values = self.matrix[self.series[owners], self.columns[owners] + steps]
        return _with_numbers(rows, {self.train.target_col: values})

    def future(self, horizon: int, features: Sequence[str]) -> nw.DataFrame[Any]:
        """The ids, times and features of the coming steps: from `X`, else the training rows."""
        train, origins = self.train, self.firsts + self.lengths
        positions = origins[:, np.newaxis] + np.arange(horizon)
        rows = train.take(np.repeat(self.series, horizon), positions.ravel())
        rows = rows.select(train.id_col, train.time_col, *features)
        if self.X is None:
            return rows
        given = self.X[self.series].reshape(len(rows), -1)
        return _with_numbers(rows, dict(zip(features, given.T, strict=True)))

    def lie_within_training(self, ahead: int = 0) -> bool:
        """Whether the training rows hold all these rows, and `ahead` more."""
        ends = self.firsts + self.lengths + ahead
        return bool((self.firsts >= 0).all() and (ends <= self.train.lengths[self.series]).all())

    def read(self, forecasts: Any, columns: Sequence[str]) -> Floats:
        """(series, horizon, columns) of a library's result, whatever its order of series."""
        train = self.train
        frame = as_frame(forecasts).sort(train.id_col, train.time_col)
        horizon = len(frame) // len(self.series)
        block = {name: i for i, name in enumerate(frame[train.id_col][::horizon].to_list())}
        cube = np.stack([frame[name].to_numpy() for name in columns], axis=-1).astype(np.float64)
        return cube.reshape(len(block), horizon, -1)[[block[train.ids[i]] for i in self.series]]


def _with_numbers(rows: nw.DataFrame[Any], columns: dict[str, Floats]) -> nw.DataFrame[Any]:
    backend = rows.implementation
    return rows.with_columns(
        nw.new_series(name, values.astype(np.float64), backend=backend)
        for name, values in columns.items()
    )
