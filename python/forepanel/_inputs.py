"""From a user's frames to what the main job's core reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel import _core
from forepanel.errors import OptionError
from forepanel.frame import ForecastFrame

if TYPE_CHECKING:
    import narwhals as nw

    from forepanel._frames import LongTable
    from forepanel._labels import Labels


@dataclass(frozen=True)
class JobColumns:
    """The part that each column plays in a job."""

    labels: Labels
    roles: dict[str, str]
    groups: Sequence[str] = ()
    unused: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        """Those that the job reads."""
        return list(dict.fromkeys([*self.labels.names, *self.roles, *self.groups]))

    def convert(self, data: Any) -> LongTable:
        """Rows with these columns. Covariates may be lacking."""
        from forepanel._frames import as_frame, to_long_table_like

        return to_long_table_like(as_frame(data), self.labels, self.roles, has_target=True)


@dataclass(frozen=True)
class Inputs:
    """Converted frames. The core borrows their arrays."""

    table: LongTable | None
    future: LongTable | None
    groups: _core.Groups | None

    @property
    def arguments(self) -> tuple[Any, Any, Any]:
        """The rows, the future and the groups, each of which may be None."""
        return self.table and self.table.rows, self.future and self.future.rows, self.groups


def to_inputs(
    columns: JobColumns,
    data: Any,
    future: Any,
    known_ids: Sequence[str] = (),
    table: LongTable | None = None,
) -> Inputs:
    """Convert `data`, unless `table` holds it already, and `future`. Either may be None.

    Future rows without an id serve the series of the data, and the core's `known_ids`.
    """
    from forepanel._frames import as_frame, to_groups

    labels, groups = columns.labels, None
    if data is not None and len(frame := as_frame(data)):
        table = table or columns.convert(frame)
        labels = with_ids_of(table, labels)
        if set(columns.groups) <= set(frame.columns):
            groups = to_groups(frame, labels, columns.groups)

    def all_ids() -> list[Any]:
        return labels.native_ids(
            list(dict.fromkeys([*known_ids, *(table.rows.ids if table else ())]))
        )

    ahead = future_rows(future, labels, columns.roles, all_ids)
    return Inputs(table, ahead, groups)


def with_ids_of(table: LongTable | None, labels: Labels) -> Labels:
    """The labels, with types of id that also hold those of a further table."""
    if table is None or table.labels.id_types == labels.id_types:
        return labels
    return labels.holding(table.rows.ids)


def _only_ids(frame: nw.DataFrame[Any], labels: Labels) -> LongTable:
    """The ids of a frame, without any rows."""
    from forepanel._frames import LongTable, to_ids

    ids, _, types = to_ids(frame, labels.id_cols)
    integers, reals = np.empty(0, np.int64), np.empty(0)
    arrays: tuple[Any, ...] = (integers, False, integers, integers, reals, reals, [])
    return LongTable(_core.Rows(ids, *arrays), replace(labels, **types), arrays)


def future_rows(
    future: Any, labels: Labels, roles: dict[str, str], all_ids: Callable[[], list[Any]]
) -> LongTable | None:
    from forepanel._frames import as_frame, for_all_series, to_long_table_like

    if future is None:
        return None
    known = {name: role for name, role in roles.items() if role == "known_future"}
    frame = as_frame(future.to_frame() if isinstance(future, ForecastFrame) else future)
    has_ids = labels.id_col is not None and set(labels.id_cols) <= set(frame.columns)
    if not known and not (has_ids and set(frame.columns) <= set(labels.names)):
        raise OptionError(
            "`future` needs `known_future` to say which columns to read, unless it lists only ids"
        )
    if has_ids and len(frame) > 0 and not known.keys() & frame.columns:
        return _only_ids(frame, labels)
    frame = for_all_series(frame, labels, all_ids)
    return to_long_table_like(frame, labels, known, has_target=False)
