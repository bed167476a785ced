"""What text columns hold, judged from all their cells, so that their parts can be inferred."""

from __future__ import annotations

from collections.abc import Container

import polars as pl

from forepanel._files.cells import distinct_labels, encode, trimmed
from forepanel._files.layout import body
from forepanel._files.numbers import is_number
from forepanel._files.outline import filled_in
from forepanel._files.spellings import is_date, iso_days


def stand_ins(frame: pl.DataFrame, settled: Container[str] = ()) -> pl.DataFrame:
    """The rows of data with a `stand_in` for each column but those whose part is `settled`."""
    return pl.DataFrame([c if c.name in settled else stand_in(c) for c in filled_in(body(frame))])


def stand_in(column: pl.Series) -> pl.Series:
    """A column of the type that most cells have, with equal values where the cells are equal.

    The values themselves may be made up. A column with a bad cell or an ambiguous format thus
    still gets its part, and is refused later with a message about that cell.
    """
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    if (integers := _all_as(column, pl.Int64)) is not None:
        if column.str.contains(r"^0\d").any():  # 007 is a code.
            return column
        if not integers.is_between(19_000_101, 20_991_231).all():
            return integers
        return integers.cast(pl.Date) if is_date(column.unique().drop_nulls()).all() else integers
    if (reals := _all_as(column, pl.Float64)) is not None:
        return reals

    distinct = distinct_labels(column)
    if not trimmed(distinct).equals(distinct):
        return stand_in(trimmed(column))
    if iso_days(distinct) is None:
        numbers = (is_number(distinct) & ~distinct.str.contains(r"^0\d")).drop_nulls()
        if 2 * numbers.sum() > len(numbers):
            return (encode(column)[1] + 2).cast(pl.Float64)  # 0 and 1 would look like a flag.
        if 2 * is_date(distinct).sum() <= len(distinct):
            return column
    return encode(column)[1].cast(pl.Int32).cast(pl.Date)


def _all_as(column: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    """The column converted, if every cell converts. The first few can rule that out quickly."""
    for cells in (column.head(1000), column) if len(column) > 1000 else (column,):
        converted = cells.cast(dtype, strict=False)
        if converted.null_count() != cells.null_count():
            return None
    return converted
