"""A table of the core as a frame of the user's kind.

A column is whatever that kind's constructor takes. For pandas it is a bare array where possible,
since each Series on the way costs more than a small forecast does.
"""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel._codes import number_keys
from forepanel._labels import DAY, NANOSECOND_DAYS, Backend, CoreTable, Labels, split_id


def to_frame(labels: Labels, table: CoreTable, *, is_utc: bool, rename: bool) -> Any:
    """See `Labels.to_frame`."""
    present = [name for name, *_ in table]
    names = {"id": labels.id_cols, "time": (labels.time_col,), "target": (labels.target_col,)}
    taken = {own for name in present for own in names.get(name, ())}
    parts = {f"group:{part.id_col}": part for part in labels.parts()}
    columns: dict[str, Any] = {}
    for name, kind, values, texts in table:
        if name in parts:
            columns[parts[name].id_cols[0]] = to_column(parts[name], "series", values, texts)
        elif kind == "series" and parts:
            for own, column in _split_ids(labels, values, texts).items():
                gives_way = own in present and own != name and not rename
                columns.setdefault(f"{own}_" if gives_way else own, column)
        else:
            own = name.removeprefix("group:")
            is_taken = own in taken or (own != name and own in present)
            for shown in names.get(name, [f"{own}_" if is_taken else own]) if rename else [name]:
                if own != name:
                    columns[shown] = _groups(labels, own, values, texts)
                else:
                    columns[shown] = to_column(labels, kind, values, texts, is_utc=is_utc)
    return frame_of(columns, labels.backend)


def frame_of(columns: dict[str, Any], backend: Backend) -> Any:
    """Join results of `to_column`."""
    if backend != "pandas":
        return nw.from_dict(columns, backend=backend).to_native()
    import pandas as pd

    return pd.DataFrame(columns)


def to_column(
    labels: Labels, kind: str, values: NDArray[Any], texts: list[str], *, is_utc: bool = False
) -> Any:
    """One column of a core table, with ids and times of the types that `labels` names."""
    backend = labels.backend
    if kind == "time":
        return _times(labels, values, is_utc)
    if kind == "text":
        return _gather(backend, texts, nw.String(), values)
    if kind == "series":
        dtype = getattr(nw, labels.id_type)()
        return _gather(backend, labels.native_ids(texts), dtype, values, labels.id_is_categorical)
    if kind == "real" and backend != "pandas" and np.isnan(values).any():
        return nw.new_series("", values, backend=backend).fill_nan(None).to_native()
    return _plain(backend, values.astype(bool) if kind == "flag" else values)


def _plain(backend: Backend, values: NDArray[Any]) -> Any:
    return values if backend == "pandas" else nw.new_series("", values, backend=backend).to_native()


def _groups(labels: Labels, name: str, codes: NDArray[Any], texts: list[str]) -> Any:
    """A column of groups in its own type, or as text if some group, such as "", has none."""
    type_ = dict(labels.group_types).get(name, "String")
    if type_ == "Boolean" and set(texts) <= {"True", "False"}:
        return _gather(labels.backend, [text == "True" for text in texts], nw.Boolean(), codes)
    if type_ in ("Boolean", "String"):
        return to_column(labels, "text", codes, texts)
    own = Labels(labels.backend, name, id_type=type_).holding(texts)
    return to_column(own, "series", codes, texts)


def _split_ids(labels: Labels, codes: NDArray[Any], ids: list[str]) -> dict[str, Any]:
    texts = [split_id(text) for text in ids]
    return {
        part.id_cols[0]: to_column(part, "series", codes, [own[k] for own in texts])
        for k, part in enumerate(labels.parts())
    }


def _gather(
    backend: Backend,
    cells: list[Any],
    dtype: Any,
    codes: NDArray[Any],
    is_categorical: bool = False,
) -> Any:
    """`cells[codes]`, where the code -1 is null."""
    has_nulls = bool((codes < 0).any())
    if backend == "pandas":
        import pandas as pd

        name = str(dtype) if has_nulls and dtype.is_integer() else str(dtype).lower()
        name = "bool" if name == "boolean" and not has_nulls else name
        distinct = pd.Series(cells, dtype=str if dtype == nw.String else name).array
        distinct = pd.Categorical(distinct) if is_categorical else distinct
        return distinct.take(codes, allow_fill=has_nulls)
    if has_nulls:
        cells, codes = [*cells, None], np.where(codes < 0, len(cells), codes)
    column = nw.new_series("", cells, dtype, backend=backend)
    return (column.cast(nw.Categorical) if is_categorical else column)[codes].to_native()


def _times(labels: Labels, values: NDArray[Any], is_utc: bool) -> Any:
    backend = labels.backend
    if "Int" in labels.time_type:
        dtype = labels.time_type.lower()
        fits = values.size == 0 or values.max() <= np.iinfo(dtype).max
        return _plain(backend, values.astype(dtype, copy=False) if fits else values)
    if labels.time_type == "Date":
        days = (values // DAY).view("datetime64[D]")
        if backend != "pandas":
            return _plain(backend, days)
        rows, codes = number_keys(days.view(np.int64))
        return days[rows].astype(object)[codes]
    is_clock = labels.time_zone is not None and not is_utc
    moments = (_instants(labels, values) if is_clock else values).view("datetime64[us]")
    overflows = labels.time_unit == "ns" and np.abs(values).max(initial=0) > NANOSECOND_DAYS * DAY
    moments = moments.astype(f"datetime64[{'us' if overflows else labels.time_unit}]", copy=False)
    return labels.zoned(moments).to_native() if labels.time_zone else _plain(backend, moments)


def _instants(labels: Labels, clock: NDArray[np.int64]) -> NDArray[np.int64]:
    """When the zone's clocks first show each time. One that they skip moves on with them."""
    before, after = (clock - labels.utc_offsets(clock + shift) for shift in (-DAY, DAY))
    if (near := np.flatnonzero(before != after)).size:
        has_changed = after[near] + labels.utc_offsets(after[near]) == clock[near]
        has_changed &= before[near] + labels.utc_offsets(before[near]) != clock[near]
        before[near[has_changed]] = after[near[has_changed]]
    return before
