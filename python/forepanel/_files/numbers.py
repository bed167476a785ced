"""Numbers as people write them. A whole column shares one decimal mark."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from forepanel._files.cells import Cells, encode, first, habit_of, trimmed
from forepanel.errors import DataError

_MARKS = {"point": ".", "comma": ","}
_MISSING = ["na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>", "\\n"]
FLAGS = {"true": 1, "false": 0, "yes": 1, "no": 0, "1": 1, "0": 0}
_UNIT = r"[\p{Sc}%]"

# Reads as a number with either mark: 1.234 and 1,234 are about one, or about a thousand.
_EITHER_WAY = r"(?-u)^[+-]?(\d{1,3}|[1-9]\d{0,2}[.,]\d{3})$"


def read_numbers(
    cells: Cells, name: str, decimal: str | None, whose: Callable[[int], str]
) -> pl.Series:
    """A column as floats; empty cells and the likes of NA are null.

    `whose(row)` says which series and time a row belongs to, for messages.
    """
    column = cells.frame[name]
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        if cells.separator:  # Parsed while the text was read.
            _settle_point(cells, column)
        return column.cast(pl.Float64)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise DataError(f"column {name!r} holds {column.dtype}, not numbers; choose another")
    column = column.cast(pl.String)
    if cells.stored is not None and name in cells.stored and (stored := cells.stored[name]).count():
        typed = column.set(stored.is_not_null(), None).to_frame()
        return read_numbers(
            replace(cells, frame=typed, stored=None), name, decimal, whose
        ).fill_null(stored)

    if decimal == "point" or (decimal is None and habit_of(cells.earlier.marks, name) != ","):
        parsed = pl.first().cast(pl.Float64, strict=False).fill_nan(None)
        plain = column.to_frame().select(parsed).to_series()
        if (filled := _without_missing(column, plain)) is not None:
            if decimal or not _reads_either_way(filled, plain):
                _settle_point(cells, plain)
                return plain
            readings = {".": plain, ",": (plain * 1000).round().zip_with(_has_point(filled), plain)}
            mark = cells.settled.marks[name.casefold()] = _decimal_mark(
                cells, name, filled, readings
            )
            return readings[mark]

    if decimal != "point" and (numbers := _with_plain_commas(column)) is not None:
        cells.settled.marks[name.casefold()] = ","
        return numbers

    distinct, codes = encode(column)
    text, units = _bare(distinct)
    if text.is_in(list(FLAGS)).all():
        return text.replace_strict(FLAGS, return_dtype=pl.Float64).gather(codes).alias(name)
    if units.n_unique() > 1:
        raise DataError(
            f"column {name!r} mixes the units {' and '.join(units.unique().sort())}; "
            "convert its values to one"
        )
    if (units == "%").any():
        cells.notes.append(("number_format", f"column {name!r} is read in percent: 5% is 5"))
    readings = {mark: _parse(text, mark).gather(codes) for mark in _MARKS.values()}
    text = text.gather(codes)
    mark = _MARKS[decimal] if decimal else _decimal_mark(cells, name, text, readings)
    if (failed := readings[mark].is_null() & text.is_not_null()).any():
        row = first(failed)
        if any(other[row] is not None for other in readings.values()):
            raise DataError(
                f"{cells.cite(name, row)}{whose(row)} is not a number with the decimal mark "
                f"{mark!r}; write the column one way, or set `decimal`"
            )
        raise DataError(
            f"{cells.cite(name, row)}{whose(row)} is not a number; correct the cell or empty it"
        )
    if not readings["."].equals(readings[","]):
        cells.settled.marks[name.casefold()] = mark
    return readings[mark]


def is_number(text: pl.Series) -> pl.Series:
    """Which cells are numbers in some spelling; null for those that stand for no value."""
    bare, _ = _bare(text)
    found = _parse(bare, ".").is_not_null() | _parse(bare, ",").is_not_null()
    return found.set(bare.is_null(), None)


def is_settled(head: pl.Series, values: pl.Series) -> bool:
    """Whether `values` that were read with a decimal point, and start as `head`, are right."""
    if not head.str.contains(_EITHER_WAY).all():
        return True
    # Whole values alone prove nothing: a late 1.000 may be a thousand.
    return bool((values.fill_nan(None).abs() >= 1000).any())


def _settle_point(cells: Cells, values: pl.Series) -> None:
    """Record the decimal point if the first values show one, which is enough for a habit."""
    if (values.head(100_000).cast(pl.Float64) % 1 > 0).any():
        cells.settled.marks[values.name.casefold()] = "."


def _without_missing(text: pl.Series, values: pl.Series) -> pl.Series | None:
    """The text with null for the likes of NA, if all its other cells gave `values`."""
    if values.null_count() == text.null_count():
        return text
    failed = values.is_null() & text.is_not_null()
    rest = text.filter(failed)
    if any(_bare(part.unique())[0].count() for part in (rest.head(1000), rest)):
        return None
    return text.set(failed, None)


def _has_point(text: pl.Series) -> pl.Series:
    return text.str.contains(".", literal=True).fill_null(False)


def _with_plain_commas(text: pl.Series) -> pl.Series | None:
    """The numbers, if an early cell such as 1,5 proves a decimal comma and none needs tidying."""
    if not text.head(1000).str.contains(r"(?-u)^[+-]?\d+,(\d\d?|\d{4,})$").any():
        return None
    if _has_point(text).any():
        return None
    parsed = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    numbers = text.to_frame().select(parsed).to_series()
    return numbers.fill_nan(None) if _without_missing(text, numbers) is not None else None


def _reads_either_way(text: pl.Series, values: pl.Series) -> bool:
    # One plain cell settles it, and the first few nearly always hold one.
    if not text.head(1000).str.contains(_EITHER_WAY).all():
        return False
    if (values.abs() >= 1000).any() or not _has_point(text).any():
        return False
    return bool(text.str.contains(_EITHER_WAY).all())


def _bare(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Cells with a leading minus and no currency or percent sign, and the signs that they had."""
    text = column.str.replace_all(r"\p{No}", "?")  # A footnote's raised 1 is no digit.
    text = trimmed(text.str.normalize("NFKC")).str.to_lowercase()
    text = text.set(text.is_in(_MISSING).fill_null(False), None)
    units = text.str.extract(_UNIT, 0).drop_nulls()
    text = (
        text.str.replace(rf"^([-+(\u2212]?) ?{_UNIT} ?| ?{_UNIT}(\)?)$", "${1}${2}")
        .str.replace_all("[\u2212\u2013]", "-")
        .str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-${1}${2}")
    )
    return text, units


