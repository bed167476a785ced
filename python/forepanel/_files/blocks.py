"""Telling a second table, below the first or beside it, from more rows of the first."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from forepanel._files.cells import Cells, quoted
from forepanel.errors import DataError

_HAS_DIGIT = r"\d"
_MISSING = r"(?i)^\s*(na|nan|null|none|<na>)\s*$"


def second_table(start: str, end: str, header: Sequence[object]) -> DataError:
    """The error for a table whose header is at the place `start`."""
    names = ", ".join(str(cell) for cell in header if cell)
    return DataError(
        f"{start} to {end} hold a second table, headed {quoted(names)}; keep one table in a file "
        "or sheet"
    )


def refuse_second_table(cells: Cells, is_empty: pl.Series) -> None:
    """Raise if another header follows an empty row, or heads rows beyond an empty column."""
    if any(dtype != pl.String for dtype in cells.frame.dtypes):
        return  # A file with types holds one table.
    if is_empty.any():
        _refuse_below(cells, is_empty)
    _refuse_beside(cells)


def _refuse_below(cells: Cells, is_empty: pl.Series) -> None:
    frame = cells.frame
    after_gap = is_empty.shift(1, fill_value=False) | is_empty.shift(
        2, fill_value=False
    )  # A title.
    starts = (after_gap & ~is_empty & ((~is_empty).cum_sum() > 2)).arg_true()
    starts = starts.filter(starts < len(frame) - 1)
    if starts.is_empty():
        return

    def count(rows: pl.DataFrame, test: pl.Expr) -> pl.Series:
        return rows.select(pl.sum_horizontal(test)).to_series()

    above = frame.filter(~is_empty).head(100)
    numeric = [c.name for c in above if 2 * c.str.contains(_HAS_DIGIT).sum() > max(c.count(), 1)]
    heads, below = frame[starts], frame[starts + 1]
    digits = pl.all().str.contains(_HAS_DIGIT)
    # A header has words where the first table has numbers, or repeats that table's names.
    is_header = (count(heads, pl.all().str.contains(r"\S")) > 1) & (count(heads, digits) == 0)
    if numeric:
        words = pl.all().str.contains(r"\p{L}{2}|^y$") & ~pl.all().str.contains(_MISSING)
        is_header &= count(heads[numeric], words) > 0
    repeats = [pl.nth(i).eq_missing(name) for i, name in enumerate(frame.columns)]
    is_header |= heads.select(pl.sum_horizontal(repeats)).to_series() > 1
    is_header &= count(below, pl.all().str.contains(r"\S")) > 1
    if is_header.any():
        start = starts.filter(is_header)[0]
        length = next(iter(is_empty[start:].arg_true()), len(frame) - start)
        raise second_table(cells.place(start), cells.place(start + length - 1), frame.row(start))


def _refuse_beside(cells: Cells) -> None:
    columns = cells.frame.get_columns()
    for i, column in enumerate(columns):
        if column.name != f"column_{i + 1}" or column.count():
            continue
        left, right = ([c for c in part if c.count()] for part in (columns[:i], columns[i + 1 :]))
        lengths = {c.count() for c in right}
        if len(left) < 2 or len(right) < 2 or len(lengths) > 1:
            continue
        length, own = lengths.pop(), sorted(c.count() for c in left)[-2]
        if abs(length - own) > 2 and not any(c.head(length).has_nulls() for c in right):
            error = second_table(cells.place(0), cells.place(length - 1), [c.name for c in right])
            raise DataError(f"from column {i + 2} on, {error}")
