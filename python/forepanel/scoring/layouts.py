"""Finding each model's forecasts in a backtest table, be it wide or long."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from forepanel._columns import columns_by_name, is_id_name, listed, match_column, match_ids
from forepanel._frames import complete_column, to_numbers
from forepanel.errors import DataError

Floats = NDArray[np.float64]

KEYS = ("unique_id", "ds", "cutoff", "y")
"""The names that the id, the time, the cutoff and the outcome have once a table is read."""

_DRAW_NAMES = ("draw", "sample", "sample_id")
_COUNTERS = re.compile(r"|index|Unnamed: \d+|column_\d+|(?i:horizon|step|fold|window)")
_PART = re.compile(r"(.+)(?:-(median)|[-_ ](lo|hi)[-_ ](\d+(?:\.\d+)?))", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The part that each column of a backtest table plays."""

    keys: dict[str, str]  # From each of `KEYS` to its column; several ids keep their names.
    ids: tuple[str, ...]  # The keys that name the series. A single series needs none.
    model: str | None  # In a long table, the column that names the model.
    draw: str | None
    values: tuple[str, ...]


@dataclass
class ModelArrays:
    """One model's forecasts, with a value for each cell. NaN is a cell that it lacks."""

    mean: Floats | None = None
    median: Floats | None = None
    lower: dict[float, Floats] = field(default_factory=dict)  # By level, in percent.
    upper: dict[float, Floats] = field(default_factory=dict)
    draws: Floats | None = None  # (draw, cell)


def find_layout(names: Sequence[str], given: Mapping[str, Any], texts: Container[str]) -> Layout:
    """Tell the columns apart by name. `given` maps options such as ``id_col`` to a column.

    Without ``unique_id``, the ids are the columns before the time that are `texts` or so named.
    """

    def named(*candidates: str) -> str | None:
        return next((name for name in names if name.casefold() in candidates), None)

    wanted = given.get("cutoff_col")
    cutoff = match_column(names, wanted, "cutoff_col") if wanted else named("cutoff")
    ids = match_ids(names, given.get("id_col"))
    roles = columns_by_name(
        names,
        id_col=next(iter(ids), None),
        time_col=given.get("time_col"),
        target_col=given.get("target_col"),
        taken=[*ids[1:], *filter(None, [cutoff])],
    )
    found = (roles.get("id_col"), roles.get("time_col"), cutoff, roles.get("target_col"))
    for key, option, name in zip(KEYS[1:], ("time", "cutoff", "target"), found[1:], strict=True):
        if name is None:
            raise DataError(
                f"there is no column {key!r} among {listed(names)}; a backtest table has "
                f"unique_id, ds, cutoff, y and a column for each model, or name it with "
                f"`{option}_col`"
            )
    model, draw = named("model"), named(*_DRAW_NAMES)
    free = [n for n in names if n not in (*found, model, draw) and not _COUNTERS.fullmatch(n)]
    if len(ids) < 2:
        before = names[: names.index(roles["time_col"])]
        ids = (
            (found[0],)
            if found[0]
            else tuple(n for n in before if n in free and (n in texts or is_id_name(n)))
        )
    values = [name for name in free if name not in ids]
    if not values:
        raise DataError(f"there are no forecasts among {listed(names)}; add a column of them")
    id_keys = ids if len(ids) > 1 else KEYS[: len(ids)]
    keys = dict(zip((*id_keys, *KEYS[1:]), (*ids, *filter(None, found[1:])), strict=True))
    return Layout(keys, id_keys, model, draw, tuple(values))


def model_of(column: str) -> str:
    """The model whose forecasts a column of a wide table holds."""
    part = _PART.fullmatch(column)
    return part[1] if part else column


