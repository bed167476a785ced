"""Finding the table among a sheet's titles, empty rows, totals and footers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from forepanel._columns import is_time_name, is_usual_name
from forepanel._files.cells import Cells, first, quoted, trimmed
from forepanel.errors import DataError

# A number or a date, loosely: digits with no word but a month, a quarter or the like.
_VALUE = re.compile(
    r"(?=.*\d)(?:[\W\d]|(?<=\d)[a-z]{1,3}\b|(?<=\d)[etmqw](?=[\d+-])|\b[ap]m\b|\b[qw](?=\d+\W+\d)"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+(?=\W))++",
    re.IGNORECASE,
)
_TOTAL = r"(?i)\b((sub)?totals?|totale|totaal|sum|summe|gesamt\w*)\b"

# More rows of values than this above the first row of words are data, not export details.
_MAX_DETAIL_ROWS = 10


def is_value(cell: str | None) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return cell is not None and len(cell) < 80 and _VALUE.fullmatch(cell.strip()) is not None


def find_header(records: Sequence[Sequence[str]]) -> int:
    """Which of a sheet's first records names the columns."""
    rows = {i: [cell for cell in record if cell.strip()] for i, record in enumerate(records)}
    rows = {i: cells for i, cells in rows.items() if cells}
    if not rows:
        raise DataError("the file is empty; it needs a header and a row for each series and time")
    widths = Counter(len(cells) for cells in rows.values() if len(cells) > 1)
    if not widths:
        raise DataError(
            f"the file has one column, {quoted(next(iter(rows.values()))[0])}; it needs a time "
            "and a target, separated by commas, semicolons, tabs or bars"
        )
    # A header may leave one cell blank, as above the row numbers of a data frame.
    usual = widths.most_common(1)[0][0]
    wide_enough = {i: cells for i, cells in rows.items() if len(cells) >= max(2, usual - 1)}

    def merit(i: int) -> tuple[int, int]:
        return len(rows[i]), sum(map(is_usual_name, rows[i]))

    candidates: list[int] = []
    for n_above, (i, cells) in enumerate(wide_enough.items()):
        n_values = sum(map(is_value, cells))
        if n_values == 0 or (not candidates and len(cells) > 2 and any(map(is_time_name, cells))):
            candidates.append(i)
        elif n_above >= _MAX_DETAIL_ROWS or (candidates and len(cells) >= usual):
            break
    if candidates:
        return max(candidates, key=merit)

    cells = max(wide_enough.values(), key=len)
    if len(cells) > 3 and all(map(is_value, cells[-3:])) and not is_value(cells[0]):
        raise DataError(
            f"the first row holds dates or numbers such as {quoted(cells[-1])}, not column names; "
            "add a header or, if the dates run across the top, reshape the table to one row for "
            "each series and time"
        )
    raise DataError(
        f"the file has no header: it starts with {quoted(', '.join(cells))}; add a first row "
        "of column names, such as id,date,y"
    )


def column_names(header: Sequence[str], place: str) -> list[str]:
    """A name for each column up to the last one that has its own."""
    names = [" ".join(cell.split()) for cell in header]
    while not names[-1]:
        names.pop()
    names = [name or f"column_{i + 1}" for i, name in enumerate(names)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(f"{place}: {count} columns are named {name!r}; give each its own name")
    return names


def without_empty(cells: Cells) -> Cells:
    """Drop the empty rows, and the empty columns that have no name."""
    frame = cells.frame
    if any(column.has_nulls() for column in frame):
        is_empty = [
            pl.nth(i).str.strip_chars().fill_null("") == ""
            if dtype == pl.String
            else pl.nth(i).is_null()
            for i, dtype in enumerate(frame.dtypes)
        ]
        cells = cells.without(frame.select(pl.all_horizontal(is_empty)).to_series())
    if cells.frame.is_empty():
        raise DataError("the file has a header but no rows; export it again with its data")
    spacers = [
        column.name
        for i, column in enumerate(cells.frame)
        if column.name == f"column_{i + 1}" and column.null_count() == len(column)
    ]
    return Cells(cells.frame.drop(spacers), cells.place, cells.separator, cells.notes)


def body(frame: pl.DataFrame, reach: int = 8) -> pl.DataFrame:
    """The frame without rows at its edges that may be units, totals or footers.

    For judging what the columns hold, so it does no harm to lose a row of data.
    """

    def is_data(row: int) -> bool:
        cells = [str(cell) for cell in frame.row(row) if cell is not None]
        is_total = any(re.search(_TOTAL, cell) for cell in cells)
        return sum(map(is_value, cells)) >= 2 and not is_total

    rows = range(len(frame))
    start = next(filter(is_data, rows[:reach]), 0)
    stop = next(filter(is_data, rows[::-1][:reach]), len(frame) - 1) + 1
    return frame[start:stop]


def find_remarks(cells: Cells, time: str, target: str, undated: pl.Series) -> pl.Series:
    """Which `undated` rows are totals, or words such as units and footers. Notes them."""
    rows = cells.frame.filter(undated).select(pl.col(pl.String))
    if time not in rows or target not in rows:
        return undated & False
    is_total = rows.select(pl.any_horizontal(pl.all().str.contains(_TOTAL))).to_series()
    times, targets = trimmed(rows[time]), trimmed(rows[target])
    # A mistyped date is an error, even on a series that is called Total.
    is_wordy = ~times.str.contains(r"^[\W\d]+$").fill_null(False)
    is_total = is_total.fill_null(False) & is_wordy
    is_remark = is_wordy & ~targets.str.contains(r"\d").fill_null(False) & ~is_total

    positions = undated.arg_true()
    is_header = is_remark & times.is_not_null() & targets.is_not_null() & (positions > 0)
    if is_header.any():
        raise DataError(
            f"{cells.cite(time, positions[first(is_header)])} looks like the header of a second "
            "table; keep one table in a file"
        )
    for found, what in ((is_total, "a total"), (is_remark, "no time and no value")):
        if count := int(found.sum()):
            place = cells.place(positions[first(found)])
            rest = f", like {count - 1} more" if count > 1 else ""
            cells.notes.append(("rows_skipped", f"{place} holds {what} and is left out{rest}"))
    return undated.clone().scatter(positions, is_total | is_remark)
