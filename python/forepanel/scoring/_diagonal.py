"""Turns a table of held-out triangle cells into the columns that the core reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._frames import as_frame, complete_column, to_numbers, to_times
from forepanel._labels import Backend, Labels
from forepanel.errors import DataError

if TYPE_CHECKING:
    from forepanel.scoring.cells import HoldoutCells

Cohort = tuple[Any, ...]
"""The values of the segments, then the field."""


def read_diagonal(
    cells: HoldoutCells,
    table: Any,
    excluded: Any,
    as_of: Any,
    measure: str,
    train_origins: Sequence[Any] | Mapping[Any, Sequence[Any]],
    segments: list[str],
) -> None:
    """Fill `cells`; the arguments are those of `HoldoutCells.from_diagonal`."""
    scorable = as_frame(table)
    frames = [scorable] if len(scorable) else []
    reasons = []
    if excluded is not None and len(left_out := as_frame(excluded)):
        frames.append(left_out)
        reasons = complete_column(left_out, "reason").to_list()
    if not frames:
        raise DataError("the data has no rows")
    clock = to_times(frames[0], "eval_date")[2]
    if "time_zone" in clock:
        raise DataError("column 'eval_date' has a time zone; convert it to plain dates")
    backend = cast("Backend", scorable.implementation.value)
    cells._labels = Labels(backend, None, "eval_date", "value", **clock)

    cohorts: dict[Cohort, int] = {}
    keys = np.concatenate([_keys(cells, frame, segments, cohorts) for frame in frames])
    numbers = np.concatenate([_amounts(frame) for frame in frames])
    origins = _origins(cells, train_origins, list(cohorts))
    cells._core, cell_of_row = _core.make_diagonal(
        int(cells._times([as_of], "as_of")[0]),
        "Int" not in cells._labels.time_type,
        segments,
        measure,
        [
            ([str(value) for value in cohort[:-1]], str(cohort[-1]), own)
            for cohort, own in zip(cohorts, origins, strict=True)
        ],
        keys,
        numbers,
        reasons,
    )
    cells._cell_of_row = cell_of_row[: len(scorable)]
    cells._fields = np.array([str(cohort[-1]) for cohort in cohorts])[keys[: len(scorable), 0]]
    cells._integer_segments = frozenset(
        name for name in segments if frames[0][name].dtype.is_integer()
    )


def _keys(
    cells: HoldoutCells, frame: nw.DataFrame[Any], segments: list[str], cohorts: dict[Cohort, int]
) -> NDArray[np.int64]:
    """The cohort, origin, lag and date of each row. New cohorts are added to `cohorts`."""
    names = zip(
        *(complete_column(frame, name).to_list() for name in [*segments, "field"]), strict=True
    )
    codes = np.array([cohorts.setdefault(name, len(cohorts)) for name in names], np.int64)
    if not complete_column(frame, "dev_lag").dtype.is_numeric():
        raise DataError("column 'dev_lag' must hold whole numbers")
    columns = [codes]
    for name in ("origin_period", "dev_lag", "eval_date"):
        times, _, clock = to_times(frame, name)
        if name != "dev_lag":
            cells._require_same_clock(Labels(**clock), f"column {name!r}")
        columns.append(times)
    return np.column_stack(columns)


def _amounts(frame: nw.DataFrame[Any]) -> NDArray[np.float64]:
    optional = [
        to_numbers(frame, name) if name in frame.columns else np.full(len(frame), np.nan)
        for name in ("prev_value", "premium")
    ]
    return np.column_stack([to_numbers(frame, "value"), *optional])


def _origins(
    cells: HoldoutCells, given: Sequence[Any] | Mapping[Any, Sequence[Any]], cohorts: list[Cohort]
) -> list[list[int]]:
    """The training origins of each cohort."""
    if not isinstance(given, Mapping):
        return [cells._times(list(given), "train_origins").tolist()] * len(cohorts)
    by_cohort = {key if isinstance(key, tuple) else (key,): own for key, own in given.items()}
    if lacking := [cohort[:-1] for cohort in cohorts if cohort[:-1] not in by_cohort]:
        raise DataError(f"`train_origins` lacks the triangle {lacking[0]}; add its origins")
    distinct = list({origin for own in by_cohort.values() for origin in own})
    times = dict(zip(distinct, cells._times(distinct, "train_origins").tolist(), strict=True))
    return [[times[origin] for origin in by_cohort[cohort[:-1]]] for cohort in cohorts]
