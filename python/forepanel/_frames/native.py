"""A user's frame and its columns, behind one interface."""

from __future__ import annotations

from typing import Any, cast

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel._codes import has_nulls
from forepanel.errors import DataError, OptionError


def as_frame(data: Any) -> nw.DataFrame[Any]:
    """Wrap a user's frame. Named levels of a pandas index, or its dates, become columns."""
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        data = _plain_pandas(data)
    elif type(data).__module__.startswith("pyarrow"):
        data = _plain_arrow(data)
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


def _plain_arrow(data: Any) -> Any:
    """PyArrow cannot select rows from views of text, which Polars exports."""
    import pyarrow as pa

    def plain(cells: Any) -> Any:
        if isinstance(cells, pa.DictionaryArray):
            return pa.DictionaryArray.from_arrays(cells.indices, plain(cells.dictionary))
        return cells.cast(pa.large_string())

    for k, field in enumerate(data.schema if isinstance(data, pa.Table) else ()):
        is_coded = pa.types.is_dictionary(field.type)
        if (field.type.value_type if is_coded else field.type) == pa.string_view() and len(data):
            data = data.set_column(k, field.name, pa.chunked_array(map(plain, data[k].chunks)))
    return data


def column_of(frame: nw.DataFrame[Any], name: str) -> nw.Series[Any]:
    """The column of exactly this name."""
    if name not in frame.columns:
        raise DataError(f"there is no column {name!r}; the columns are {', '.join(frame.columns)}")
    return frame.get_column(name)


def complete_column(frame: nw.DataFrame[Any], name: str) -> nw.Series[Any]:
    """A column that must have no empty cell."""
    column = column_of(frame, name)
    if has_nulls(column):
        row = column.is_null().arg_true().item(0)
        raise DataError(f"column {name!r} is empty in row {row}; fill it or drop the row")
    return column


def to_numbers(frame: nw.DataFrame[Any], name: str, time_col: str = "") -> NDArray[np.float64]:
    """A column as floats, with NaN for its empty cells. Messages cite the `time_col`."""
    column = column_of(frame, name)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        column = column if column.dtype == nw.Float64 else column.cast(nw.Float64)
        if column.implementation.is_polars() and column.to_native().n_chunks() > 1:
            # NumPy's memory comes in huge pages, which halves the time of the copy.
            return np.concatenate([part.to_numpy() for part in column.to_native().get_chunks()])
        return np.ascontiguousarray(column.to_numpy(), np.float64)
    numbers = np.full(len(column), np.nan)
    cells = column.to_list()
    for row in np.flatnonzero(~column.is_null().to_numpy()).tolist():
        try:
            numbers[row] = float(cells[row])
        except (TypeError, ValueError):
            time = f", at {frame[time_col].item(row)}" if time_col else ""
            raise DataError(
                f"column {name!r} holds {cells[row]!r} in row {row}{time}, which is not a number"
            ) from None
    return numbers
