"""Wide tables: a column for each time or for each series, stacked into one row for each cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import narwhals as nw
import polars as pl

from forepanel import _columns
from forepanel._columns import Columns, has_column, listed, match_column
from forepanel._files.cells import Cells, trimmed
from forepanel._files.header import is_part_of_year, times_across
from forepanel._files.ids import folded
from forepanel._files.kinds import stand_ins
from forepanel._files.layout import TOTAL, body
from forepanel._files.outline import ONLY_TOTAL
from forepanel._labels import as_id_col
from forepanel.errors import DataError

_QUARTER = re.compile(r"(?i)(?<![a-z])(q|qtr|quarter) ?[1-4]|[1-4]q")
_SUMMARY = re.compile(rf"{TOTAL}|\b(ytd|avg|average|mean|h[12])\b|^(fy ?)?\d{{4}}$|^fy ?\d\d$")
# Beside such a column, the others are more likely one series and its covariates.
_COVARIATE = re.compile(r"(?i)price|cost|promo|discount|holiday|\btemp(erature)?\b|footfall")


@dataclass(frozen=True)
class Request:
    """What the caller says of the columns. Names that a wide file lacks go to its new columns."""

    ids: tuple[str, ...]
    time: str | None
    target: str | None
    numeric: Sequence[str]
    groups: Sequence[str]
    is_wide: bool  # Else the layout is inferred.

    def without(self, names: Sequence[str]) -> Request:
        """This request, with the parts of those `names` left to be inferred."""
        return replace(
            self,
            ids=() if any(name in names for name in self.ids) else self.ids,
            time=None if self.time in names else self.time,
            target=None if self.target in names else self.target,
        )


@dataclass(frozen=True)
class Spread:
    """How a wide table becomes a long one."""

    columns: Columns  # Of the long table.
    across: str  # The one of them that the header holds.
    headings: dict[str, str]  # Each column of values, and what it puts in `across`.
    year: str | None = None  # The column that completes headings such as Jan.

    def stack(self, cells: Cells) -> Cells:
        """A row for each cell of values."""
        values, n_rows = cells.stacked(list(self.headings), self.columns.target), len(cells.frame)
        position = pl.int_range(len(values.frame), eager=True)
        heading = pl.Series(self.across, list(self.headings.values())).gather(position // n_rows)
        kept = cells.frame[[name for name in cells.frame.columns if name not in self.headings]]
        frame = kept[position % n_rows] if kept.width else pl.DataFrame()
        if self.year:
            heading += " " + trimmed(frame[self.year].cast(pl.String))
        return replace(values, frame=frame.hstack([heading, *values.frame]))


def find_spread(cells: Cells, request: Request) -> Spread | None:
    """None for a long table."""
    names = cells.frame.columns
    if request.target and has_column(names, request.target) and not request.is_wide:
        return None
    has_time = request.time is not None and has_column(names, request.time)
    spread = (None if has_time else _times_across(cells, request)) or _series_across(cells, request)
    if spread:
        part = "time" if spread.across == spread.columns.time else "series"
        note = (
            f"the table is wide, with a column for each {part}: {listed(list(spread.headings), 3)}"
        )
        cells.notes.append(("wide_table", note))
    return spread


def _times_across(cells: Cells, request: Request) -> Spread | None:
    names = cells.frame.columns
    free = [name for name in names if name not in (*request.numeric, *request.groups)]
    headings, year = times_across(free), None
    if len(months := list(filter(is_part_of_year, free))) > 3 and not headings:
        year = next((name for name in free if re.search(r"(?i)\b(year|yr)\b|_year", name)), None)
        if year is None and not any(map(_columns.is_time_name, free)):
            raise DataError(
                f"{listed(months, 3)} have no year; add it to each name, as in 'Jan 2024', or add "
                "a column 'year'"
            )
        headings = {name: name for name in months} if year else {}
    others = [name for name in free if name not in headings and name != year]
    is_counted = all(time.isdigit() for time in headings.values())  # These could be series' ids.
    if not headings or (is_counted and any(_holds_times(cells, name) for name in others)):
        return None
    if len(headings) == 1 and any(map(_columns.is_time_name, others)):
        return None

    start, end = (names.index(name) for name in (next(iter(headings)), next(reversed(headings))))
    quarters = [name for name in headings if _QUARTER.search(name)]
    totals = [
        name for name in others if names.index(name) > start and _SUMMARY.search(name.lower())
    ]
    totals += [name for name in others if name not in totals and re.search(ONLY_TOTAL, name)]
    totals += quarters if len(quarters) < len(headings) else []
    if totals:
        cells.notes.append(
            ("totals_skipped", f"columns of totals are left out: {listed(totals, 5)}")
        )
    headings = {name: time for name, time in headings.items() if name not in totals}
    others = _others(others, totals)
    if odd := [name for name in others if start < names.index(name) < end]:
        raise DataError(
            f"column {odd[0]!r} stands among the dates but is none; correct its name or delete it"
        )
    if odd := [name for name in others if names.index(name) > end and re.match(r"\d", name)]:
        raise DataError(f"column {odd[0]!r} is not a date like those before it; correct its name")

    ids = tuple(match_column(names, name, "id_col") for name in request.ids)
    ids = ids or _row_ids(cells, others, request.groups, year, start)
    time = _new_name(names, request.time, "ds")
    unused = tuple(name for name in others if name not in ids)
    columns = Columns(as_id_col(ids), time, _new_name(names, request.target, "y"), unused)
    return Spread(columns, time, headings, year)


def _holds_times(cells: Cells, name: str) -> bool:
    return _columns.is_time_name(name) or stand_ins(cells.frame[[name]]).dtypes[0].is_temporal()


def _row_ids(
    cells: Cells, free: list[str], groups: Sequence[str], year: str | None, start: int
) -> tuple[str, ...]:
    """The fewest labels that tell the rows apart, where each row is a series."""
    names = cells.frame.columns
    judged = stand_ins(cells.frame, settled=set(names) - {*free, *groups, year})
    labels = [name for name in free if names.index(name) < start and judged[name].count()]
    texts = [n for n in labels if not judged[n].dtype.is_numeric() or _columns.is_id_name(n)]
    labels = texts or labels
    if not labels:
        return ()
    frame = judged[[name for name in names if name in (*labels, *groups, year)]]
    frame = frame.with_columns(folded(c) for c in frame if c.dtype == pl.String)
    clock = year or _new_name(names, None, "ds")
    frame = frame if year else frame.with_columns(pl.lit(0).alias(clock))
    named = [name for name in labels if _columns.is_id_name(name)] or labels[:1]
    candidates = [name for name in frame.columns if name != clock]
    ids = _columns.fewest_ids(nw.from_native(frame, eager_only=True), candidates, clock, named)
    return ids if set(ids) - set(groups) or len(ids) > 1 else (*ids, named[0])


def _series_across(cells: Cells, request: Request) -> Spread | None:
    names = cells.frame.columns
    ids = [match_column(names, name, "id_col") for name in request.ids if has_column(names, name)]
    new = [name for name in request.ids if not has_column(names, name)]
    is_renamed = len(new) == 1 and request.target is not None  # The names of an earlier reading.
    if not (request.is_wide or is_renamed) and (request.ids or request.target):
        return None
    taken = [*ids, *request.numeric, *request.groups]
    free = [name for name in names if name not in taken]
    measures = [name for name in free if _columns.is_target_name(name) or _COVARIATE.search(name)]
    is_one_measure = len(measures) > 1 and len({re.split(r"[\W_]", n)[-1] for n in measures}) == 1
    if not request.is_wide and ((measures and not is_one_measure) or len(free) < 3 - is_renamed):
        return None

    judged = stand_ins(cells.frame)
    frame = nw.from_native(judged, eager_only=True)
    if request.time:
        time = match_column(names, request.time, "time_col")
    else:
        time = _columns.columns_by_name(names).get("time_col") or _columns.find_time(frame, free)
    free = [name for name in free if name != time]
    series = [name for name in free if _is_series(frame[name], is_renamed)]
    labels = _others(free, series)
    if request.is_wide and not ids and judged[time].is_duplicated().any():
        ids = list(_columns.find_ids(frame, labels, time, request.groups))
    if not request.is_wide:
        n_plain = len(list(islice((n for n in series if not _columns.is_flag(frame[n])), 2)))
        if not (series if is_renamed else n_plain > 1) or any(map(_columns.is_id_name, labels)):
            return None
        if not ids and body(cells.frame)[time].drop_nulls().is_duplicated().any():
            return None
    if not series:
        raise DataError(f"`layout=wide` needs columns of numbers; the columns are {listed(names)}")
    across = _new_name(names, next(iter(new), None), "unique_id")
    unused = tuple(name for name in labels if name not in ids)
    target = _new_name(names, request.target, "y")
    return Spread(
        Columns(as_id_col([*ids, across]), time, target, unused), across, {n: n for n in series}
    )


def _others(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    unwanted = set(taken)
    return [name for name in names if name not in unwanted]


def _is_series(column: nw.Series[Any], may_be_constant: bool) -> bool:
    if _columns.is_measurement(column) or column.null_count() == len(column):
        return True
    # "North Store" heads a series, though it ends like the name of an id.
    has_id_name = _columns.is_id_name(column.name) and re.search(
        r"[ _](?!id$)", column.name.lower()
    )
    varies = may_be_constant or column.n_unique() > 1
    return bool(has_id_name) and column.dtype.is_numeric() and varies


def _new_name(names: Sequence[str], wanted: str | None, usual: str) -> str:
    name = wanted or usual
    while name in names:
        name += "_"
    return name
