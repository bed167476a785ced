"""Which columns tell the series apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from forepanel._codes import Integers, has_nulls, number_cells, number_keys
from forepanel._columns.content import has_fractions, is_text
from forepanel._columns.names import ID_NAME, TARGET_NAME, listed, matching
from forepanel._labels import id_names
from forepanel.errors import DataError

Frame: TypeAlias = "nw.DataFrame[Any]"
Count: TypeAlias = Callable[..., int]


class _Counter:
    """Counts the distinct rows of some columns, and hashes each column only once."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._numbered: dict[str, tuple[int, Integers]] = {}

    def __call__(self, *names: str) -> int:
        return self._number(names)[0]

    def _number(self, names: tuple[str, ...]) -> tuple[int, Integers]:
        if len(names) > 1:
            (_, first), (n_others, others) = self._number(names[:1]), self._number(names[1:])
            rows, codes = number_keys(first * n_others + others)
            return len(rows), codes
        (name,) = names
        if name not in self._numbered:
            rows, codes = _number_with_nulls(self._frame[name])
            self._numbered[name] = len(rows), codes
        return self._numbered[name]


def _number_with_nulls(column: nw.Series[Any]) -> tuple[Integers, Integers]:
    if not has_nulls(column):
        return number_cells(column)
    keys, is_filled = np.full(len(column), -1), ~column.is_null().to_numpy()
    if is_filled.any():
        keys[is_filled] = number_cells(column.drop_nulls())[1]
    return number_keys(keys)


def find_ids(
    frame: Frame, free: list[str], time: str, groups: Sequence[str] = ()
) -> tuple[str, ...]:
    """The `free` columns that tell apart the rows of one time, with any `groups` that they need."""
    count = cache(_Counter(frame))
    ids = _find_ids(frame, free, time, count)
    groups = [name for name in groups if name in frame.columns]
    if not (ids and groups):
        return ids
    together = _fewest(
        [name for name in frame.columns if name in (*groups, *ids)], time, ids, count
    )
    return together if len(together) > 1 else tuple(dict.fromkeys([*together, *ids]))


def fewest_ids(frame: Frame, labels: list[str], time: str, kept: Sequence[str]) -> tuple[str, ...]:
    """The `labels` without those that tell no further rows apart. Those `kept` are tried last."""
    return _fewest(labels, time, kept, _Counter(frame))


def _fewest(labels: list[str], time: str, kept: Sequence[str], count: Count) -> tuple[str, ...]:
    ids, most = list(labels), count(time, *labels)
    for name in sorted(labels, key=lambda name: (name in kept, -labels.index(name))):
        rest = [other for other in ids if other != name]
        if count(time, *rest) == most:
            ids = rest
    return tuple(ids)


def _find_ids(frame: Frame, free: list[str], time: str, count: Count) -> tuple[str, ...]:
    named = [name for name in matching(free, ID_NAME) if not has_fractions(frame[name])]
    if (
        len(free) == len(named) == 1
        and frame[free[0]].head(1000).drop_nulls().is_duplicated().any()
    ):
        return (free[0],)  # Spares a large table the counts below.
    n_rows, n_times = len(frame), count(time)
    labels = [
        name
        for name in free
        if (name in named or (is_text(frame[name]) and not matching([name], TARGET_NAME)))
        and not frame[name].is_null().all()
        and (n_times == 1 or count(name) < n_rows)
    ]
    if n_times == n_rows:
        # One row per time: a label is a remark, such as the weekday, unless it reads as an id.
        constant = [name for name in labels if count(name) == 1]
        labels = [name for name in labels if name in named] or constant
        return id_names(max(labels, key=count, default=None))

    n_keys = partial(count, time)

    # A label that follows from the time, such as the weekday, tells no rows apart.
    labels = [n for n in labels if n in named or count(n) == 1 or n_keys(n) > n_times]
    if not labels or all(count(name) == 1 for name in labels):
        labels = [name for name in free if _numbers_series(frame, name, time, count)] or labels
    if len(labels) <= 1:
        return tuple(labels)

    most = n_keys(*labels)
    keys = [name for name in labels if n_keys(name) == most]
    if not keys:
        ids = _fewest(labels, time, named, count)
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
    n_groups = count(*keys)
    if any(count(name) != n_groups for name in keys):
        raise DataError(
            f"several columns could name the series: {listed(keys)}; choose one with `id_col`"
        )
    return (keys[0],)


def _numbers_series(frame: Frame, name: str, time: str, count: Count) -> bool:
    """Whether integers act as ids: few of them, and none twice at one time."""
    column = frame[name]
    if not column.dtype.is_integer() or matching([name], TARGET_NAME):
        return False
    rows_per_time = len(frame) / count(time)
    if column.n_unique() > min(3 * rows_per_time, len(frame) / 2):
        return False
    return count(time, name) == len(frame)
