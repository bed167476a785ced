"""Turns a pandas, Polars or PyArrow table into the rows that the core reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, cast

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._labels import (
    DAY,
    NANOSECOND_DAYS,
    Backend,
    Labels,
    as_id_col,
    id_names,
    join_id,
    microseconds,
)
from forepanel.errors import DataError, OptionError


@dataclass(frozen=True)
class LongTable:
    """The core's view of a frame, and the arrays that the view borrows."""

    rows: _core.Rows
    labels: Labels
    arrays: tuple[Any, ...]


def as_frame(data: Any) -> nw.DataFrame[Any]:
    """Wrap a user's frame. Named levels of a pandas index, or its dates, become columns."""
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        data = _plain_pandas(data)
    try:
        frame = nw.from_native(data)
    except TypeError as error:
        raise OptionError(
            f"expected a pandas, Polars or PyArrow table; got {type(data).__name__}"
        ) from error
    return cast("nw.DataFrame[Any]", frame.collect() if isinstance(frame, nw.LazyFrame) else frame)


def _plain_pandas(data: Any) -> Any:
    import pandas as pd

    if not data.columns.is_unique:
        raise DataError(f"two columns are named {data.columns[data.columns.duplicated()][0]!r}")
    if isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex) and data.index.name is None:
        data = data.rename_axis("ds")
    levels = [name for name in data.index.names if name is not None and name not in data.columns]
    data = data.reset_index(levels) if levels else data
    periods = [name for name, dtype in data.dtypes.items() if isinstance(dtype, pd.PeriodDtype)]
    if periods:
        data = data.assign(**{name: data[name].dt.to_timestamp() for name in periods})
    return data if all(isinstance(name, str) for name in data.columns) else data.rename(columns=str)


def covariate_roles(**columns_by_role: Sequence[str]) -> dict[str, str]:
    """The role of each column that is listed under one."""
    roles: dict[str, str] = {}
    for role, names in columns_by_role.items():
        for name in [names] if isinstance(names, str) else names:
            if roles.setdefault(name, role) != role:
                raise DataError(f"column {name!r} has two roles; give it one")
    return roles


def to_long_table_like(
    frame: nw.DataFrame[Any], labels: Labels, roles: Mapping[str, str], *, has_target: bool
) -> LongTable:
    """Convert further rows of a known table, with those of its covariates that they have."""
    if has_target and len(frame) == 0:
        integers, reals = np.empty(0, np.int64), np.empty(0)
        is_dated = "Int" not in labels.time_type
        extras = [(name, getattr(_core.Role, role), reals) for name, role in roles.items()]
        arrays: tuple[Any, ...] = (integers, is_dated, integers, integers, reals, reals, extras)
        return LongTable(_core.Rows([], *arrays), labels, arrays)
    return to_long_table(
        frame,
        labels.id_col,
        labels.time_col,
        labels.target_col,
        covariates={name: role for name, role in roles.items() if name in frame.columns},
        has_target=has_target,
    )


def to_long_table(
    frame: nw.DataFrame[Any],
    id_col: str | Sequence[str] | None,
    time_col: str,
    target_col: str,
    *,
    covariates: Mapping[str, str] | None = None,
    weight_col: str | None = None,
    has_target: bool = True,
) -> LongTable:
    """Convert the named columns. `covariates` maps a column to the name of its role."""
    if len(frame) == 0:
        raise DataError("the data has no rows")
    id_col = as_id_col(id_names(id_col))
    ids, series, id_labels = to_ids(frame, id_names(id_col))
    ids = ids or [target_col]
    times, instants, time_labels = to_times(frame, time_col)
    values = _numbers(frame, target_col, time_col) if has_target else np.empty(0)
    weights = _numbers(frame, weight_col, time_col) if weight_col else np.empty(0)
    extras = [
        (name, getattr(_core.Role, role), _numbers(frame, name, time_col))
        for name, role in (covariates or {}).items()
    ]
    backend = cast("Backend", frame.implementation.value)
    labels = Labels(backend, id_col, time_col, target_col, **id_labels, **time_labels)
    if instants.size:
        times = _whole_days(times, instants, labels)
    arrays = (series, "Int" not in labels.time_type, times, instants, values, weights, extras)
    rows = _core.Rows(ids, *arrays)
    if instants.size:
        rows.set_zone(_zone(labels, int(instants.min()), int(instants.max())))
    return LongTable(rows, labels, arrays)


