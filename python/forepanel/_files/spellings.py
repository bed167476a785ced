"""The spellings of days, weeks, months, quarters and clock times.

Each function maps text to values, with null where a cell does not fit. A pattern that starts
with (?-u) knows only ASCII digits, and compiles ten times as quickly.
"""

from __future__ import annotations

import polars as pl

MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b"
_CLOCK = (
    r"(?i)^(?<day>.*?)(?:[t ,]+(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d{1,9}))?)? ?(?<half>[ap]m)?"
    r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<east>[01]\d):?(?<east_minute>[0-5]\d)?)?)?$"
)

# What a day looks like once `words` has tidied it, and how to read it. A period stands for its
# first day, and a week is an ISO week.
_SPELLINGS = (
    (r"(\d{4}) (\d\d?) (\d\d?)", "$1 $2 $3", "%Y %m %d"),
    (r"((?:19|20)\d\d)(\d\d)(\d\d)", "$1 $2 $3", "%Y %m %d"),
    (r"(\d\d?) ([a-z]{3}) (\d{4})", "$3 $2 $1", "%Y %b %d"),
    (r"(\d\d?) ([a-z]{3}) (\d\d)", "$3 $2 $1", "%y %b %d"),
    (r"([a-z]{3}) (\d\d?) (\d{4})", "$3 $1 $2", "%Y %b %d"),
    (r"(\d{4}) ([a-z]{3}) (\d\d?)", "$1 $2 $3", "%Y %b %d"),
    (r"(\d{4}) (?:m )?(\d\d?)", "$1 $2 1", "%Y %m %d"),
    (r"((?:19|20)\d\d)(\d\d)", "$1 $2 1", "%Y %m %d"),
    (r"(\d\d?) (\d{4})", "$2 $1 1", "%Y %m %d"),
    (r"([a-z]{3}) (\d{4})", "$2 $1 1", "%Y %b %d"),
    (r"([a-z]{3}) (\d\d)", "$2 $1 1", "%y %b %d"),
    (r"(\d{4}) ([a-z]{3})", "$1 $2 1", "%Y %b %d"),
    (r"(\d{4}) w (\d\d?)", "$1 $2 1", "%G %V %u"),
    (r"(\d{4}) w (\d\d?) (\d)", "$1 $2 $3", "%G %V %u"),
    (r"w (\d\d?) (\d{4})", "$2 $1 1", "%G %V %u"),
)

# Three numbers whose order only the whole column can tell. "/" stands for any separator.
ORDERS = {
    "%d/%m/%Y": r"\d\d? \d\d? \d{4}",
    "%m/%d/%Y": r"\d\d? \d\d? \d{4}",
    "%d/%m/%y": r"\d\d? \d\d? \d\d",
    "%m/%d/%y": r"\d\d? \d\d? \d\d",
    "%y/%m/%d": r"\d\d \d\d \d\d",
}


def split_clock(text: pl.Series) -> pl.DataFrame:
    """Columns `day` (text), `clock` (the time of day) and `offset` (minutes east of UTC)."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then("hour").otherwise(pl.col("hour") % 12 + (half == "pm") * 12)
    east = (number("east") * 60 + number("east_minute")) * (1 - 2 * (pl.col("sign") == "-"))
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.with_columns(
        number("hour"), pl.col("fraction").str.pad_end(6, "0").str.head(6)
    ).select(
        "day",
        clock=pl.duration(
            hours=hour,
            minutes=number("minute"),
            seconds=number("second"),
            microseconds=number("fraction"),
        ),
        offset=pl.coalesce(east, pl.when(pl.col("utc").is_not_null()).then(0)),
    )


def words(days: pl.Series) -> pl.Series:
    """Days in lower case with single spaces between their parts and three-letter months."""
    text = (
        days.str.to_lowercase()
        .str.replace(_WEEKDAY, "")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        .str.replace_all(r"(\d)([a-z])", "$1 $2")
        .str.replace_all(r"([a-z])(\d)", "$1 $2")
        .str.replace_all(r"[-/., \u5e74\u6708\u65e5]+", " ")
        .str.strip_chars()
        .str.replace(r"\b(week|wk|cw|kw)\b", "w")
    )
    month = text.str.extract(rf"\b({MONTH})\b").str.head(3).fill_null("")
    text = pl.select(pl.lit(text).str.replace(rf"\b({MONTH})\b", pl.lit(month))).to_series()
    for quarter, start in enumerate(("jan", "apr", "jul", "oct"), 1):
        text = text.str.replace(rf"\b(q|qtr|quarter) {quarter}\b|^{quarter} q\b", start)
    return text


def iso_days(text: pl.Series) -> pl.Series | None:
    """The days, if every cell is one in the form 2024-01-31."""
    if not text.str.contains(r"(?-u)^\d{4}-\d\d-\d\d$").all():
        return None
    days = text.str.to_date("%Y-%m-%d", strict=False)
    return None if days.has_nulls() else days


def plain_days(tidy: pl.Series) -> pl.Series:
    """The days that can be read in one way only."""
    days = pl.repeat(None, len(tidy), dtype=pl.Date, eager=True)
    for pattern, template, layout in _SPELLINGS:
        fits = tidy.str.contains(f"(?-u)^{pattern}$").fill_null(False)
        if fits.any():
            text = tidy.set(~fits, None).str.replace(f"(?-u)^{pattern}$", template)
            days = days.fill_null(text.str.to_date(layout, strict=False))
    return days


def ordered_days(tidy: pl.Series, order: str) -> pl.Series:
    """The days that fit one of `ORDERS`."""
    fits = tidy.str.contains(f"(?-u)^{ORDERS[order]}$").fill_null(False)
    return tidy.set(~fits, None).str.to_date(order.replace("/", " "), strict=False)


def is_date(text: pl.Series) -> pl.Series:
    """Which cells are dates in some spelling."""
    has_digits = text.str.contains("[0-9]").fill_null(False)
    if not has_digits.any() or iso_days(text) is not None:
        return has_digits
    tidy = words(split_clock(text)["day"])
    found = plain_days(tidy).is_not_null()
    for order in ORDERS:
        found |= ordered_days(tidy, order).is_not_null()
    return found
