"""Which columns tell the series apart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import narwhals as nw

from forepanel._columns.content import has_fractions, is_text
from forepanel._columns.names import ID_NAME, TARGET_NAME, listed, matching
from forepanel._labels import id_names
from forepanel.errors import DataError

Frame: TypeAlias = "nw.DataFrame[Any]"


def find_ids(
    frame: Frame, free: list[str], time: str, groups: Sequence[str] = ()
) -> tuple[str, ...]:
    """The `free` columns that tell apart the rows of one time, with any `groups` that they need."""
    ids = _find_ids(frame, free, time)
    groups = [name for name in groups if name in frame.columns]
    if not (ids and groups):
        return ids
    together = fewest_ids(
        frame, [name for name in frame.columns if name in (*groups, *ids)], time, ids
    )
    return together if len(together) > 1 else tuple(dict.fromkeys([*together, *ids]))


def _n_keys(frame: Frame, *names: str) -> int:
    return len(frame.select(nw.col(*names)).unique())


def fewest_ids(frame: Frame, labels: list[str], time: str, kept: Sequence[str]) -> tuple[str, ...]:
    """The `labels` without those that tell no further rows apart. Those `kept` are tried last."""
    ids, most = list(labels), _n_keys(frame, time, *labels)
    for name in sorted(labels, key=lambda name: (name in kept, -labels.index(name))):
        rest = [other for other in ids if other != name]
        if _n_keys(frame, time, *rest) == most:
            ids = rest
    return tuple(ids)


def _find_ids(frame: Frame, free: list[str], time: str) -> tuple[str, ...]:
    named = [name for name in matching(free, ID_NAME) if not has_fractions(frame[name])]
    if (
        len(free) == len(named) == 1
        and frame[free[0]].head(1000).drop_nulls().is_duplicated().any()
    ):
        return (free[0],)  # Spares a large table the counts below.
    n_rows, n_times = len(frame), frame[time].n_unique()
    labels = [
        name
        for name in free
        if (name in named or (is_text(frame[name]) and not matching([name], TARGET_NAME)))
        and not frame[name].is_null().all()
        and (n_times == 1 or frame[name].n_unique() < n_rows)
    ]
    if n_times == n_rows:
        # One row per time: a label is a remark, such as the weekday, unless it reads as an id.
        constant = [name for name in labels if frame[name].n_unique() == 1]
        labels = [name for name in labels if name in named] or constant
        return id_names(max(labels, key=lambda name: frame[name].n_unique(), default=None))

    @cache
    def n_keys(*names: str) -> int:
        return _n_keys(frame, time, *names)

    # A label that follows from the time, such as the weekday, tells no rows apart.
    labels = [n for n in labels if n in named or frame[n].n_unique() == 1 or n_keys(n) > n_times]
    if not labels or all(frame[name].n_unique() == 1 for name in labels):
        labels = [name for name in free if _numbers_series(frame, name, time)] or labels
    if len(labels) <= 1:
        return tuple(labels)

    most = n_keys(*labels)
    keys = [name for name in labels if n_keys(name) == most]
    if not keys:
        ids = fewest_ids(frame, labels, time, named)
        # A remark may happen to differ on a few rows that are repeated by mistake.
        doubtful = [
            n for n in ids if n not in named and n_keys(*(o for o in ids if o != n)) > 0.9 * most
        ]
        if doubtful or (most < n_rows and not set(ids) <= set(named)):
            raise DataError(
                f"no single column tells the series apart; give several, as in "
                f"`id_col={','.join(ids)}`, or choose one and add up with `duplicates=sum`"
            )
        return ids
    keys = [name for name in keys if name in named] or keys
    # A code and its description split the rows alike, so either will do.
    n_groups = _n_keys(frame, *keys)
    if any(frame[name].n_unique() != n_groups for name in keys):
        raise DataError(
            f"several columns could name the series: {listed(keys)}; choose one with `id_col`"
        )
    return (keys[0],)


def _numbers_series(frame: Frame, name: str, time: str) -> bool:
    """Whether integers act as ids: few of them, and none twice at one time."""
    column = frame[name]
    if not column.dtype.is_integer() or matching([name], TARGET_NAME):
        return False
    rows_per_time = len(frame) / frame[time].n_unique()
    if column.n_unique() > min(3 * rows_per_time, len(frame) / 2):
        return False
    return _n_keys(frame, time, name) == len(frame)
