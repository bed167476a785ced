"""Long tables as matrices (series, time) that NaN pads on the left, and back."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from forepanel import _core
from forepanel._codes import Integers as Integers
from forepanel._codes import has_nulls, number_cells, number_keys
from forepanel.adapters.base import naming
from forepanel.conformal._arrays import Floats, as_floats
from forepanel.errors import DataError, OptionError

__all__ = [
    "PanelIndex",
    "cv_frames_to_arrays",
    "exog_to_long",
    "level_to_quantiles",
    "long_to_panel",
    "panel_to_long",
    "quantiles_to_level",
]


@dataclass(frozen=True, eq=False)
class PanelIndex:
    """The labels of a matrix.

    Attributes
    ----------
    series_ids : tuple
        The id of each row.
    start_offsets : array of shape (series,)
        The first filled column of each row.
    lengths : array of shape (series,)
        The values in each row.
    timestamps : tuple or None
        The time of each column. Under ``align="end"``, one tuple for each series with the times
        of its values.
    """

    series_ids: tuple[Any, ...]
    start_offsets: Integers
    lengths: Integers
    timestamps: tuple[Any, ...] | None = None

    def __post_init__(self) -> None:
        vars(self)["series_ids"] = tuple(self.series_ids)
        if self.timestamps is not None:
            vars(self)["timestamps"] = tuple(self.timestamps)
        for name in ("start_offsets", "lengths"):
            vars(self)[name] = array = np.array(getattr(self, name), dtype=np.int64)
            array.flags.writeable = False
            if array.shape != (len(self.series_ids),) or (array < 0).any():
                raise OptionError(f"`{name}` must hold one count for each of the series")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, PanelIndex)
            and (self.series_ids, self.timestamps) == (other.series_ids, other.timestamps)
            and np.array_equal(self.start_offsets, other.start_offsets)
            and np.array_equal(self.lengths, other.lengths)
        )

    def __hash__(self) -> int:
        return hash(self.series_ids)


def long_to_panel(
    values: ArrayLike,
    series_ids: ArrayLike,
    time_index: ArrayLike,
    *,
    dtype: DTypeLike = np.float64,
    freq: str | int | None = None,
    align: Literal["calendar", "end"] = "calendar",
) -> tuple[Floats, PanelIndex]:
    """Arrange the columns of a long table, in any order, as a matrix.

    Parameters
    ----------
    values, series_ids, time_index : array-like
        One entry for each row of the table. Ids and times may be of any type that can be sorted.
    dtype : float64 or float32
        Of the matrix.
    freq : str or int, optional
        The spacing, such as ``"h"``, ``"MS"`` or 1. It reveals a time that every series lacks.
    align : {"calendar", "end"}
        "end" accepts series that end early, and puts each one's last value in the last column.

    Returns
    -------
    matrix : array of shape (series, time)
        Rows in the order of the sorted ids, padded on the left with NaN.
    index : PanelIndex

    Raises
    ------
    DataError
        For duplicate rows, gaps and early ends; ``error.series`` holds all the series at fault.
    """
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise OptionError(f"`dtype` must be float32 or float64, not {np.dtype(dtype)}")
    ids, series = _distinct(series_ids, "series_ids")
    times, ranks = _distinct(time_index, "time_index")
    numbers = as_floats(values, "values").astype(np.float64, copy=False)
    if numbers.ndim != 1:
        raise OptionError(f"`values` must have one dimension, not shape {numbers.shape}")
    nothing = np.empty(0, np.int64)
    is_dated, wall, instants = False, nothing, nothing
    if freq is not None and times:
        is_dated, wall, instants = _clock_times(times)
        wall, instants = wall[ranks], instants[ranks] if instants.size else nothing
    names = [str(name) for name in ids]
    rows = _core.Rows(names, series, is_dated, wall, instants, numbers, np.empty(0), [])
    options = {"freq": None if freq is None else str(freq), "align": align}
    with naming(ids):
        matrix, lengths, kept = _core.rows_to_matrix(
            rows, ranks, options, times, np.dtype(dtype) == np.float32
        )
    width = matrix.shape[1]
    timestamps = times[-width:]
    if align == "end":
        own = iter(np.fromiter(times, object, len(times))[kept].tolist())
        timestamps = tuple(tuple(islice(own, length)) for length in lengths.tolist())
    return matrix, PanelIndex(ids, width - lengths, lengths, timestamps)


def panel_to_long(matrix: ArrayLike, index: PanelIndex) -> tuple[list[Any], list[Any], Floats]:
    """Undo `long_to_panel`: the ids, times and values by series and then time, without padding.

    Column numbers stand in for the times if the index has none.
    """
    values = as_floats(matrix, "matrix")
    starts, lengths = index.start_offsets.tolist(), index.lengths.tolist()
    ends = index.start_offsets + index.lengths
    if values.shape != (len(starts), ends.max(initial=0)):
        raise OptionError(
            f"the index describes shape {len(starts), int(ends.max(initial=0))}, not {values.shape}"
        )
    columns = np.arange(values.shape[1])
    stamps = columns.tolist() if index.timestamps is None else index.timestamps
    is_per_series = len(stamps) == len(lengths) and all(
        isinstance(own, tuple) and len(own) == n for own, n in zip(stamps, lengths, strict=True)
    )
    if not is_per_series:
        if len(stamps) != len(columns):
            raise OptionError(f"the index has {len(stamps)} timestamps for {len(columns)} columns")
        stamps = [stamps[start : start + n] for start, n in zip(starts, lengths, strict=True)]
    is_filled = (columns >= index.start_offsets[:, None]) & (columns < ends[:, None])
    ids = chain.from_iterable(map(repeat, index.series_ids, lengths))
    return list(ids), list(chain.from_iterable(stamps)), values[is_filled]


def exog_to_long(
    exog: ArrayLike, series_ids: Sequence[Any]
) -> tuple[list[Any], list[int], list[int], Floats]:
    """Features (series, windows, horizon, features) as rows, with each one's id, window and step.

    Windows and steps count from 0.
    """
    features, ids = as_floats(exog, "exog"), list(series_ids)
    if features.ndim != 4 or len(features) != len(ids):
        raise OptionError(
            f"`exog` must have shape ({len(ids)}, windows, horizon, features), not {features.shape}"
        )
    series, windows, steps = np.indices(features.shape[:3]).reshape(3, -1).tolist()
    return [ids[i] for i in series], windows, steps, features.reshape(len(steps), features.shape[3])


def cv_frames_to_arrays(
    cubes: Sequence[ArrayLike], *, aligned: bool, truncate: bool = True
) -> list[Floats]:
    """Pack the windows of a backtest.

    Parameters
    ----------
    cubes : list of arrays of shape (series, windows, horizon)
        Such as the predictions and the truths. A window is valid if no cube has a NaN in it.
    aligned : bool
        Leave the windows where they are, instead of moving the valid ones to the right.
    truncate : bool
        Keep only as many of the newest windows as the poorest series has; else pad with NaN.
    """
    arrays = [as_floats(cube, "cubes") for cube in cubes]
    packed = _core.pack_windows(arrays, bool(aligned), bool(truncate))
    return arrays if aligned else list(packed)


def level_to_quantiles(level: float) -> tuple[float, float]:
    """The quantiles that bound a central interval: 80 gives (0.1, 0.9)."""
    low, high = _core.level_to_quantiles(level)
    return low, high


def quantiles_to_level(q_lo: float, q_hi: float) -> float:
    """The coverage in percent of a central interval: (0.1, 0.9) gives 80."""
    level = float(_core.quantiles_to_level(q_lo, q_hi))
    return int(level) if level.is_integer() else level


def _distinct(labels: Any, name: str) -> tuple[tuple[Any, ...], Integers]:
    """The sorted distinct labels, and each label's position among them."""
    if not isinstance(labels, np.ndarray | Sequence):
        import narwhals as nw

        column = nw.from_native(labels, series_only=True, pass_through=True)
        is_plain = isinstance(column, nw.Series) and column.dtype != nw.Object
        if is_plain and len(column) and not has_nulls(column):  # Its library finds the repeats.
            rows, codes = number_cells(column)
            distinct, ranks = _sorted_labels(column[rows].to_native(), name)
            return distinct, ranks[codes]
    return _sorted_labels(labels, name)


