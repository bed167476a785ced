"""The names and types of a user's columns, with which results become frames of the same kind."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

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

    def parts(self) -> list[Labels]:
        """Each of several id columns, as if it were the only one."""
        return [
            Labels(self.backend, name, id_type=type_, id_is_categorical=is_categorical)
            for name, (type_, is_categorical) in zip(self.id_cols, self.id_parts, strict=False)
        ]

    @property
    def id_types(self) -> list[str]:
        """The type of each id column."""
        return [part.id_type for part in self.parts() or [self]]

    def holding(self, ids: Sequence[str]) -> Labels:
        """These labels, with each type of id wide enough for the core's `ids`."""
        if self.id_parts:
            columns = zip(self.parts(), zip(*map(split_id, ids), strict=True), strict=False)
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
            columns = zip(self.parts(), zip(*map(split_id, ids), strict=True), strict=False)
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
        from forepanel._to_frame import to_frame

        return to_frame(self, table, is_utc=is_utc, rename=rename)

    def zoned(self, moments: NDArray[Any]) -> nw.Series[Any]:
        """UTC moments in this zone; without one they stay as they are."""
        import narwhals as nw

        times = nw.new_series("", moments, backend=self.backend)
        if self.time_zone is None:
            return times
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(self.time_zone)

    def utc_offsets(self, instants: NDArray[np.int64]) -> NDArray[np.int64]:
        """How far the zone's clocks are ahead of UTC at each instant, in microseconds."""
        clock = self.zoned(instants.view("datetime64[us]")).dt.replace_time_zone(None)
        return microseconds(clock) - instants