def to_groups(
    frame: nw.DataFrame[Any], labels: Labels, columns: Sequence[str]
) -> _core.Groups | None:
    """Each series' values in the group columns, as text. An empty cell is a group of its own."""
    if not columns:
        return None
    names = [_column(frame, name).name for name in columns]
    rows = frame.select(*dict.fromkeys([*labels.id_cols, *names])).unique()
    values = [
        ["" if is_empty else str(value) for value, is_empty in zip(cells, empty, strict=True)]
        for cells, empty in ((rows[name].to_list(), rows[name].is_null()) for name in names)
    ]
    if labels.id_col is None:
        return _core.Groups(names, [labels.target_col] * len(rows), values)
    ids, series, _ = to_ids(rows, labels.id_cols)
    return _core.Groups(names, [ids[code] for code in series], values)


def to_ids(
    frame: nw.DataFrame[Any], names: Sequence[str]
) -> tuple[list[str], NDArray[np.int64], dict[str, Any]]:
    """The sorted ids as the core spells them, each row's position among them, and their labels."""
    if not names:
        return [], np.zeros(len(frame), np.int64), {}
    columns = [_id_column(_complete(frame, name)) for name in names]
    # Rows usually come series by series, and then only the first of each run needs a look-up.
    starts = reduce(np.union1d, [_run_starts(column) for column, _ in columns])
    (ids, codes), *others = coded = [_coded(column[starts]) for column, _ in columns]
    types = tuple((str(column.dtype), is_categorical) for column, is_categorical in columns)
    labels: dict[str, Any] = {"id_type": types[0][0], "id_is_categorical": types[0][1]}
    if others:
        for texts, inner in others:
            _, firsts, codes = np.unique(
                codes * len(texts) + inner, return_index=True, return_inverse=True
            )
        parts = ([texts[code] for code in own[firsts].tolist()] for texts, own in coded)
        ids, labels = list(map(join_id, zip(*parts, strict=True))), {"id_parts": types}
    return ids, np.repeat(codes, np.diff(starts, append=len(frame))), labels


def for_all_series(
    rows: nw.DataFrame[Any], labels: Labels, all_ids: Callable[[], list[Any]]
) -> nw.DataFrame[Any]:
    """Give future rows the id columns that they lack: each serves all series that it fits."""
    shared = [name for name in labels.id_cols if name in rows.columns]
    lacking = [name for name in labels.id_cols if name not in shared]
    if not lacking:
        return rows
    if (
        labels.time_col in rows.columns
        and rows.select(nw.col(*shared, labels.time_col)).is_duplicated().any()
    ):
        raise DataError(
            f"`future` has several rows for one time, but no column {lacking[0]!r} to tell "
            f"their series; its columns are {', '.join(rows.columns)}"
        )
    ids = all_ids() if labels.id_parts else [(own,) for own in all_ids()]
    known = {name: [own[k] for own in ids] for k, name in enumerate(labels.id_cols)}
    series = nw.from_dict(known, backend=rows.implementation)
    if not shared:
        return rows.join(series, how="cross")
    as_text = nw.col(*shared).cast(nw.String)
    return rows.with_columns(as_text).join(series.with_columns(as_text), on=shared)


def _whole_days(
    clock: NDArray[np.int64], instants: NDArray[np.int64], labels: Labels
) -> NDArray[np.int64]:
    """Midnights, if every row starts its day: where clocks skip midnight, a day starts at 01:00."""
    late = clock % DAY
    if not 0 < late.max() <= DAY // 24:
        return clock
    before = instants[late > 0] - 1
    is_first = (before + labels.utc_offsets(before)) // DAY < clock[late > 0] // DAY
    return clock - late if is_first.all() else clock


def _zone(labels: Labels, first: int, last: int) -> list[tuple[int, int]]:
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


def _column(frame: nw.DataFrame[Any], name: str) -> nw.Series[Any]:
    if name not in frame.columns:
        raise DataError(f"there is no column {name!r}; the columns are {', '.join(frame.columns)}")
    return frame.get_column(name)


def _complete(frame: nw.DataFrame[Any], name: str) -> nw.Series[Any]:
    column = _column(frame, name)
    if column.null_count():
        row = column.is_null().arg_true().item(0)
        raise DataError(f"column {name!r} is empty in row {row}; fill it or drop the row")
    return column


def _id_column(column: nw.Series[Any]) -> tuple[nw.Series[Any], bool]:
    """Ids as text or numbers, and whether they were categorical."""
    is_categorical = column.dtype in (nw.Categorical, nw.Enum)
    if is_categorical and column.implementation.is_pandas():
        native = column.to_native()
        column = nw.from_native(native.astype(native.cat.categories.dtype), series_only=True)
    if column.dtype == nw.Object and column.implementation.is_pandas():
        column = nw.from_native(column.to_native().infer_objects(), series_only=True)
    if not (column.dtype == nw.String or column.dtype.is_integer() or column.dtype.is_float()):
        column = column.cast(nw.String)
    return nw.maybe_reset_index(column), is_categorical


