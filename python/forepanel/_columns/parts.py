"""The part that each column plays, from its name where that is enough, else from its cells."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forepanel._columns.content import counts_steps, holds_dates, is_flag, is_measurement, is_text
from forepanel._columns.ids import Frame, find_ids
from forepanel._columns.names import (
    ID_NAME,
    STANDARD,
    TARGET_NAME,
    TIME_NAME,
    is_target_name,
    is_time_name,
    listed,
    matching,
    named_columns,
    refuse_groups,
)
from forepanel._labels import IdCol, as_id_col, id_names
from forepanel.errors import DataError


@dataclass(frozen=True)
class Columns:
    """The part that each column of a table plays.

    Attributes
    ----------
    id : str, tuple of str or None
        Names the series; a tuple if several columns do so together, and None if the table is
        one series.
    time : str
        Dates or integer steps.
    target : str
        The values to forecast.
    unused : tuple of str
        Columns with no part.
    """

    id: IdCol
    time: str
    target: str
    unused: tuple[str, ...]

    @property
    def ids(self) -> tuple[str, ...]:
        """The id columns, however many there are."""
        return id_names(self.id)


def infer_columns(
    frame: Frame,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    taken: Iterable[str] = (),
    groups: Sequence[str] = (),
) -> Columns:
    """Find the columns that were not named.

    `taken` lists those with some other part. Any of `groups` may also be one of several ids.
    """
    roles, ids, taken = named_columns(frame.columns, id_col, time_col, target_col, taken, groups)

    def free() -> list[str]:
        return [name for name in frame.columns if name not in (*roles.values(), *ids, *taken)]

    if len(roles) < len(STANDARD) and frame.is_empty():
        raise DataError("the table has no rows")
    groups = [name for name in groups if name in frame.columns]
    if "time_col" not in roles:
        if not _times_among(frame, free()):
            refuse_groups(_times_among(frame, groups), "time")
        roles["time_col"] = find_time(frame, free())
    ids = ids or find_ids(frame, free(), roles["time_col"], groups)
    if groups and not ids and frame[roles["time_col"]].is_duplicated().any():
        refuse_groups([name for name in groups if frame[name].n_unique() > 1], "id")
    if "target_col" not in roles:
        if not any(map(is_target_name, free())):
            refuse_groups(list(filter(is_target_name, groups)), "target")
        if not any(is_measurement(frame[name]) for name in free()):
            refuse_groups([name for name in groups if is_measurement(frame[name])], "target")
        roles["target_col"] = _find_target(frame, free())
    return Columns(as_id_col(ids), roles["time_col"], roles["target_col"], tuple(free()))


def _times_among(frame: Frame, names: list[str]) -> list[str]:
    return [name for name in names if is_time_name(name) or holds_dates(frame[name])]


def find_time(frame: Frame, free: list[str]) -> str:
    """The one of the `free` columns that holds the times."""
    found = [name for name in free if holds_dates(frame[name])]
    if len(found) > 1:
        found = matching(found, TIME_NAME) or found
    found = found or matching(free, TIME_NAME)
    if not found and sum(frame[name].dtype.is_numeric() for name in free) > 1:
        others = matching(free, ID_NAME) + matching(free, TARGET_NAME)
        found = [name for name in free if name not in others and counts_steps(frame[name])]
        # Row numbers repeat nothing, so they would join every series into one.
        if any(is_text(frame[name]) or name in matching(free, ID_NAME) for name in free):
            found = [name for name in found if frame[name].n_unique() < len(frame)]
    if len(found) > 1:
        raise DataError(
            f"several columns could be the time: {listed(found)}; choose one with `time_col`, "
            "or join them into one date column"
        )
    if not found:
        raise DataError(
            f"no column holds dates or time steps; the columns are {listed(frame.columns)}. "
            "Add one, or name it with `time_col`"
        )
    return found[0]


def _find_target(frame: Frame, free: list[str]) -> str:
    named = matching(free, TARGET_NAME)
    found = [name for name in free if name in named or is_measurement(frame[name])]
    if len(found) > 1:
        found = [name for name in found if name in named or not is_flag(frame[name])] or found
    if len(found) > 1:
        raise DataError(
            f"several columns could be the target: {listed(found)}; choose one with `target_col`"
        )
    if not found:
        raise DataError(
            f"no column holds numbers to forecast; the columns are {listed(frame.columns)}. "
            "Add one, or name it with `target_col`"
        )
    return found[0]
