"""What the type and the cells of one column tell."""

from __future__ import annotations

import re
from typing import Any

import narwhals as nw

from forepanel._columns.names import ID_NAME, ROW_NUMBER_NAME, TIME_NAME, matching

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")


def is_text(column: nw.Series[Any]) -> bool:
    """Whether a column has a type for text."""
    return column.dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object)


def has_fractions(column: nw.Series[Any]) -> bool:
    """Whether some value is a number that is not whole."""
    return column.dtype.is_float() and bool((column.round(0) != column).any())


def holds_dates(column: nw.Series[Any]) -> bool:
    """Whether a column has a type for dates, or starts with one in ISO form."""
    if column.dtype in (nw.Date, nw.Datetime):
        return True
    if not is_text(column):
        return False
    first = column.head(100).drop_nulls().to_list() or column.drop_nulls().head(1).to_list()
    return bool(first and _ISO_DATE.fullmatch(str(first[0])))


def counts_steps(column: nw.Series[Any]) -> bool:
    """Whether a column holds every integer of a range, and mostly in order."""
    if not column.dtype.is_integer() or column.null_count():
        return False
    n_steps = column.n_unique()
    if n_steps < 3 or column.max() - column.min() + 1 != n_steps:
        return False
    moves = column.cast(nw.Int64).diff().drop_nulls()
    return bool(moves.is_between(0, 1).mean() > 0.75)


def is_measurement(column: nw.Series[Any]) -> bool:
    """Whether a column holds numbers that could be forecast."""
    return column.dtype.is_numeric() and not _is_label(column)


def _is_label(column: nw.Series[Any]) -> bool:
    """Whether numbers are codes, parts of a date or row numbers rather than measurements."""
    if not column.dtype.is_integer():
        return False
    name = [column.name]
    if matching(name, ID_NAME) or matching(name, TIME_NAME):
        return True
    return bool(matching(name, ROW_NUMBER_NAME)) and counts_steps(column)


def is_flag(column: nw.Series[Any]) -> bool:
    """Whether a column holds only 0 and 1, with both present, or nothing at all."""
    values = column.drop_nulls().unique()
    return len(values) == 0 or (len(values) == 2 and set(values.to_list()) == {0, 1})
