"""The names and types of a user's columns, with which results become frames of the same kind."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from forepanel._codes import number_keys
from forepanel.errors import ForepanelError, SavedStateError

if TYPE_CHECKING:
    import narwhals as nw

Backend = Literal["pandas", "polars", "pyarrow"]

CoreTable = Sequence[tuple[str, str, NDArray[Any], list[str]]]
"""A table of the core: the name, kind, values and labels of each column."""

IdCol = str | tuple[str, ...] | None
"""The column that names the series, several that do so together, or none for a single series."""

DAY = 86_400_000_000
NANOSECOND_DAYS = 106_000
"""The days either side of 1970 that nanoseconds can hold."""


def microseconds(column: nw.Series[Any]) -> NDArray[np.int64]:
    """Dates or times without a zone or a null, counted from 1970."""
    import narwhals as nw

    # Integer arithmetic is several times quicker than NumPy's conversions between units.
    if column.dtype == nw.Date and column.implementation.is_polars():
        counted, start = np.empty(len(column), np.int64), 0
        for days in column.to_native().to_physical().get_chunks():
            np.multiply(days.to_numpy(), np.int64(DAY), out=counted[start : start + len(days)])
            start += len(days)
        return counted
    moments = column.to_numpy()
    if moments.dtype == "datetime64[ns]":
        return np.floor_divide(moments.view(np.int64), 1000)
    return np.ascontiguousarray(moments, "datetime64[us]").view(np.int64)


def id_names(id_col: str | Iterable[str] | None) -> tuple[str, ...]:
    """The id columns, however many there are."""
    if id_col is None:
        return ()
    return (
        tuple(id_col) if isinstance(id_col, Iterable) and not isinstance(id_col, str) else (id_col,)
    )


def as_id_col(names: Sequence[str]) -> IdCol:
    """The reverse of `id_names`."""
    return tuple(names) if len(names) > 1 else next(iter(names), None)


def join_id(parts: Iterable[str]) -> str:
    """The core's id for values of several columns, such as ``north/007``. No two share one."""
    return "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def split_id(text: str) -> list[str]:
    """The reverse of `join_id`."""
    if "\\" not in text:
        return text.split("/")
    parts = re.findall(r"(?s)((?:\\.|[^\\/])*)/", text + "/")
    return [re.sub(r"(?s)\\(.)", r"\1", part) for part in parts]


