"""From a path to a typed backtest table, or to the history behind one."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from forepanel._columns import Columns, listed, those_present
from forepanel._files.cells import Cells, first
from forepanel._files.ids import read_ids, require_ids
from forepanel._files.layout import without_empty
from forepanel._files.numbers import is_number, read_numbers
from forepanel._files.outline import read_labels
from forepanel._files.rows import dated_rows
from forepanel._files.sources import read_cells
from forepanel._files.table import Table, read_table
from forepanel._files.writing import unescaped
from forepanel._labels import as_id_col
from forepanel.errors import DataError
from forepanel.scoring.layouts import find_layout


def read_backtests(
    path: Path,
    given: Mapping[str, str | None],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a backtest table, and give its keys their usual names. `given` names other ones."""
    try:
        cells = without_empty(read_cells(path, encoding, sheet=sheet))
        words = [column.name for column in cells.frame if _is_text(column.head(1000))]
        layout = find_layout(cells.frame.columns, given, words)
        keys = layout.keys
        ids = [keys[key] for key in layout.ids]
        labels = [*ids, *filter(None, (layout.model, layout.draw))]
        cells, _ = read_labels(cells, labels, layout.values, times=[keys["cutoff"], keys["ds"]])
        cells, times, cutoffs = _both_times(cells, keys, date_format)
        require_ids(cells, ids)
        columns = {key: unescaped(cells.frame[keys[key]]) for key in layout.ids}
        columns |= {"ds": times, "cutoff": cutoffs}
        for name in filter(None, (layout.model, layout.draw)):
            columns[name] = read_ids(cells, name)
        if not ids and (repeats := pl.DataFrame(columns).is_duplicated()).any():
            raise DataError(
                f"no column names the series, and the time and cutoff of "
                f"{cells.place(first(repeats))} come again; give each row an id, name the column "
                "of ids with `id_col`, or keep one of the rows"
            )
        texts = [name for name in layout.values if _is_text(cells.frame[name])]
        if texts:
            cells.notes.append(("columns_unused", f"{listed(texts)} cannot be forecasts: left out"))
        numbers = {"y": keys["y"]} | {name: name for name in layout.values if name not in texts}
        for name, own in numbers.items():
            columns[name] = read_numbers(cells, own, decimal, lambda row: "")
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return Table(
        pl.DataFrame(columns), Columns(as_id_col(layout.ids), "ds", "y", tuple(texts)), cells.notes
    )


def read_history(path: Path, given: Mapping[str, str | None], **formats: Any) -> Table:
    """Read the training data. Of the columns that `given` names, it need not have any."""
    try:
        try:
            is_named = any(given.values())
            cells = (
                read_cells(path, formats["encoding"], sheet=formats["sheet"]) if is_named else None
            )
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        table = read_table(
            path, **those_present(given, cells.frame.columns if cells else []), **formats
        )
    except DataError as error:
        raise DataError(str(error).replace("`sheet`", "`history_sheet`")) from None
    found = table.columns
    ids = found.ids if len(found.ids) > 1 else ["unique_id"]
    names = dict(zip(ids, found.ids, strict=False)) | {"ds": found.time, "y": found.target}
    frame = pl.DataFrame({key: table.frame[name] for key, name in names.items()})
    return Table(frame, found, table.notes)


def _both_times(
    cells: Cells, keys: dict[str, str], date_format: str | None
) -> tuple[Cells, pl.Series, pl.Series]:
    """The rows of data, their times and their cutoffs."""
    cells, times = dated_rows(cells, Columns(None, keys["ds"], keys["y"], ()), date_format)
    written = [cells.frame[keys[key]].alias(keys["cutoff"]) for key in ("cutoff", "ds")]
    n_rows = len(times)
    if any(column.dtype != pl.String for column in written):
        return (
            cells,
            times,
            dated_rows(cells, Columns(None, keys["cutoff"], "", ()), date_format)[1],
        )
    # A few cutoffs alone rarely show their format, so they are read together with the times.
    both = Cells(pl.concat(written).to_frame(), lambda row: cells.place(row % n_rows))
    _, read = dated_rows(both, Columns(None, keys["cutoff"], "", ()), date_format)
    return cells, read[n_rows:], read[:n_rows]


def _is_text(column: pl.Series) -> bool:
    """Whether a column has values, and no number among the first thousand."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return not (column.dtype.is_numeric() or column.dtype == pl.Null)
    if column.head(10).cast(pl.String).cast(pl.Float64, strict=False).is_finite().any():
        return False
    values = column.drop_nulls().cast(pl.String).unique(maintain_order=True).head(1000)
    return len(values) > 0 and not is_number(values).any()
