"""From cells whose columns have their parts to parsed rows of data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from forepanel._columns import Columns, listed
from forepanel._files.cells import Cells, first
from forepanel._files.dates import read_times
from forepanel._files.ids import empty_cell, require_ids
from forepanel._files.layout import TOTAL, find_remarks, note_rows
from forepanel._files.numbers import read_numbers
from forepanel._files.outline import read_labels, without_totals
from forepanel._files.wide import Request, Spread
from forepanel._labels import join_id
from forepanel.errors import DataError


def read_rows(
    cells: Cells,
    columns: Columns,
    spread: Spread | None,
    request: Request,
    date_format: str | None,
    decimal: str | None,
) -> Cells:
    """The rows of data in long form, with their ids, times and numbers parsed."""
    ids = [name for name in columns.ids if name in cells.frame]
    values = list(spread.headings) if spread else [columns.target]
    clock = [
        name for name in (columns.time, spread and spread.year) if name and name in cells.frame
    ]
    cells, has_totals = read_labels(
        cells, ids, values, times=clock, groups=request.groups, alike=cells.earlier.alike_ids
    )
    if spread:
        cells = spread.stack(_filled_rows(cells, values, clock, ids))
    cells, times = dated_rows(cells, columns, date_format)
    require_ids(cells, columns.ids)

    def whose(row: int) -> str:
        own = [str(cells.frame[name][row]) for name in columns.ids]
        series = join_id(own) if len(own) > 1 else "".join(own)
        return (f" of series {series!r}" if own else "") + f" at {times[row]}"

    numbers = [
        read_numbers(cells, name, decimal, whose) for name in (columns.target, *request.numeric)
    ]
    if not any(column.count() for column in numbers[:1]):
        raise DataError(f"column {columns.target!r} is empty; choose another with `target_col`")
    cells = replace(cells, frame=cells.frame.with_columns(times, *numbers))
    if columns.ids and (has_totals or spread):
        cells = without_totals(
            cells, columns.ids, [columns.time], columns.target, is_wide=bool(spread)
        )
    if spread and not request.numeric:  # An empty cell is a row that a long table would not have.
        series = cells.frame[list(columns.ids)]
        cells = cells.without(cells.frame[columns.target].is_null())
        if columns.ids and len(series) > len(cells.frame):
            empty = series.join(cells.frame[list(columns.ids)], on=columns.ids, how="anti").unique(
                maintain_order=True
            )
            if len(empty):
                shown = listed(["/".join(map(str, row)) for row in empty.rows()], 5)
                cells.notes.append(
                    ("columns_unused", f"series without values are left out: {shown}")
                )
    return cells


def _filled_rows(
    cells: Cells, values: Sequence[str], clock: Sequence[str], ids: Sequence[str]
) -> Cells:
    """A wide table without its totals over time, and rows of words such as units or footers."""
    frame = cells.frame
    text = pl.all().cast(pl.String)
    if not clock:
        is_words = ~frame[list(values)].select(
            pl.any_horizontal(text.str.contains(r"\d"))
        ).to_series().fill_null(False)
        note_rows(cells, is_words, "no numbers")
        is_total = (
            frame[list(ids)].select(pl.any_horizontal(text.is_null())).to_series()
            if ids
            else is_words
        )
        others = [name for name in frame.columns if name not in values]
        if ids:
            is_total &= (
                frame[others]
                .select(pl.any_horizontal(text.str.contains(TOTAL)))
                .to_series()
                .fill_null(False)
                & ~is_words
            )
            note_rows(cells, is_total, "a total")
        return cells.without(is_words | is_total)
    undated = ~frame[clock[0]].cast(pl.String).str.contains(r"\d").fill_null(False)
    undated |= frame[clock[0]].cast(pl.String).str.contains(TOTAL).fill_null(False)
    if not undated.any():
        return cells
    anything = frame[list(values)].select(pl.coalesce(pl.all()).alias(values[0]))
    whole = replace(cells, frame=frame.with_columns(anything))
    return cells.without(find_remarks(whole, clock[0], values[0], undated))


def dated_rows(cells: Cells, columns: Columns, date_format: str | None) -> tuple[Cells, pl.Series]:
    """The rows of data and their times. Any other row without a time is an error."""
    times = read_times(cells, columns.time, date_format)
    if not times.has_nulls():
        return cells, times
    if times.count():
        text = [c.cast(pl.String) for c in cells.frame if c.name in (columns.time, columns.target)]
        remarks = find_remarks(
            replace(cells, frame=cells.frame.with_columns(text)),
            columns.time,
            columns.target,
            times.is_null(),
        )
        cells, times = cells.without(remarks), times.filter(~remarks)
        if not times.has_nulls():
            return cells, times
    row = first(times.is_null())
    if not str(cells.frame[columns.time][row] or "").strip():
        raise empty_cell(cells, columns.time, row)
    problem = f"does not fit `date_format={date_format}`" if date_format else "is not a date"
    if date_format is None and times.dtype.is_integer():
        problem = "is not a whole step number"
    raise DataError(
        f"{cells.cite(columns.time, row)} {problem}; correct the cell, set `date_format`, or "
        "choose another column with `time_col`"
    )
