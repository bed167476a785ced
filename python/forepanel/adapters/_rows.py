"""Between history matrices and the long frames that the Nixtla libraries read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
        # Rows usually come series by series, and then only the first of each run needs a look-up.
        runs = np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)
        series = [position[name] for name in ids[runs].tolist()]
        order = np.lexsort((times, np.repeat(series, np.diff(runs, append=len(ids)))))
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

    def numbers(self, names: Sequence[str]) -> Floats:
        """(row, column) of some columns."""
        return np.ascontiguousarray(self.frame.select(names).to_numpy(), np.float64)

    def cut(self, lengths: Integers) -> Histories:
        """The first `lengths` (series, window) rows of the series; a length of 0 is left out."""
        series, windows = np.nonzero(lengths)
        columns = self.matrix.shape[1] - self.lengths[series]
        firsts = np.zeros_like(series)
        return Histories(
            self, series, windows, firsts, lengths[series, windows], self.matrix, columns
        )

    def locate(self, matrix: Floats, X: Floats | None) -> Histories:
        """A history matrix, placed on the training rows that it repeats."""
        columns = np.isnan(matrix).sum(axis=1)
        firsts = _core.locate_history(self.matrix, matrix)
        series, lengths = np.arange(len(matrix)), matrix.shape[1] - columns
        return Histories(self, series, np.zeros_like(series), firsts, lengths, matrix, columns, X)


@dataclass(frozen=True)
class Histories:
    """The past of some series up to some origins. Frames need each series to appear once."""

    train: TrainingRows
    series: Integers
    windows: Integers
    firsts: Integers  # The position of each one's first value.
    lengths: Integers
    matrix: Floats  # Holds the values: a row for every series of `train`.
    columns: Integers  # The column of each one's first value.
    X: Floats | None = None  # (all series, 1, horizon, features)

    def select(self, chosen: NDArray[np.bool_]) -> Histories:
        names = "series", "windows", "firsts", "lengths", "columns"
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def values(self) -> Floats:
        """The values of one history after another, as doubles."""
        starts = self.series * self.matrix.shape[1] + self.columns
        return self.matrix.ravel()[ranges(starts, self.lengths)].astype(np.float64, copy=False)

    def past(self) -> nw.DataFrame[Any]:
        """The long frame, with the columns of the training frame."""
        owners = np.repeat(self.series, self.lengths)
        rows = self.train.take(owners, ranges(self.firsts, self.lengths))
        return _with_numbers(rows, {self.train.target_col: self.values()})

    def latest(self) -> nw.DataFrame[Any]:
        """The id, time and features of each history's last row."""
        return self.train.take(self.series, self.firsts + self.lengths - 1)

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


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The runs of `lengths` successive numbers from `starts`, end to end."""
    shifts: Integers = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))


def _with_numbers(rows: nw.DataFrame[Any], columns: dict[str, Floats]) -> nw.DataFrame[Any]:
    backend = rows.implementation
    return rows.with_columns(
        nw.new_series(name, values.astype(np.float64), backend=backend)
        for name, values in columns.items()
    )
