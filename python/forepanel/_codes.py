"""Numbering the distinct values of a column, so that work on ids and times is done once each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import narwhals as nw

Integers = NDArray[np.int64]

# So many rows tell how a column is laid out, which decides only how quickly it is read.
_PROBE = 1000


def number_keys(keys: NDArray[np.integer[Any]]) -> tuple[Integers, Integers]:
    """A row with each distinct key, by ascending key, and each row's position among those."""
    if len(keys) > _PROBE and (cells := _dense(keys)) is not None:
        rows = np.full(int(cells.max()) + 1, -1)
        rows[cells] = np.arange(len(cells))
        is_used = rows >= 0
        return rows[is_used], cells if is_used.all() else (np.cumsum(is_used) - 1)[cells]
    _, rows, codes = np.unique(keys, return_index=True, return_inverse=True)
    return rows, codes


def _dense(keys: NDArray[np.integer[Any]]) -> Integers | None:
    """The keys as cells of a table that is not much longer than they are, if they fit one."""
    low, high = int(keys.min()), int(keys.max())
    if max(high, high - low) >= 2**63:
        return None
    cells: Integers = np.subtract(keys, low, dtype=np.int64, casting="unsafe")
    if high - low < 4 * len(keys):
        return cells
    step = max(1, int(np.gcd.reduce(cells[:: len(cells) // _PROBE], initial=high - low)))
    step = int(np.gcd.reduce(cells[:_PROBE], initial=step))
    if (high - low) // step >= 4 * len(keys):
        return None
    steps: Integers = cells // step
    return steps if np.array_equal(steps * step, cells) else None


def number_cells(column: nw.Series[Any]) -> tuple[Integers, Integers]:
    """`number_keys` for a column of any type without nulls; the order is arbitrary."""
    if (starts := run_starts(column)) is None:
        return number_keys(_keys(column))
    rows, codes = number_keys(_keys(column[starts]))
    return starts[rows], spread(codes, starts, len(column))


def spread(values: Integers, starts: Integers, n_rows: int) -> Integers:
    """Each run's value on all its rows."""
    return np.repeat(values, np.diff(starts, append=n_rows))


def _native(column: nw.Series[Any]) -> tuple[str, Any]:
    """The library that holds a column's cells, and its array of them."""
    native = column.to_native()
    if column.implementation.is_polars() or column.implementation.is_pyarrow():
        return column.implementation.value, native
    if "pyarrow" in str(getattr(native.dtype, "storage", "")):
        return "pyarrow", native.array.__arrow_array__()
    if native.dtype.name == "category":
        return "numpy", native.array.codes
    is_time = native.dtype.name.startswith("datetime64")
    return "numpy", np.asarray(native.array.view("int64") if is_time else native)


def _keys(column: nw.Series[Any]) -> NDArray[Any]:
    """Integers that are equal where the cells are."""
    library, cells = _native(column)
    if library == "polars":
        import polars as pl

        if cells.to_physical().dtype not in (pl.UInt32, pl.Int32, pl.Int64):
            cells = cells.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
        return np.asarray(cells.to_physical().to_numpy())
    if library == "pyarrow":
        chunks = cells.dictionary_encode().unify_dictionaries().chunks
        return np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
    return np.asarray(cells if cells.dtype.kind == "i" else column.to_native().factorize()[0])


def run_starts(column: nw.Series[Any]) -> Integers | None:
    """The rows whose value is not that of the row above, or None if those are too many to help."""
    if len(column) <= _PROBE:
        return None
    library, cells = _native(column)
    find = {"polars": _polars_runs, "pyarrow": _arrow_runs, "numpy": _numpy_runs}[library]
    return find(cells) if 4 * len(find(cells[:_PROBE])) <= _PROBE else None


def has_nulls(column: nw.Series[Any]) -> bool:
    """Quicker than counting them in pandas."""
    if not column.implementation.is_pandas():
        return bool(column.null_count())
    library, cells = _native(column)
    return bool(cells.null_count if library == "pyarrow" else column.to_native().array.isna().any())


def _polars_runs(column: Any) -> Integers:
    lengths = column.rle().struct.field("len").to_numpy().astype(np.int64)
    starts: Integers = np.cumsum(lengths) - lengths
    return starts


def _arrow_runs(column: Any) -> Integers:
    import pyarrow.compute as pc

    changes = pc.indices_nonzero(pc.not_equal(column[1:], column[:-1]))
    return np.append(0, changes.to_numpy().astype(np.int64) + 1)


def _numpy_runs(values: NDArray[Any]) -> Integers:
    return np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
