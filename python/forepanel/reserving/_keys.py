"""Turns the key columns of a loss table into the coded text that the core reads, and back."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._labels import Backend, CoreTable, Labels
from forepanel.errors import DataError, OptionError

if TYPE_CHECKING:
    import narwhals as nw


class Coded(NamedTuple):
    """A column as positions in its sorted, distinct labels; -1 is null."""

    name: str
    codes: NDArray[np.int64]
    labels: list[str]


def loss_frame(data: Any) -> nw.DataFrame[Any]:
    """Wrap a user's frame. Periods of pandas become text, which keeps their length."""
    from forepanel._frames import as_frame

    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        levels = [name for name in data.index.names if name is not None and name not in data]
        data = data.reset_index(levels) if levels else data
        periods = [name for name, dtype in data.dtypes.items() if str(dtype).startswith("period")]
        data = data.astype(dict.fromkeys(periods, "string")) if periods else data
    return as_frame(data)


def coded(column: nw.Series[Any]) -> Coded:
    """Code any column. Rows usually come in runs, and only the first of each is looked up."""
    import narwhals as nw

    name = column.name
    if isinstance(column.dtype, nw.Datetime) and column.dtype.time_zone is not None:
        column = column.dt.replace_time_zone(None)
    if column.null_count():
        known = coded(column.drop_nulls())
        codes = np.full(len(column), -1, np.int64)
        codes[~column.is_null().to_numpy()] = known.codes
        return known._replace(codes=codes)
    if len(column) == 0:
        return Coded(name, np.empty(0, np.int64), [])
    if column.dtype == nw.String and len(column) > 1:  # Text is slow to leave its frame.
        column = nw.maybe_reset_index(column)
        changes = (nw.maybe_reset_index(column[1:]) != column[:-1]).to_numpy().astype(bool)
        starts = np.flatnonzero(np.append(True, changes))
        heads = column[starts].to_numpy()
    else:
        values = column.to_numpy()
        values = values.astype("datetime64[D]") if values.dtype.kind == "M" else values
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        heads = values[starts]
    heads = heads.astype(str) if heads.dtype == object else heads
    distinct = np.unique(heads)
    found = np.searchsorted(distinct, heads).astype(np.int64, copy=False)
    codes = np.repeat(found, np.diff(starts, append=len(column)))
    labels = [str(value) for value in distinct]
    # NaN sorts last and blank text first; both are null.
    if distinct.dtype.kind == "f" and np.isnan(distinct[-1]):
        codes[codes == len(labels) - 1] = -1
        labels.pop()
    while labels and not labels[0].strip():
        codes = np.maximum(codes - 1, -1)
        labels.pop(0)
    return Coded(name, codes, labels)


def amounts(frame: nw.DataFrame[Any], name: str) -> NDArray[np.float64]:
    """A column of numbers, in which blank text is unknown."""
    import narwhals as nw

    from forepanel._frames import to_numbers

    if frame[name].dtype in (nw.String, nw.Object):
        cells = frame[name].to_list()
        nulls = frame[name].is_null().to_list()
        texts = [
            None if is_null else str(cell).strip() or None
            for cell, is_null in zip(cells, nulls, strict=True)
        ]
        frame = nw.from_dict({name: texts}, backend="polars")
    return to_numbers(frame, name)


def with_iso_dates(periods: Coded) -> Coded:
    """Respell dates such as 31/12/2020 or Dec 2020, judging their format from all of them."""
    try:
        for label in periods.labels:
            _core.valuation_date(label)
    except OptionError:
        import polars as pl

        from forepanel._frames import as_frame, to_times

        # What cannot be read stays as it is, for the core to cite.
        with suppress(DataError):
            times, _, kind = to_times(as_frame(pl.DataFrame({"at": periods.labels})), "at")
            if "Int" not in kind["time_type"] and not any(map(str.isdigit, periods.labels)):
                has_days = all(sum(map(str.isdigit, label)) > 4 for label in periods.labels)
                days = times.view("datetime64[us]").astype(
                    f"datetime64[{'D' if has_days else 'M'}]"
                )
                return periods._replace(labels=[str(day) for day in days])
    return periods


def native(text: str, type_: str) -> Any:
    """A segment's value in the type of its column."""
    read = int if "Int" in type_ else float if "Float" in type_ else str
    return read(text) if text else None


def spellings(values: Any, type_: str) -> set[str]:
    """The texts that the core may hold for a segment's value, or for any of several."""
    texts = set()
    for value in values if np.ndim(values) or isinstance(values, set) else [values]:
        texts.add("" if value is None else str(value))
        if isinstance(value, Real) and "Float" in type_:
            texts.add(str(float(value)))
        elif isinstance(value, float | np.floating) and "Int" in type_ and value % 1 == 0:
            texts.add(str(int(value)))
    return texts


def are_of_types(segments: list[list[str]], types: dict[str, Any]) -> bool:
    """Whether each cohort's segments can be given these types."""
    for k, type_ in enumerate(types.values()):
        if not re.fullmatch(r"String|Float(16|32|64)|U?Int(8|16|32|64|128)", str(type_)):
            return False
        try:
            for text in {values[k] for values in segments}:
                native(text, type_)
        except ValueError:
            return False
    return True


def to_dates(times: Any) -> list[dt.date]:
    """The core's times as dates."""
    return list(np.asarray(times, "datetime64[us]").astype("datetime64[D]").tolist())


def to_frame(table: CoreTable, backend: Backend, segment_types: dict[str, str]) -> Any:
    """Make a frame of a core table, with dates, and with segments of their original types."""
    from forepanel._to_frame import frame_of, to_column

    columns = {}
    for name, kind, values, texts in table:
        is_segment = kind in ("text", "series") and name in segment_types
        labels = Labels(
            backend,
            id_type=segment_types[name] if is_segment else "String",
            time_type="Datetime" if backend == "pandas" else "Date",
        )
        columns[name] = to_column(labels, "series" if is_segment else kind, values, texts)
    return frame_of(columns, backend)
