"""The names of a sheet's columns, which merged cells may spread over two rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, zip_longest

import polars as pl

from forepanel._columns import has_column, is_time_name, is_usual_name
from forepanel._files import spellings
from forepanel._files.cells import Cells, quoted
from forepanel._files.layout import is_value
from forepanel.errors import DataError

HEAD_ROWS = 200
"""The header is looked for in this many rows."""

Records = Sequence[Sequence[str]]
HeaderFinder = Callable[[Records], int]

# More rows of values than this above the first row of words are data, not export details.
_MAX_DETAIL_ROWS = 10

_YEAR = re.compile(r"(19|20)\d\d")
_SERIAL = re.compile(r"[345]\d{4}")  # A spreadsheet's day that lost its format.
_STEP = re.compile(r"(?:d|day|t|p|period|step|w|wk|week|m|month)?[ _]?(\d{1,4})", re.IGNORECASE)


def read_header(records: Records, find: HeaderFinder) -> tuple[int, list[str], bool]:
    """The header's last row, its cells, and whether there is other text above it."""
    found = None
    for at in range(1, min(len(records), 2 * _MAX_DETAIL_ROWS)):
        if joined := _joined(records[at - 1], records[at]):
            with suppress(DataError):
                if find([*records[: at - 1], [], joined, *records[at + 1 :]]) == at:
                    found = at, joined, at - 1
                    break
    if found is None:
        at = find(records)
        found = at, list(records[at]), at
    at, header, start = found
    return at, header, any(cell.strip() for record in records[:start] for cell in record)


def find_header(records: Records, known: Sequence[str] = ()) -> int:
    """Which of a sheet's first records names the columns. Some of the names may be `known`."""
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

    def is_name(cell: str) -> bool:
        return is_usual_name(cell) or has_column(known, cell)

    def merit(i: int) -> tuple[int, int, bool]:
        return len(rows[i]), sum(map(is_name, rows[i])), not any(map(is_value, rows[i]))

    def spans_times(cells: list[str], rivals: list[list[str]]) -> bool:
        """Whether times run across a row. `rivals` are the headers above that are as wide."""
        if any(not any(map(is_value, rival)) for rival in rivals):
            return False
        times = times_across(cells)
        others = [cell for cell in cells if cell not in times]
        if all(map(str.isdigit, times)) and rivals:
            return False
        # One date, or a few small numbers in a row, may as well be data.
        if len(times) == 1 or (len(times) < 8 and all(len(time) < 4 for time in times)):
            is_known = any(has_column(known, cell) for cell in others)
            return bool(times and others) and (is_known or all(map(is_name, others)))
        return sum(map(is_value, others)) < len(times)

    candidates: list[int] = []
    for n_above, (i, cells) in enumerate(wide_enough.items()):
        rivals = [rows[above] for above in candidates if len(rows[above]) >= len(cells) - 1]
        has_time = not candidates and len(cells) > 2 and any(map(is_time_name, cells))
        if not any(map(is_value, cells)) or has_time or spans_times(cells, rivals):
            candidates.append(i)
        elif n_above >= _MAX_DETAIL_ROWS or (candidates and len(cells) >= usual):
            break
    if candidates:
        return max(candidates, key=merit)
    widest = max(wide_enough.values(), key=len)
    start = quoted(", ".join(widest))
    raise DataError(
        f"the file has no header: it starts with {start}; add a first row of column names, such as "
        "id,date,y"
    )


def times_across(names: Sequence[str]) -> dict[str, str]:
    """The names that are dates, or that count years or steps, with the time that each spells."""
    numbered = [name for name in names if re.search(r"\d", name)]
    if not numbered:
        return {}
    is_date = spellings.is_date(pl.Series([name.strip() for name in numbered]))
    if is_date.any():
        return {name: name for name, fits in zip(numbered, is_date, strict=True) if fits}
    serials = [name for name in numbered if _SERIAL.fullmatch(name)]
    if len(serials) > 2 and all(0 < int(b) - int(a) < 93 for a, b in pairwise(serials)):
        return {name: name for name in serials}
    steps = {name: int(step[1]) for name in numbered if (step := _STEP.fullmatch(name.strip()))}
    counts = sorted(steps.values())
    is_long = len(counts) > 2 or all(_YEAR.fullmatch(name) for name in steps)
    if steps and is_long and counts == list(range(counts[0], counts[0] + len(counts))):
        return {name: str(step) for name, step in steps.items()}
    return {}


def is_part_of_year(name: str) -> bool:
    """Whether a name is a month or a quarter without its year."""
    return re.fullmatch(rf"({spellings.MONTH})\.?|(q|qtr ?)[1-4]", name.strip().lower()) is not None


def named_cells(cells: Cells, header: Sequence[str], place: str) -> Cells:
    """The columns up to the last one that has a name, each under its own."""
    given = [" ".join(cell.split()) for cell in header]
    while not given[-1]:
        given.pop()
    names = [name or f"column_{i + 1}" for i, name in enumerate(given)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        start = names.index(name)
        if "" in given[start : names.index(name, start + 1)]:
            raise DataError(
                f"{place}: a second table starts to the right, in column "
                f"{names.index(name, start + 1) + 1}; keep one table in a file or sheet"
            )
        raise DataError(f"{place}: {count} columns are named {name!r}; give each its own name")
    return replace(cells, frame=cells.frame.select(pl.nth(i).alias(n) for i, n in enumerate(names)))


def _joined(upper_row: Sequence[str], lower_row: Sequence[str]) -> list[str] | None:
    """One header from two rows, if a cell of the upper spans several of the lower."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper_row, lower_row, fillvalue="")]
    upper, lower = [a for a, _ in pairs], [b for _, b in pairs]
    spans = list(upper)  # A merged cell has its text in its first column only.
    for i in range(1, len(spans)):
        spans[i] = spans[i] or spans[i - 1]
    counts = Counter(filter(None, lower))
    is_yearly = [
        bool(_YEAR.fullmatch(span)) and is_part_of_year(cell)
        for span, cell in zip(spans, lower, strict=True)
    ]
    if sum(is_yearly) < 2:
        is_spanned = any(s and b and not a for s, (a, b) in zip(spans, pairs, strict=True))
        is_incomplete = any(a and not b for a, b in pairs) or max(counts.values(), default=0) > 1
        if not (is_spanned and is_incomplete) or sum(map(bool, upper)) < 2:
            return None
        values = [cell for cell in lower if is_value(cell)]
        if values and (len(values) < 2 or len(times_across(values)) < len(values)):
            return None
    names = []
    for (above, cell), span, has_year in zip(pairs, spans, is_yearly, strict=True):
        is_shared = has_year or (counts[cell] > 1 and span)
        names.append(f"{span} {cell}" if is_shared else cell or above)
    return names
