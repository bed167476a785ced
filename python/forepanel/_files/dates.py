"""The time column: dates in one format for the whole column, or integer steps."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from forepanel._files import spellings
from forepanel._files.cells import Cells, encode, first, habit_of, trimmed
from forepanel.errors import DataError


@dataclass(frozen=True)
class _Count:
    """Dates written as a number of units since an epoch."""

    what: str
    epoch: datetime
    milliseconds: int
    usual: tuple[float, float]  # Numbers that are more likely dates than steps.


_COUNTS = {
    "excel": _Count("a spreadsheet's day", datetime(1899, 12, 30), 86_400_000, (25_569, 60_000)),
    "unix": _Count("seconds since 1970", datetime(1970, 1, 1), 1000, (6e8, 4e9)),
    "unix-ms": _Count("milliseconds since 1970", datetime(1970, 1, 1), 1, (6e11, 4e12)),
}


def read_times(cells: Cells, name: str, date_format: str | None) -> pl.Series:
    """A column as dates, datetimes or integers; null where a cell is none of these."""
    column = cells.frame[name]
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    times, codes = encode_times(cells, name, date_format)
    return times.gather(codes).alias(name)


def encode_times(cells: Cells, name: str, date_format: str | None) -> tuple[pl.Series, pl.Series]:
    """The time of each of a column's distinct spellings, and each cell's position among them."""
    column = cells.frame[name]
    if column.dtype in (pl.Date, pl.Datetime):
        return column, pl.int_range(len(column), eager=True)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        raise DataError(f"column {name!r} holds {column.dtype}, not times; choose another")
    distinct, codes = encode(column)
    if cells.stored is not None and distinct.str.contains(r"^(\D*$|\d{4}-\d\d-\d\d)").all():
        date_format = None  # A workbook's own dates, whatever format shows them.
    return _TimeReader(cells, name, distinct, codes).read(date_format), codes


class _TimeReader:
    def __init__(self, cells: Cells, name: str, distinct: pl.Series, codes: pl.Series) -> None:
        self.cells, self.name, self.codes = cells, name, codes
        self.text = trimmed(distinct.str.normalize("NFKC"))

    def read(self, date_format: str | None) -> pl.Series:
        if date_format is None:
            return self._infer()
        if date_format == "steps":
            return self._steps()
        if date_format in _COUNTS:
            return self._counted(_COUNTS[date_format])
        return self._formatted(date_format)

    def _cite(self, among: pl.Series) -> str:
        """Cite the file's first cell whose spelling is `among` the distinct ones."""
        return self.cells.cite(self.name, first(among.gather(self.codes)))

    def _infer(self) -> pl.Series:
        # The usual exports need no search, which matters when few of their times repeat.
        if (days := spellings.iso_days(self.text)) is not None:
            return days
        if self.text.str.contains(r"(?-u)^\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d$").all():
            times = self.text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
            if not times.has_nulls():
                return _dates_if_whole(times)
        if re.search("week|wk|kw", self.name, re.IGNORECASE):  # Here 2024-05 is not May.
            self.text = self.text.str.replace(r"^((?:19|20)\d\d)[-/. ]?(\d\d)$", "${1}-W${2}")
        numbers = self._numbers()
        if 2 * numbers.count() > self.text.str.contains(r"\d").sum():
            return self._from_numbers(numbers)
        parts = spellings.split_clock(self.text)
        return self._with_clock(self._days(parts["day"]), parts)

    def _numbers(self) -> pl.Series:
        return self.text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    def _steps(self) -> pl.Series:
        return self.text.str.replace(r"[.,]0+$", "").cast(pl.Int64, strict=False)

    def _from_numbers(self, numbers: pl.Series) -> pl.Series:
        known = numbers.is_not_null()
        digits = self.text.set(~known, None).str.replace(r"\.0$", "")
        if digits.str.contains(r"^(19|20)\d\d(\d\d|\d{4}|\.\d\d)$").all():
            days = spellings.plain_days(spellings.words(digits))
            if digits.str.len_chars().max() == 8 and 2 * days.count() > known.sum():
                return days
            if days.count() == known.sum():
                note = f"{self._cite(known)} is read as a year and a month; else set `date_format`"
                self.cells.notes.append(("date_format", note))
                return days
            if digits.str.contains(r"^\d{4}(0[1-9]|[1-4]\d|5[0-3])$").all():
                raise DataError(
                    f"{self._cite(known)} could be a year and a week or a step number; set "
                    "`date_format=%G%V` or `date_format=steps`"
                )
        for option, count in _COUNTS.items():
            if numbers.is_between(*count.usual).all():
                raise DataError(
                    f"{self._cite(known)} could be {count.what} or a step number; set "
                    f"`date_format={option}` or `date_format=steps`"
                )
        return self._steps()

    def _counted(self, count: _Count) -> pl.Series:
        elapsed = self._numbers() * count.milliseconds
        elapsed = elapsed.set(~elapsed.abs().lt(2e14).fill_null(False), None)
        if count.milliseconds > 1000:  # A fraction of a day is rarely exact to the second.
            elapsed = (elapsed / 1000).round() * 1000
        times = pl.lit(count.epoch) + pl.duration(
            milliseconds=pl.lit(elapsed.round()).cast(pl.Int64)
        )
        return _dates_if_whole(pl.select(times.cast(pl.Datetime("us"))).to_series())

    def _formatted(self, layout: str) -> pl.Series:
        if not re.search("%[YyGFDs+]", layout):
            raise DataError(
                f"`date_format` is {layout!r}, which has no year; give a pattern such as "
                f"%d/%m/%Y, or one of steps, {', '.join(_COUNTS)}"
            )
        try:
            if re.search("%-?[HIklRTs+]", layout):
                times = self.text.str.to_datetime(layout, time_unit="us", strict=False)
                return _dates_if_whole(times)
            parts = spellings.split_clock(self.text)
            days = parts["day"]
            # A period stands for its first day.
            if re.search("%[VWU]", layout):
                missing = [] if re.search("%[uwaA]", layout) else ["%u"]
            else:
                missing = [] if re.search("%-?[dejFD]", layout) else ["%d"]
                missing += [] if re.search("%-?[mbBjFD]", layout) else ["%m"]
            read = (days + " 1" * len(missing)).str.to_date(
                " ".join([layout, *missing]), strict=False
            )
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise DataError(f"`date_format` is {layout!r}, which is unusable: {reason}") from None
        # %Y also takes the 24 of 1/2/24, as the year 24.
        return self._with_clock(read.set(read.dt.year().lt(1000).fill_null(False), None), parts)

    def _days(self, text: pl.Series) -> pl.Series:
        tidy = spellings.words(text)
        plain = spellings.plain_days(tidy)
        short = tidy.str.contains(r"^[a-z]{3} \d\d$").fill_null(False)
        if short.sum() > 1 and plain.filter(short).dt.month().n_unique() == 1:
            raise DataError(
                f"{self._cite(short)} could end in a day or a year; write the year in full, or "
                "set `date_format`, such as %b-%y"
            )
        if not plain.has_nulls():
            return plain

        readings = {order: spellings.ordered_days(tidy, order) for order in spellings.ORDERS}
        most = max(days.count() for days in readings.values())
        best = {order: days for order, days in readings.items() if days.count() == most}
        best = self._as_before(best) or best
        # Days vary more than years do, which tells 31/01/24 from 24/01/31.
        year_first = readings["%y/%m/%d"].dt
        if len(best) > 1 and year_first.year().n_unique() > year_first.day().n_unique():
            best.pop("%y/%m/%d", None)
        (order, days), *others = best.items()
        for other_order, other in others:
            if (differs := days.ne_missing(other)).any():
                separator = re.findall(r"[-/.]", str(text.filter(differs).min()))[:1] or [" "]
                one, two = (o.replace("/", separator[0]) for o in (order, other_order))
                if not days.is_null().equals(other.is_null()):
                    raise DataError(
                        f"{self._cite(days.is_not_null() & other.is_null())} reads only as {one}, "
                        f"but {self._cite(days.is_null() & other.is_not_null())} only as {two}; "
                        "write the column one way"
                    )
                raise DataError(
                    f"{self._cite(differs)} reads two ways, and no date in the column settles "
                    f"it; set `date_format={one}` or `date_format={two}`"
                )
        if most and not others:
            self.cells.settled.orders[self.name.casefold()] = order
        return plain.fill_null(days)

    def _as_before(self, readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Of readings that fit the same cells, the one in the order of earlier files."""
        habit = habit_of(self.cells.earlier.orders, self.name) or ""
        for order, days in readings.items():
            if order.lower() == habit.lower() and days.count():
                if not all(days.is_null().equals(other.is_null()) for other in readings.values()):
                    break
                if not all(map(days.equals, readings.values())):
                    part = {"d": "day", "m": "month", "y": "year"}[order[1]]
                    note = f"the dates of {self.name!r} are read {part} first, like earlier ones"
                    self.cells.notes.append(("date_format", note))
                return {order: days}
        return {}

    def _with_clock(self, days: pl.Series, parts: pl.DataFrame) -> pl.Series:
        wall = days.cast(pl.Datetime("us")) + parts["clock"]
        dated = days.is_not_null()
        offsets = parts["offset"].filter(dated)
        # Rows that share one time of day follow the local calendar, whatever their offsets.
        zone = self.cells.earlier.zone
        if offsets.count() == 0 or (not zone and parts["clock"].filter(dated).n_unique() == 1):
            return _dates_if_whole(wall)
        if offsets.has_nulls():
            raise DataError(
                f"{self._cite(dated & parts['offset'].is_null())} has no UTC offset, but other "
                "times do; give one to all or to none"
            )
        shift = pl.select(pl.duration(minutes=pl.lit(parts["offset"]))).to_series()
        instants = (wall - shift).dt.replace_time_zone("UTC")
        if zone:
            return instants
        hours, minutes = divmod(offsets[0], 60)
        if offsets.n_unique() == 1 and minutes == 0 and -12 <= hours <= 14:
            return instants.dt.convert_time_zone(f"Etc/GMT{-hours:+d}") if hours else instants
        self.cells.notes.append(("date_format", f"the times of {self.name!r} are converted to UTC"))
        return instants


def _dates_if_whole(times: pl.Series) -> pl.Series:
    is_whole = times.dtype == pl.Datetime("us") and (times.dt.truncate("1d") == times).all()
    return times.dt.date() if is_whole else times