def _sorted_labels(labels: Any, name: str) -> tuple[tuple[Any, ...], Integers]:
    if getattr(getattr(labels, "dtype", None), "time_zone", None):
        labels = labels.to_list()  # Polars would drop the zone on the way to NumPy.
    # NumPy would turn a list of numbers and text into text, and round large integers.
    array = np.asarray(labels) if hasattr(labels, "__array__") else np.fromiter(labels, object)
    if array.ndim != 1:
        raise OptionError(f"`{name}` must have one dimension, not shape {array.shape}")
    try:
        if array.dtype.kind in "iumM":
            is_time = array.dtype.kind in "mM"
            rows, codes = number_keys(array.view(np.int64) if is_time else array)
            # As Python objects, nanosecond times would become integers.
            distinct = list(array[rows]) if is_time else array[rows].tolist()
        else:
            items = array.tolist()
            distinct = sorted(set(items))
            position = {label: i for i, label in enumerate(distinct)}
            codes = np.fromiter(map(position.__getitem__, items), np.int64, len(items))
        has_missing = any(label is None or label != label for label in distinct)
    except TypeError as error:
        raise DataError(f"`{name}` must hold labels of one type, none of them missing") from error
    if has_missing:
        raise DataError(f"`{name}` has a missing label; fill it in or drop the row")
    return tuple(distinct), codes


def _clock_times(times: tuple[Any, ...]) -> tuple[bool, Integers, Integers]:
    """Whether the times are dates, their wall-clock values, and their instants if zoned."""

    def microseconds(moments: Sequence[Any]) -> Integers:
        return np.array(moments, "datetime64[us]").view(np.int64)

    nothing = np.empty(0, np.int64)
    try:
        if isinstance(times[0], int | np.integer):
            return False, np.array(times, np.int64), nothing
        if getattr(times[0], "tzinfo", None) is None:
            return True, microseconds(times), nothing
        wall = [time.replace(tzinfo=None) for time in times]
        utc = [time.astimezone(datetime.UTC).replace(tzinfo=None) for time in times]
        return True, microseconds(wall), microseconds(utc)
    except (ValueError, OverflowError) as error:
        raise DataError(f"`freq` needs dates or integer times, not {times[0]!r}") from error