def _parse(text: pl.Series, mark: str) -> pl.Series:
    """Null where a cell does not fit. Groups have three digits, or two as in India."""
    group = "[ '\u2019,]" if mark == "." else "[ '\u2019.]"
    digit = "[0-9]"
    thousands = rf"[1-9]{digit}{{0,2}}({group}{digit}{{3}})+"
    lakhs = rf"[1-9]{digit}?({group}{digit}{{2}})+{group}{digit}{{3}}"
    number = rf"({digit}*|{thousands}|{lakhs})([{mark}]{digit}*)?(e[+-]?{digit}+)?"
    fits = pl.first().str.contains(rf"^[+-]?({number}|inf|infinity)$")
    plain = pl.first().str.replace_all(group, "").str.replace(",", ".", literal=True)
    parsed = pl.when(fits).then(plain.cast(pl.Float64, strict=False))
    return text.to_frame().select(parsed).to_series()


def _decimal_mark(cells: Cells, name: str, text: pl.Series, readings: dict[str, pl.Series]) -> str:
    point, comma = readings["."], readings[","]
    if point.null_count() != comma.null_count():
        return "." if point.null_count() < comma.null_count() else ","
    differs = (point != comma).fill_null(False)
    if not differs.any() or not point.is_null().equals(comma.is_null()):
        return "."
    if habit := habit_of(cells.earlier.marks, name):
        row = first(differs)
        note = f"{cells.cite(name, row)} is read as {readings[habit][row]:g}, like earlier numbers"
        cells.notes.append(("number_format", note))
        return habit

    # Every mark stands before three digits, so only habit tells the readings apart. Decimals
    # are padded to one length or lose their trailing zeros; thousands do neither.
    marked = text.filter(differs)
    mark = "." if "." in marked[0] else ","
    has_small = (point.filter(~differs) != 0).any()
    looks_grouped = has_small and (marked.str.ends_with("0").any() or marked.n_unique() >= 10)
    if marked.str.contains(mark, literal=True).all():
        if mark == "," and cells.separator == ",":
            where = cells.cite(name, first(differs))
            cells.notes.append(
                ("number_format", f"{where} is read as thousands; else set `decimal=comma`")
            )
            return "."
        if mark == ("," if cells.separator == ";" else ".") and not looks_grouped:
            return mark
    row = first(differs)
    raise DataError(
        f"{cells.cite(name, row)} could be {point[row]:g} or {comma[row]:g}; set "
        "`decimal=point` for the first or `decimal=comma` for the second"
    )