def split_table(
    frame: nw.DataFrame[Any], layout: Layout
) -> tuple[nw.DataFrame[Any], dict[str, ModelArrays]]:
    """The outcomes, under the names of `KEYS`, and each model's forecasts in their row order."""
    outcomes = nw.maybe_reset_index(frame.select(**{k: nw.col(n) for k, n in layout.keys.items()}))
    if layout.model is None and layout.draw is None:
        return outcomes, _wide_models({name: to_numbers(frame, name) for name in layout.values})

    outcomes, cell = _distinct_cells(outcomes)
    draw = (
        np.zeros(len(frame))
        if layout.draw is None
        else _codes(complete_column(frame, layout.draw))[1]
    )
    if layout.model is None:
        parts = {name: (cell, draw, to_numbers(frame, name)) for name in layout.values}
    elif len(layout.values) == 1:
        values = to_numbers(frame, layout.values[0])
        names, model = _codes(complete_column(frame, layout.model))
        rows = {str(name): model == k for k, name in enumerate(names)}
        parts = {name: (cell[own], draw[own], values[own]) for name, own in rows.items()}
    else:
        raise DataError(
            f"a table with a column {layout.model!r} needs one column of forecasts, not "
            f"{listed(layout.values)}; keep one, or give each model its own columns"
        )
    return outcomes, {name: _long_model(name, outcomes, *part) for name, part in parts.items()}


def _wide_models(columns: dict[str, Floats]) -> dict[str, ModelArrays]:
    models: dict[str, ModelArrays] = {}
    for name, values in columns.items():
        arrays = models.setdefault(model_of(name), ModelArrays())
        if (part := _PART.fullmatch(name)) is None:
            arrays.mean = values
        elif part[2]:
            arrays.median = values
        else:
            (arrays.lower if part[3].lower() == "lo" else arrays.upper)[float(part[4])] = values
    for name, arrays in models.items():
        for level in sorted(arrays.lower.keys() ^ arrays.upper.keys()):
            lacking = f"{name}-{'hi' if level in arrays.lower else 'lo'}-{level:g}"
            raise DataError(f"there is no column {lacking!r}; an interval needs both its bounds")
    return models


def _codes(column: nw.Series[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """A column's distinct values, and each row's position among them."""
    if not column.dtype.is_numeric():
        column = column.cast(nw.String)
    distinct = column.unique().sort().to_list()
    codes = column.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64)
    return distinct, codes.to_numpy()


def _distinct_cells(rows: nw.DataFrame[Any]) -> tuple[nw.DataFrame[Any], NDArray[np.int64]]:
    """One row for each key, and the position of each row's key among them."""
    keys = [name for name in rows.columns if name != "y"]
    for name in keys:
        complete_column(rows, name)
    cells = nw.maybe_reset_index(rows.unique(keys, keep="first", maintain_order=True))
    joined = rows.select(keys).with_row_index("row").join(cells.with_row_index("cell"), on=keys)
    cell = np.empty(len(rows), np.int64)
    cell[joined["row"].to_numpy()] = joined["cell"].to_numpy()
    own, first = to_numbers(rows, "y"), to_numbers(cells, "y")[cell]
    for row in np.flatnonzero((own != first) & ~(np.isnan(own) & np.isnan(first)))[:1]:
        raise DataError(
            f"{_key(cells, cell[row])} has the outcomes {first[row]} and {own[row]}; models must "
            "be scored on the same one"
        )
    return cells, cell


def _long_model(
    name: str, cells: nw.DataFrame[Any], cell: NDArray[Any], draw: NDArray[Any], values: Floats
) -> ModelArrays:
    order = np.lexsort((draw, cell))
    order = order[~np.isnan(values[order])]
    cell, draw = cell[order], draw[order]
    for row in np.flatnonzero((np.diff(cell) == 0) & (np.diff(draw) == 0))[:1]:
        raise DataError(
            f"{name} has several rows for {_key(cells, cell[row])}; keep one, or number the "
            "draws apart in a column 'draw'"
        )
    counts = np.bincount(cell, minlength=len(cells))
    n_draws = max(int(counts.max()), 1)
    for short in np.flatnonzero((counts > 0) & (counts < n_draws))[:1]:
        raise DataError(
            f"{name} has {counts[short]} draws for {_key(cells, short)} and {n_draws} elsewhere; "
            "give every cell of a model the same number"
        )
    matrix = np.full((len(cells), n_draws), np.nan)
    matrix[counts > 0] = values[order].reshape(-1, n_draws)
    # A point forecast that is repeated for each draw is no distribution.
    if (matrix == matrix[:, :1])[counts > 0].all():
        return ModelArrays(mean=matrix[:, 0])
    return ModelArrays(draws=matrix.T)


def _key(cells: nw.DataFrame[Any], cell: int) -> str:
    return ", ".join(f"{name} {cells[name][int(cell)]}" for name in cells.columns if name != "y")
