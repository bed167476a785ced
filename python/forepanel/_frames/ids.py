"""A frame's ids and groups, as the text and the positions that the core reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np

from forepanel import _core
from forepanel._codes import Integers, has_nulls, number_cells, number_keys, run_starts, spread
from forepanel._frames.native import column_of, complete_column
from forepanel._labels import Labels, join_id
from forepanel.errors import DataError

_FEW_ROWS = 500  # Converting all of them is quicker than finding the distinct ones first.


def to_ids(
    frame: nw.DataFrame[Any], names: Sequence[str]
) -> tuple[list[str], Integers, dict[str, Any]]:
    """The sorted ids as the core spells them, each row's position among them, and their labels."""
    if not names:
        return [], np.zeros(len(frame), np.int64), {}
    columns = [complete_column(frame, name) for name in names]
    starts = _joint_run_starts(columns)
    coded = [_coded(column if starts is None else column[starts]) for column in columns]
    (ids, codes, (id_type, is_categorical)), *others = coded
    labels: dict[str, Any] = {"id_type": id_type, "id_is_categorical": is_categorical}
    if others:
        for texts, inner, _ in others:
            rows, codes = number_keys(codes * len(texts) + inner)
        parts = ([texts[code] for code in own[rows].tolist()] for texts, own, _ in coded)
        ids = list(map(join_id, zip(*parts, strict=True)))
        labels = {"id_parts": tuple(type_ for _, _, type_ in coded)}
    return ids, codes if starts is None else spread(codes, starts, len(frame)), labels


def _joint_run_starts(columns: Sequence[nw.Series[Any]]) -> Integers | None:
    """Rows usually come series by series, and then only the first of each run needs a look."""
    runs = [starts for starts in map(run_starts, columns) if starts is not None]
    return reduce(np.union1d, runs) if len(runs) == len(columns) else None


def _coded(column: nw.Series[Any]) -> tuple[list[str], Integers, tuple[str, bool]]:
    """One column's sorted ids, each row's position, and its type and whether it is categorical."""
    distinct, codes, dtype = column, np.arange(len(column)), column.dtype
    if len(column) > _FEW_ROWS:
        rows, codes = number_cells(column)
        distinct = column[rows]
    is_categorical = dtype in (nw.Categorical, nw.Enum)
    if column.implementation.is_pandas() and (is_categorical or dtype == nw.Object):
        native = distinct.to_native()
        native = native.astype(native.cat.categories.dtype) if is_categorical else native
        distinct = nw.from_native(native.infer_objects(), series_only=True)
        dtype = distinct.dtype
    if dtype.is_integer() or dtype.is_float():
        values = distinct.to_list()
    else:
        values = (distinct if dtype == nw.String else distinct.cast(nw.String)).to_list()
        values, dtype = list(map(str, values)), nw.String()
    positions = {value: i for i, value in enumerate(sorted(dict.fromkeys(values)))}
    ids = list(map(str, positions))
    if "" in positions or (dtype.is_float() and "nan" in ids):
        raise DataError(f"column {column.name!r} has an empty id; fill it or drop those rows")
    ranks = np.fromiter(map(positions.__getitem__, values), np.int64, len(values))
    return ids, ranks[codes], (str(dtype), is_categorical)


def to_groups(
    frame: nw.DataFrame[Any], labels: Labels, columns: Sequence[str]
) -> _core.Groups | None:
    """Each series' values in the group columns, as text. An empty cell is a group of its own."""
    if not columns:
        return None
    names = [column_of(frame, name).name for name in columns]
    rows = frame.select(*dict.fromkeys([*labels.id_cols, *names]))
    keys = list(rows.iter_columns())
    starts = None if any(map(has_nulls, keys)) else _joint_run_starts(keys)
    rows = (rows if starts is None else rows[starts]).unique()
    values = [
        ["" if is_empty else str(value) for value, is_empty in zip(cells, empty, strict=True)]
        for cells, empty in ((rows[name].to_list(), rows[name].is_null()) for name in names)
    ]
    if labels.id_col is None:
        return _core.Groups(names, [labels.target_col] * len(rows), values)
    ids, series, _ = to_ids(rows, labels.id_cols)
    return _core.Groups(names, [ids[code] for code in series], values)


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
