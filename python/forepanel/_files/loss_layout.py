"""Which columns of a loss file hold the origins, the ages and the amounts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from forepanel._columns import listed, match_column
from forepanel._files.header import find_header
from forepanel._files.layout import body, is_value
from forepanel._files.numbers import is_number
from forepanel.errors import DataError

_JUDGED_ROWS = 10_000  # Spread over a column, these tell numbers from words.

_PERIOD = r"(period|year|yr|quarter|month|date)?"
ORIGIN = rf"(origin|accident|acc|underwriting|uw|policy|loss|occurrence){_PERIOD}|ay|uy|uwy"
VALUATION = rf"(valuation|eval|evaluation|calendar|asof|asat){_PERIOD}|cy"
LAG = r"(dev|development)?(lag|age)(months?|quarters?|years?)?"
DEVELOPMENT = rf"(dev|development){_PERIOD}s?|dy"  # Either; the cells tell.
VALUE = r"values?|amounts?|loss(es)?|paidloss"
PREMIUM = r".*prem.*"

_AGE = re.compile(
    r"(?:(?:dev|development|lag|age|d|dy|m|month|year)[ _.]?)*(\d{1,3})(?:\.0)?"
    r"[ _]?(?:m|mo|mos|mths?|months?)?",
    re.IGNORECASE,
)
_VALUATION = re.compile(r"(19|20)\d\d([- ]?Q[1-4]|-\d\d(-\d\d)?)?", re.IGNORECASE)


def across(names: Sequence[str]) -> tuple[str, dict[str, str]] | None:
    """Whether a header has a column for each ``lag`` or each ``valuation``, and their values."""
    ages = {name: int(age[1]) for name in names if (age := _AGE.fullmatch(name.strip()))}
    if len({later - age for age, later in pairwise(ages.values())}) in (1, 2) and all(
        age < later for age, later in pairwise(ages.values())
    ):
        return "lag", {name: str(age) for name, age in ages.items()}
    dates = [name for name in names if _VALUATION.fullmatch(name.strip())]
    if len(dates) > 1 and dates == sorted(set(dates)):
        return "valuation", {name: name.strip() for name in dates}
    return None


def find_loss_header(records: Sequence[Sequence[str]]) -> int:
    """Like `find_header`, but the ages or valuation dates may run across the top."""
    widest = 0
    for i, record in enumerate(records):
        filled = [cell for cell in record if cell.strip()]
        _, ages = across(record) or (None, {})
        is_named = not any(is_value(cell) for cell in filled if cell not in ages)
        if ages and is_named and len(filled) > widest and record[0] not in ages:
            return i
        widest = max(widest, len(filled))
    return find_header(records)


def named(names: Sequence[str], pattern: str) -> list[str]:
    """The names that fit a pattern, whatever their case, spaces and punctuation."""
    return [name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))]


def one_column(
    names: Sequence[str], given: str | None, found: Sequence[str], option: str, what: str
) -> str:
    """The column that was named, else the only one that was found."""
    if given is not None:
        return match_column(names, given, option)
    if len(found) == 1:
        return found[0]
    if found:
        raise DataError(f"{listed(found)} could each hold {what}; choose one with `{option}`")
    raise DataError(
        f"no column seems to hold {what}; name one with `{option}`. The columns are {listed(names)}"
    )


def find_ages(frame: pl.DataFrame, free: Sequence[str]) -> tuple[str | None, str | None]:
    """The columns of valuation dates and of lags; at least one is found."""
    valuations, lags = named(free, VALUATION), named(free, LAG)
    for name in named(free, DEVELOPMENT):
        cells = body(frame)[name].drop_nulls().cast(pl.String)
        is_lag = 2 * cells.str.contains(r"^\s*\d{1,3}([.,]0*)?\s*$").sum() > len(cells)
        (lags if is_lag else valuations).append(name)
    if len(valuations) != 1 and len(lags) != 1:
        raise DataError(
            "cannot tell which column dates the losses; name one with `valuation_col` or "
            f"`lag_col`. The columns are {listed(frame.columns)}"
        )
    return (valuations[0] if len(valuations) == 1 else None), (lags[0] if len(lags) == 1 else None)


def holds_numbers(column: pl.Series) -> bool:
    """Whether most of a column's values are numbers."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    found = is_number(column.drop_nulls().gather_every(column.count() // _JUDGED_ROWS + 1).unique())
    found = found.drop_nulls()
    return bool(2 * found.sum() > len(found))


def is_row_number(column: pl.Series) -> bool:
    """Whether a column only counts the rows, as a data frame's export does."""
    is_unnamed = column.name.startswith(("column_", "Unnamed"))
    return is_unnamed and bool((column.cast(pl.Int64, strict=False).diff() == 1).all())
