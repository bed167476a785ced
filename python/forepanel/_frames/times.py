"""A frame's times as integers, wall-clock times and instants, and the changes of their zone."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np

from forepanel._codes import Integers, number_cells, number_keys
from forepanel._frames.native import complete_column
from forepanel._labels import DAY, NANOSECOND_DAYS, Labels, microseconds
from forepanel.errors import DataError


def to_times(frame: nw.DataFrame[Any], name: str) -> tuple[Integers, Integers, dict[str, Any]]:
    """The integers or wall-clock times, the instants if there is a time zone, and their labels."""
    column = complete_column(frame, name)
    if column.dtype not in (nw.String, nw.Categorical, nw.Enum, nw.Object) or len(column) == 0:
        return _typed_times(column)
    rows, codes = number_cells(column)
    order = np.argsort(rows)  # So that a message cites the same cell every time.
    distinct, codes = column[rows[order]], np.argsort(order)[codes]
    if column.dtype != nw.Object:
        distinct = _parsed(distinct, codes)
    elif column.implementation.is_pandas():
        distinct = nw.from_native(distinct.to_native().infer_objects(), series_only=True)
    times, instants, labels = _typed_times(distinct)
    return times[codes], instants[codes] if instants.size else instants, labels


def _typed_times(column: nw.Series[Any]) -> tuple[Integers, Integers, dict[str, Any]]:
    dtype, no_instants = column.dtype, np.empty(0, np.int64)
    if dtype.is_integer() or dtype.is_float():
        numbers = column.to_numpy()
        with np.errstate(invalid="ignore"):
            steps = np.ascontiguousarray(numbers, np.int64)
        if steps is not numbers and (steps != numbers).any():
            odd = numbers[steps != numbers][0]
            raise DataError(f"column {column.name!r} holds {odd}; times are dates or whole numbers")
        return steps, no_instants, {"time_type": str(dtype) if dtype.is_integer() else "Int64"}
    if isinstance(dtype, nw.Datetime):
        labels = {"time_type": "Datetime", "time_unit": dtype.time_unit}
        if dtype.time_zone is None:
            return microseconds(column), no_instants, labels
        instants = microseconds(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
        rows, codes = number_keys(instants)
        clock = microseconds(column[rows].dt.replace_time_zone(None))
        return clock[codes], instants, labels | {"time_zone": dtype.time_zone}
    if dtype == nw.Date:
        return microseconds(column), no_instants, {"time_type": "Date"}
    if len(column) == 0:
        return no_instants, no_instants, {"time_type": "Date"}
    if dtype == nw.Object and all(hasattr(cell, "toordinal") for cell in column.to_list()):
        has_clock = hasattr(column.item(0), "hour")
        return microseconds(column), no_instants, {"time_type": "Datetime" if has_clock else "Date"}
    raise DataError(
        f"column {column.name!r} holds {dtype} such as {column.item(0)!r}; "
        "convert it to dates or whole numbers"
    )


def _parsed(distinct: nw.Series[Any], codes: Integers) -> nw.Series[Any]:
    """Times written as text, read as they are in a file. `codes` leads back to the rows."""
    import polars as pl

    from forepanel._files.cells import Cells, first
    from forepanel._files.dates import read_times

    text = pl.Series(distinct.name, list(map(str, distinct.cast(nw.String).to_list())), pl.String)
    cells = Cells(text.to_frame(), lambda code: f"row {np.argmax(codes == code)}")
    try:
        times = read_times(cells, text.name, None)
        if times.has_nulls():
            raise DataError(f"{cells.cite(text.name, first(times.is_null()))} is not a date")
    except DataError as error:
        cause = str(error).rsplit("; ", 1)[0]  # A file's way out is a flag.
        raise DataError(f"{cause}; convert the column to dates first") from None
    if times.dtype == pl.Date and distinct.implementation.is_pandas():
        times = times.cast(pl.Datetime)
    return nw.from_native(times, series_only=True)


def whole_days(clock: Integers, instants: Integers, labels: Labels) -> Integers:
    """Midnights, if every row starts its day: where clocks skip midnight, a day starts at 01:00."""
    late = clock % DAY
    if not 0 < late.max() <= DAY // 24:
        return clock
    before = instants[late > 0] - 1
    is_first = (before + labels.utc_offsets(before)) // DAY < clock[late > 0] // DAY
    return clock - late if is_first.all() else clock


def zone_changes(labels: Labels, first: int, last: int) -> list[tuple[int, int]]:
    """Each change of the zone's UTC offset, from 10 years before the data to 30 years after."""
    quarter_hour = DAY // 96
    span = [first // DAY - 3660, last // DAY + 11_000]
    begin, end = np.clip(span, -NANOSECOND_DAYS, NANOSECOND_DAYS)
    days = np.arange(begin, end + 1, dtype=np.int64) * DAY
    changed = days[np.flatnonzero(np.diff(labels.utc_offsets(days)))]
    within = changed[:, None] + np.arange(quarter_hour, DAY + 1, quarter_hour)
    instants = np.append(days[0], within)
    found = labels.utc_offsets(instants)
    starts = np.append(0, np.flatnonzero(np.diff(found)) + 1)
    return list(zip(instants[starts].tolist(), found[starts].tolist(), strict=True))
