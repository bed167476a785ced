"""Finding the table among a sheet's titles, empty rows, totals and footers."""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl

from forepanel._files.blocks import refuse_second_table, second_table
from forepanel._files.cells import Cells, first, trimmed
from forepanel.errors import DataError

# A number or a date, loosely: digits with no word but a month, a quarter or the like.
_VALUE = re.compile(
    r"(?=.*\d)(?:[\W\d]|(?<=\d)[a-z]{1,3}\b|(?<=\d)[etmqw](?=[\d+-])|\b[ap]m\b|\b[qw](?=\d+\W+\d)"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+(?=\W))++",
    re.IGNORECASE,
)
TOTAL_WORD = r"(?:sub[- ]?)?totals?|totale|totaal|sum|summe|gesamt\w*"
TOTAL = rf"(?i)\b({TOTAL_WORD})\b"


def is_value(cell: str | None) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return cell is not None and len(cell) < 80 and _VALUE.fullmatch(cell.strip()) is not None


def without_empty(cells: Cells, *, may_be_empty: bool = False) -> Cells:
    """Drop the empty rows, and the empty columns that have no name. Refuse a second table."""
    frame = cells.frame
    if any(column.has_nulls() for column in frame):
        is_empty = [
            pl.nth(i).str.strip_chars().fill_null("") == ""
            if dtype == pl.String
            else pl.nth(i).is_null()
            for i, dtype in enumerate(frame.dtypes)
        ]
        empty = frame.select(pl.all_horizontal(is_empty)).to_series()
        refuse_second_table(cells, empty)
        cells = cells.without(empty)
    if cells.frame.is_empty() and not may_be_empty:
        raise DataError("the file has a header but no rows; export it again with its data")
    spacers = [
        column.name
        for i, column in enumerate(cells.frame)
        if column.name == f"column_{i + 1}" and column.null_count() == len(column)
    ]
    return replace(cells, frame=cells.frame.drop(spacers))


def body(frame: pl.DataFrame, reach: int = 8) -> pl.DataFrame:
    """The frame without rows at its edges that may be units, totals or footers.

    For judging what the columns hold, so it does no harm to lose a row of data.
    """

    def is_data(row: int) -> bool:
        cells = [str(cell) for cell in frame.row(row) if cell is not None]
        is_total = any(re.search(TOTAL, cell) for cell in cells)
        return sum(map(is_value, cells)) >= least and not is_total

    rows = range(len(frame))
    least = 1 if any(column.null_count() > reach for column in frame) else 2  # Blank dates.
    start = next(filter(is_data, rows[:reach]), 0)
    stop = next(filter(is_data, rows[::-1][:reach]), len(frame) - 1) + 1
    return frame[start:stop]


def find_remarks(cells: Cells, time: str, target: str, undated: pl.Series) -> pl.Series:
    """Which `undated` rows are totals, or words such as units and footers. Notes them."""
    rows = cells.frame.filter(undated).select(pl.col(pl.String))
    if time not in rows or target not in rows:
        return undated & False
    is_total = rows.select(pl.any_horizontal(pl.all().str.contains(TOTAL))).to_series()
    times, targets = trimmed(rows[time]), trimmed(rows[target])
    # A mistyped date is an error, even on a series that is called Total.
    is_wordy = ~times.str.contains(r"^[\W\d]+$").fill_null(False)
    is_total = is_total.fill_null(False) & is_wordy
    is_remark = is_wordy & ~targets.str.contains(r"\d").fill_null(False) & ~is_total

    positions = undated.arg_true()
    is_header = is_remark & times.is_not_null() & targets.is_not_null() & (positions > 0)
    if is_header.any():
        start = positions[first(is_header)]
        raise second_table(
            cells.place(start), cells.place(len(undated) - 1), cells.frame.row(start)
        )
    for found, what in ((is_total, "a total"), (is_remark, "no time and no value")):
        note_rows(cells, undated.clone().scatter(positions, found), what)
    return undated.clone().scatter(positions, is_total | is_remark)


def note_rows(cells: Cells, found: pl.Series, what: str) -> None:
    """Note that the rows `found` are left out, because they hold `what`."""
    if count := int(found.sum()):
        rest = f", like {count - 1} more" if count > 1 else ""
        note = f"{cells.place(first(found))} holds {what} and is left out{rest}"
        cells.notes.append(("rows_skipped", note))
