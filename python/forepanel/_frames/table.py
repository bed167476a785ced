"""The columns of a long table as the arrays that the core borrows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import narwhals as nw
import numpy as np

from forepanel import _core
from forepanel._frames.ids import to_ids
from forepanel._frames.native import to_numbers
from forepanel._frames.times import to_times, whole_days, zone_changes
from forepanel._labels import Backend, Labels, as_id_col, id_names
from forepanel.errors import DataError


@dataclass(frozen=True)
class LongTable:
    """The core's view of a frame, and the arrays that the view borrows."""

    rows: _core.Rows
    labels: Labels
    arrays: tuple[Any, ...]


def covariate_roles(**columns_by_role: Sequence[str]) -> dict[str, str]:
    """The role of each column that is listed under one."""
    roles: dict[str, str] = {}
    for role, names in columns_by_role.items():
        for name in [names] if isinstance(names, str) else names:
            if roles.setdefault(name, role) != role:
                raise DataError(f"column {name!r} has two roles; give it one")
    return roles


def to_long_table_like(
    frame: nw.DataFrame[Any], labels: Labels, roles: Mapping[str, str], *, has_target: bool
) -> LongTable:
    """Convert further rows of a known table, with those of its covariates that they have."""
    if has_target and len(frame) == 0:
        integers, reals = np.empty(0, np.int64), np.empty(0)
        is_dated = "Int" not in labels.time_type
        extras = [(name, getattr(_core.Role, role), reals) for name, role in roles.items()]
        arrays: tuple[Any, ...] = (integers, is_dated, integers, integers, reals, reals, extras)
        return LongTable(_core.Rows([], *arrays), labels, arrays)
    return to_long_table(
        frame,
        labels.id_col,
        labels.time_col,
        labels.target_col,
        covariates={name: role for name, role in roles.items() if name in frame.columns},
        has_target=has_target,
    )


def to_long_table(
    frame: nw.DataFrame[Any],
    id_col: str | Sequence[str] | None,
    time_col: str,
    target_col: str,
    *,
    covariates: Mapping[str, str] | None = None,
    weight_col: str | None = None,
    has_target: bool = True,
) -> LongTable:
    """Convert the named columns. `covariates` maps a column to the name of its role."""
    if len(frame) == 0:
        raise DataError("the data has no rows")
    id_col = as_id_col(id_names(id_col))
    ids, series, id_labels = to_ids(frame, id_names(id_col))
    ids = ids or [target_col]
    times, instants, time_labels = to_times(frame, time_col)
    values = to_numbers(frame, target_col, time_col) if has_target else np.empty(0)
    weights = to_numbers(frame, weight_col, time_col) if weight_col else np.empty(0)
    extras = [
        (name, getattr(_core.Role, role), to_numbers(frame, name, time_col))
        for name, role in (covariates or {}).items()
    ]
    backend = cast("Backend", frame.implementation.value)
    labels = Labels(backend, id_col, time_col, target_col, **id_labels, **time_labels)
    if instants.size:
        times = whole_days(times, instants, labels)
    arrays = (series, "Int" not in labels.time_type, times, instants, values, weights, extras)
    rows = _core.Rows(ids, *arrays)
    if instants.size:
        rows.set_zone(zone_changes(labels, int(instants.min()), int(instants.max())))
    return LongTable(rows, labels, arrays)