@dataclass(frozen=True)
class Labels:
    """How a user's frame spells ids and times. Types are the names of Narwhals dtypes."""

    backend: Backend = "polars"
    id_col: IdCol = "unique_id"
    time_col: str = "ds"
    target_col: str = "y"
    id_type: str = "String"
    id_is_categorical: bool = False
    time_type: str = "Int64"
    time_unit: Literal["s", "ms", "us", "ns"] = "us"
    time_zone: str | None = None
    id_parts: tuple[tuple[str, bool], ...] = ()
    """Of several id columns: each one's type, and whether it is categorical."""
    group_types: tuple[tuple[str, str], ...] = ()
    """The name and type of each column of groups that holds numbers or flags."""

    @property
    def id_cols(self) -> tuple[str, ...]:
        """The id columns, however many there are."""
        return id_names(self.id_col)

    @property
    def names(self) -> list[str]:
        """The id, time and target columns."""
        return [*self.id_cols, self.time_col, self.target_col]

    @property
    def keys(self) -> list[str | None]:
        """What to call the core's id, time and target before `to_frame` without `rename`."""
        return [next(iter(self.id_cols), None), self.time_col, self.target_col]

    def _parts(self) -> list[Labels]:
        """Each of several id columns, as if it were the only one."""
        return [
            Labels(self.backend, name, id_type=type_, id_is_categorical=is_categorical)
            for name, (type_, is_categorical) in zip(self.id_cols, self.id_parts, strict=False)
        ]

    @property
    def id_types(self) -> list[str]:
        """The type of each id column."""
        return [part.id_type for part in self._parts() or [self]]

    def holding(self, ids: Sequence[str]) -> Labels:
        """These labels, with each type of id wide enough for the core's `ids`."""
        if self.id_parts:
            columns = zip(self._parts(), zip(*map(split_id, ids), strict=True), strict=False)
            parts = [part.holding(texts) for part, texts in columns]
            return replace(self, id_parts=tuple((p.id_type, p.id_is_categorical) for p in parts))
        try:
            native = self.native_ids(ids)
        except ValueError:
            native = []
        if list(map(str, native)) == list(ids):
            if "Int" not in self.id_type:
                return self
            for id_type in (self.id_type, "Int64"):
                limits = np.iinfo(id_type.lower())
                if limits.min <= min(native) and max(native) <= limits.max:
                    return replace(self, id_type=id_type)
        return replace(self, id_type="String")

    def grouped(self, frame: nw.DataFrame[Any], names: Sequence[str]) -> Labels:
        """These labels, with the types of the columns of groups `names`."""
        types = ((name, str(frame[name].dtype)) for name in names)
        typed = tuple(pair for pair in types if re.match("U?Int|Float|Boolean", pair[1]))
        return replace(self, group_types=typed)

    def to_saved(self) -> dict[str, Any]:
        """The form that goes into a saved file."""
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: dict[str, Any] | None) -> Labels:
        """Read `to_saved`, or the nothing that a C++ program saves."""
        try:
            labels = cls(**(saved or {}))
            parts = tuple((type_, is_categorical) for type_, is_categorical in labels.id_parts)
            groups = tuple((name, type_) for name, type_ in labels.group_types)
            return replace(
                labels, id_col=as_id_col(labels.id_cols), id_parts=parts, group_types=groups
            )
        except (TypeError, ValueError) as error:
            raise SavedStateError("the saved column names are damaged") from error

    def native_ids(self, ids: Sequence[str]) -> list[Any]:
        """The core's ids, which are text, in the type that the user gave them.

        With several id columns each is a tuple.
        """
        if self.id_parts:
            columns = zip(self._parts(), zip(*map(split_id, ids), strict=True), strict=False)
            return list(zip(*(part.native_ids(texts) for part, texts in columns), strict=True))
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
        a column of groups, which the core calls ``group:NAME``. Several id columns each get their
        own, and one that is also a column of groups appears once.
        """
        present = [name for name, *_ in table]
        names = {"id": self.id_cols, "time": (self.time_col,), "target": (self.target_col,)}
        taken = {own for name in present for own in names.get(name, ())}
        parts = {f"group:{part.id_col}": part for part in self._parts()}
        columns: dict[str, Any] = {}
        for name, kind, values, labels in table:
            if name in parts:
                columns[parts[name].id_cols[0]] = parts[name]._column(
                    "series", values, labels, False
                )
            elif kind == "series" and parts:
                for own, column in self._split_ids(values, labels).items():
                    columns.setdefault(
                        f"{own}_" if own in present and own != name and not rename else own, column
                    )
            else:
                own = name.removeprefix("group:")
                is_taken = own in taken or (own != name and own in present)
                for shown in (
                    names.get(name, [f"{own}_" if is_taken else own]) if rename else [name]
                ):
                    if own != name:
                        columns[shown] = self._groups(own, values, labels)
                    elif kind in ("real", "integer") and self.backend == "pandas":
                        columns[shown] = values
                    else:
                        columns[shown] = self._column(kind, values, labels, is_utc)
        return self._frame(columns)

    def _frame(self, columns: dict[str, nw.Series[Any] | NDArray[Any]]) -> Any:
        import narwhals as nw

        native = {
            name: column if isinstance(column, np.ndarray) else column.to_native()
            for name, column in columns.items()
        }
        if self.backend != "pandas":
            return nw.from_dict(native, backend=self.backend).to_native()
        import pandas as pd

        return pd.DataFrame(native)  # Narwhals takes a third of a naive forecast's time here.

    def _groups(self, name: str, codes: NDArray[Any], texts: list[str]) -> nw.Series[Any]:
        """A column of groups in its own type, or as text if some group, such as "", has none."""
        import narwhals as nw

        type_ = dict(self.group_types).get(name, "String")
        if type_ == "Boolean" and set(texts) <= {"True", "False"}:
            return self._gather([text == "True" for text in texts], nw.Boolean(), codes)
        if type_ in ("Boolean", "String"):
            return self._column("text", codes, texts, False)
        own = Labels(self.backend, name, id_type=type_).holding(texts)
        return own._column("series", codes, texts, False)

    def _split_ids(self, codes: NDArray[Any], ids: list[str]) -> dict[str, nw.Series[Any]]:
        texts = [split_id(text) for text in ids]
        return {
            part.id_cols[0]: part._column("series", codes, [own[k] for own in texts], False)
            for k, part in enumerate(self._parts())
        }

    def _column(
        self, kind: str, values: NDArray[Any], labels: list[str], is_utc: bool
    ) -> nw.Series[Any]:
        import narwhals as nw

        if kind == "time":
            return self._times(values, is_utc)
        if kind == "text":
            return self._gather(list(labels), nw.String(), values)
        if kind == "series":
            dtype = getattr(nw, self.id_type)()
            return self._gather(self.native_ids(labels), dtype, values, self.id_is_categorical)
        column = self._series(values.astype(bool) if kind == "flag" else values)
        has_nan = kind == "real" and self.backend != "pandas" and np.isnan(values).any()
        return column.fill_nan(None) if has_nan else column

    def _series(self, values: Any, dtype: Any = None) -> nw.Series[Any]:
        import narwhals as nw

        return nw.new_series("", values, dtype, backend=self.backend)

    def _gather(
        self, labels: list[Any], dtype: Any, codes: NDArray[Any], is_categorical: bool = False
    ) -> nw.Series[Any]:
        import narwhals as nw

        has_nulls = bool((codes < 0).any())
        if self.backend == "pandas":  # Straight to the array, which is several times quicker.
            import pandas as pd

            name = str(dtype) if has_nulls and dtype.is_integer() else str(dtype).lower()
            name = "bool" if name == "boolean" and not has_nulls else name
            distinct = pd.Series(labels, dtype=str if dtype == nw.String else name).array
            distinct = pd.Categorical(distinct) if is_categorical else distinct
            taken: nw.Series[Any] = nw.from_native(
                pd.Series(distinct.take(codes, allow_fill=has_nulls), copy=False), series_only=True
            )
            return taken
        if has_nulls:
            codes = np.where(codes < 0, len(labels), codes)
            labels.append(None)
        column = self._series(labels, dtype)
        return (column.cast(nw.Categorical) if is_categorical else column)[codes]

    def _times(self, values: NDArray[Any], is_utc: bool) -> nw.Series[Any]:
        import narwhals as nw

        if "Int" in self.time_type:
            fits = values.size == 0 or values.max() <= np.iinfo(self.time_type.lower()).max
            return self._series(values, getattr(nw, self.time_type) if fits else None)
        moments = values.view("datetime64[us]")
        if self.time_type == "Date":
            days = (values // DAY).view("datetime64[D]")
            if self.backend != "pandas":
                return self._series(days)
            rows, codes = number_keys(days.view(np.int64))
            return self._series(days[rows].astype(object)[codes])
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
