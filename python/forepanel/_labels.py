"""The names and types of a user's columns, with which results become frames of the same kind."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from forepanel.errors import ForepanelError, SavedStateError

if TYPE_CHECKING:
    import narwhals as nw

Backend = Literal["pandas", "polars", "pyarrow"]

CoreTable = Sequence[tuple[str, str, NDArray[Any], list[str]]]
"""A table of the core: the name, kind, values and labels of each column."""

DAY = 86_400_000_000
NANOSECOND_DAYS = 106_000
"""The days either side of 1970 that nanoseconds can hold."""


def microseconds(column: nw.Series[Any]) -> NDArray[np.int64]:
    """Dates or times without a zone, counted from 1970."""
    return np.ascontiguousarray(column.to_numpy(), "datetime64[us]").view(np.int64)


@dataclass(frozen=True)
class Labels:
    """How a user's frame spells ids and times. Types are the names of Narwhals dtypes."""

    backend: Backend = "polars"
    id_col: str | None = "unique_id"
    time_col: str = "ds"
    target_col: str = "y"
    id_type: str = "String"
    id_is_categorical: bool = False
    time_type: str = "Int64"
    time_unit: Literal["s", "ms", "us", "ns"] = "us"
    time_zone: str | None = None

    def to_saved(self) -> dict[str, Any]:
        """The form that goes into a saved file."""
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: dict[str, Any] | None) -> Labels:
        """Read `to_saved`, or the nothing that a C++ program saves."""
        try:
            return cls(**(saved or {}))
        except TypeError as error:
            raise SavedStateError("the saved column names are damaged") from error

    def native_ids(self, ids: Sequence[str]) -> list[Any]:
        """The core's ids, which are text, in the type that the user gave them."""
        if "Int" in self.id_type:
            return [int(text) for text in ids]
        return [float(text) for text in ids] if "Float" in self.id_type else list(ids)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Give the series of an error their own type. A table without ids has just "the series"."""
        try:
            yield
        except ForepanelError as error:
            error.series = tuple(self.native_ids(error.series))
            if self.id_col is None:
                named = rf"\bseries {re.escape(self.target_col)}(?=[ :,;]|$)"
                error.args = (re.sub(named, "the series", str(error)),)
            raise

    def to_frame(self, table: CoreTable, *, is_utc: bool = False, rename: bool = True) -> Any:
        """Make a frame of a core table; `is_utc` is the calendar's.

        With `rename`, the columns ``id``, ``time`` and ``target`` take the user's names, and
        another column that has one of those names gives way: ``step`` becomes ``step_``. So does
        a column of groups, which the core calls ``group:NAME``.
        """
        import narwhals as nw

        names = {"id": self.id_col, "time": self.time_col, "target": self.target_col}
        taken = {names[name] for name, *_ in table if name in names}
        columns = {}
        for name, kind, values, labels in table:
            own = name.removeprefix("group:")
            is_taken = own in taken or (own != name and any(own == other[0] for other in table))
            if shown := names.get(name, f"{own}_" if is_taken else own) if rename else name:
                columns[shown] = self._column(kind, values, labels, is_utc).to_native()
        return nw.from_dict(columns, backend=self.backend).to_native()

    def _column(
        self, kind: str, values: NDArray[Any], labels: list[str], is_utc: bool
    ) -> nw.Series[Any]:
        import narwhals as nw

        if kind == "time":
            return self._times(values, is_utc)
        if kind == "text":
            return self._gather(list(labels), nw.String(), values)
        if kind == "series":
            ids = self._gather(self.native_ids(labels), getattr(nw, self.id_type)(), values)
            return ids.cast(nw.Categorical) if self.id_is_categorical else ids
        column = self._series(values.astype(bool) if kind == "flag" else values)
        has_nan = kind == "real" and self.backend != "pandas" and np.isnan(values).any()
        return column.fill_nan(None) if has_nan else column

    def _series(self, values: Any, dtype: Any = None) -> nw.Series[Any]:
        import narwhals as nw

        return nw.new_series("", values, dtype, backend=self.backend)

    def _gather(self, labels: list[Any], dtype: Any, codes: NDArray[Any]) -> nw.Series[Any]:
        import narwhals as nw

        has_nulls = bool((codes < 0).any())
        if self.backend == "pandas":  # Straight to the array, which is several times quicker.
            import pandas as pd

            name = str(dtype) if has_nulls and dtype.is_integer() else str(dtype).lower()
            distinct = pd.Series(labels, dtype=str if dtype == nw.String else name).array
            taken: nw.Series[Any] = nw.from_native(
                pd.Series(distinct.take(codes, allow_fill=has_nulls), copy=False), series_only=True
            )
            return taken
        if has_nulls:
            codes = np.where(codes < 0, len(labels), codes)
            labels.append(None)
        return self._series(labels, dtype)[codes]

    def _times(self, values: NDArray[Any], is_utc: bool) -> nw.Series[Any]:
        import narwhals as nw

        if "Int" in self.time_type:
            fits = values.size == 0 or values.max() <= np.iinfo(self.time_type.lower()).max
            return self._series(values, getattr(nw, self.time_type) if fits else None)
        moments = values.view("datetime64[us]")
        if self.time_type == "Date":
            days = moments.astype("datetime64[D]")
            return self._series(days.astype(object) if self.backend == "pandas" else days)
        if self.time_zone is not None and not is_utc:
            moments = self._instants(values).view("datetime64[us]")
        overflows = self.time_unit == "ns" and np.abs(values).max(initial=0) > NANOSECOND_DAYS * DAY
        unit = "us" if overflows else self.time_unit
        return self._zoned(moments.astype(f"datetime64[{unit}]", copy=False))

    def _zoned(self, moments: NDArray[Any]) -> nw.Series[Any]:
        times = self._series(moments)
        if self.time_zone is None:
            return times
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(self.time_zone)

    def utc_offsets(self, instants: NDArray[np.int64]) -> NDArray[np.int64]:
        """How far the zone's clocks are ahead of UTC at each instant, in microseconds."""
        clock = self._zoned(instants.view("datetime64[us]")).dt.replace_time_zone(None)
        return microseconds(clock) - instants

    def _instants(self, clock: NDArray[np.int64]) -> NDArray[np.int64]:
        """When the zone's clocks first show each time. One that they skip moves on with them."""
        before, after = (clock - self.utc_offsets(clock + shift) for shift in (-DAY, DAY))
        if (near := np.flatnonzero(before != after)).size:
            has_changed = after[near] + self.utc_offsets(after[near]) == clock[near]
            has_changed &= before[near] + self.utc_offsets(before[near]) != clock[near]
            before[near[has_changed]] = after[near[has_changed]]
        return before