def _run_starts(column: nw.Series[Any]) -> NDArray[np.int64]:
    """The rows whose value is not that of the row above."""
    if column.implementation.is_polars():  # Several times quicker than comparing the rows.
        lengths = column.to_native().rle().struct.field("len").to_numpy().astype(np.int64)
        starts: NDArray[np.int64] = np.cumsum(lengths) - lengths
        return starts
    changes = nw.maybe_reset_index(column[1:]) != column[:-1]
    return np.flatnonzero(np.concatenate([[True], changes.to_numpy()]))


def _coded(column: nw.Series[Any]) -> tuple[list[str], NDArray[np.int64]]:
    column = nw.maybe_reset_index(column)
    distinct = column.unique().sort().to_list()
    codes = column.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64).to_numpy()
    ids = [str(value) for value in distinct]
    if "" in ids:
        raise DataError(f"column {column.name!r} has an empty id; fill it or drop those rows")
    return ids, codes.astype(np.int64, copy=False)


def to_times(
    frame: nw.DataFrame[Any], name: str
) -> tuple[NDArray[np.int64], NDArray[np.int64], dict[str, Any]]:
    """The integers or wall-clock times, the instants if there is a time zone, and their labels."""
    column = _complete(frame, name)
    no_instants = np.empty(0, np.int64)
    if column.dtype in (nw.String, nw.Categorical):
        column = _parsed(column)
    dtype = column.dtype
    if dtype.is_integer() or dtype.is_float():
        numbers = column.to_numpy()
        with np.errstate(invalid="ignore"):
            steps = np.ascontiguousarray(numbers, np.int64)
        if (steps != numbers).any():
            odd = numbers[steps != numbers][0]
            raise DataError(f"column {column.name!r} holds {odd}; times are dates or whole numbers")
        return steps, no_instants, {"time_type": str(dtype) if dtype.is_integer() else "Int64"}
    if isinstance(dtype, nw.Datetime):
        labels = {"time_type": "Datetime", "time_unit": dtype.time_unit}
        if dtype.time_zone is None:
            return microseconds(column), no_instants, labels
        instants = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return (
            microseconds(column.dt.replace_time_zone(None)),
            microseconds(instants),
            labels | {"time_zone": dtype.time_zone},
        )
    if dtype == nw.Date or (dtype == nw.Object and hasattr(column.item(0), "toordinal")):
        times = microseconds(column)
        has_clock = hasattr(column.item(0), "hour")
        return times, no_instants, {"time_type": "Datetime" if has_clock else "Date"}
    raise DataError(
        f"column {column.name!r} holds {dtype} such as {column.item(0)!r}; "
        "convert it to dates or whole numbers"
    )


def _parsed(column: nw.Series[Any]) -> nw.Series[Any]:
    """Times written as text, read as they are in a file."""
    import polars as pl

    from forepanel._files.cells import Cells, first
    from forepanel._files.dates import read_times

    text = pl.Series(column.name, column.cast(nw.String).to_list(), pl.String)
    cells = Cells(text.to_frame(), lambda row: f"row {row}")
    try:
        times = read_times(cells, text.name, None)
        if times.has_nulls():
            raise DataError(f"{cells.cite(text.name, first(times.is_null()))} is not a date")
    except DataError as error:
        cause = str(error).rsplit("; ", 1)[0]  # A file's way out is a flag.
        raise DataError(f"{cause}; convert the column to dates first") from None
    return nw.from_native(
        times.cast(pl.Datetime)
        if times.dtype == pl.Date and column.implementation.is_pandas()
        else times,
        series_only=True,
    )


def _numbers(frame: nw.DataFrame[Any], name: str, time_col: str = "") -> NDArray[np.float64]:
    column = _column(frame, name)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return np.ascontiguousarray(column.cast(nw.Float64).to_numpy(), np.float64)
    numbers = np.full(len(column), np.nan)
    for row, value in enumerate(column.to_list()):
        try:
            numbers[row] = np.nan if value is None else float(value)
        except (TypeError, ValueError):
            time = f", at {frame[time_col].item(row)}" if time_col else ""
            raise DataError(
                f"column {name!r} holds {value!r} in row {row}{time}, which is not a number"
            ) from None
    return numbers
