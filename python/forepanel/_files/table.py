"""From a path to a typed long table."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import narwhals as nw
import polars as pl

from forepanel._columns import (
    Columns,
    has_column,
    infer_columns,
    is_id_name,
    listed,
    match_column,
    named_columns,
    wanted_ids,
)
from forepanel._files.cells import Cells, first
from forepanel._files.dates import read_times
from forepanel._files.delimited import Shortcut, read_delimited
from forepanel._files.header import HeaderFinder, find_header
from forepanel._files.kinds import stand_ins
from forepanel._files.layout import TOTAL, find_remarks, note_rows, without_empty
from forepanel._files.numbers import read_numbers
from forepanel._files.outline import read_labels, require_ids, tidy_ids, without_totals
from forepanel._files.wide import Request, Spread, find_spread
from forepanel._files.workbook import read_workbook
from forepanel._labels import as_id_col, join_id
from forepanel.errors import DataError

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_PANDAS_INDEX = "__index_level_0__"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    """A file's rows. Ids stay as they are written, and unused columns as they were read."""

    frame: pl.DataFrame
    columns: Columns
    notes: list[tuple[str, str]]  # (code, message) for each thing left out or assumed.


def read_table(
    path: Path,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    numeric: Sequence[str] = (),
    labels: Sequence[str] = (),
    layout: Literal["long", "wide"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a long or wide table as a long one.

    `numeric` and `labels` name further columns, of numbers and of groups. A wide table's new
    columns take the given names that it lacks, so those of an earlier reading serve any layout.
    """

    def shortcut(header: list[str]) -> tuple[str, str] | None:
        try:
            roles = named_columns(header, id_col, time_col, target_col, numeric, labels)[0]
        except DataError:
            return None
        is_plain = (
            layout != "wide" and decimal != "comma" and {"time_col", "target_col"} <= set(roles)
        )
        return (roles["time_col"], roles["target_col"]) if is_plain else None

    try:
        find = partial(find_header, known=wanted_ids((), id_col))
        cells = without_empty(_read_cells(path, encoding, find, sheet, shortcut))
        names = cells.frame.columns
        request = Request(
            wanted_ids(names, id_col),
            time_col,
            target_col,
            [match_column(names, name, "covariates") for name in numeric],
            [match_column(names, name, "group_cols") for name in labels],
            layout == "wide",
        )
        spread = None if layout == "long" else find_spread(cells, request)
        columns = spread.columns if spread else _find_columns(cells.frame, request)
        cells = _read_rows(cells, columns, spread, request, date_format, decimal)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return Table(cells.frame, columns, cells.notes)


def read_future(
    path: Path,
    like: Columns,
    names: Sequence[str],
    *,
    notes: list[tuple[str, str]] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """Read the columns `names` by time and by the ids that the file has; a single one may be wide.

    All take their names in the history, whose columns are `like`. `notes` gets those on the file.
    """
    try:
        cells = without_empty(
            _read_cells(path, encoding, partial(find_header, known=like.ids), sheet)
        )
        present = cells.frame.columns
        ids = [name for name in like.ids if has_column(present, name)]
        request, spread = Request(like.ids, like.time, names[0], (), (), False), None
        if len(names) == 1 and not has_column(present, names[0]):
            is_dated = has_column(present, like.time)
            spread = find_spread(cells, request if is_dated else replace(request, ids=tuple(ids)))
        if spread and (spread.across == spread.columns.time or len(spread.headings) > 1):
            columns, own = spread.columns, list(names)
            ids = [name for name in like.ids if has_column(columns.ids, name)]
        else:
            own, spread = [match_column(present, name, "known_future") for name in names], None
            keys = as_id_col([match_column(present, name, "id_col") for name in ids])
            columns = Columns(keys, match_column(present, like.time, "time_col"), own[0], ())
        cells = _read_rows(
            cells, columns, spread, replace(request, numeric=own[1:]), date_format, decimal
        )
    except DataError as error:
        raise DataError(f"{path}: {error}".replace("`sheet`", "`future_sheet`")) from None
    if notes is not None:
        notes += [(code, f"{path}: {message}") for code, message in cells.notes]
    frame = cells.frame
    return pl.DataFrame(
        {
            name: frame[match_column(frame.columns, name, "future")]
            for name in (*ids, like.time, *names)
        }
    )


def _read_rows(
    cells: Cells,
    columns: Columns,
    spread: Spread | None,
    request: Request,
    date_format: str | None,
    decimal: str | None,
) -> Cells:
    """The rows of data in long form, with their ids, times and numbers parsed."""
    ids = [name for name in columns.ids if name in cells.frame]
    values = list(spread.headings) if spread else [columns.target]
    clock = [
        name for name in (columns.time, spread and spread.year) if name and name in cells.frame
    ]
    cells, has_totals = read_labels(cells, ids, values, times=clock, groups=request.groups)
    if spread:
        cells = spread.stack(_filled_rows(cells, values, clock, ids))
    cells, times = _dated_rows(cells, columns, date_format)
    require_ids(cells, columns.ids)

    def whose(row: int) -> str:
        own = [str(cells.frame[name][row]) for name in columns.ids]
        series = join_id(own) if len(own) > 1 else "".join(own)
        return (f" of series {series!r}" if own else "") + f" at {times[row]}"

    numbers = [
        read_numbers(cells, name, decimal, whose) for name in (columns.target, *request.numeric)
    ]
    if not any(column.count() for column in numbers[:1]):
        raise DataError(f"column {columns.target!r} is empty; choose another with `target_col`")
    cells = replace(cells, frame=cells.frame.with_columns(times, *numbers))
    if columns.ids and (has_totals or spread):
        cells = without_totals(
            cells, columns.ids, [columns.time], columns.target, is_wide=bool(spread)
        )
    if spread and not request.numeric:  # An empty cell is a row that a long table would not have.
        series = cells.frame[list(columns.ids)]
        cells = cells.without(cells.frame[columns.target].is_null())
        if columns.ids and len(series) > len(cells.frame):
            empty = series.join(cells.frame[list(columns.ids)], on=columns.ids, how="anti").unique(
                maintain_order=True
            )
            if len(empty):
                shown = listed(["/".join(map(str, row)) for row in empty.rows()], 5)
                cells.notes.append(
                    ("columns_unused", f"series without values are left out: {shown}")
                )
    return cells


def _filled_rows(
    cells: Cells, values: Sequence[str], clock: Sequence[str], ids: Sequence[str]
) -> Cells:
    """A wide table without its totals over time, and rows of words such as units or footers."""
    frame = cells.frame
    text = pl.all().cast(pl.String)
    if not clock:
        is_words = ~frame[list(values)].select(
            pl.any_horizontal(text.str.contains(r"\d"))
        ).to_series().fill_null(False)
        note_rows(cells, is_words, "no numbers")
        is_total = (
            frame[list(ids)].select(pl.any_horizontal(text.is_null())).to_series()
            if ids
            else is_words
        )
        others = [name for name in frame.columns if name not in values]
        if ids:
            is_total &= (
                frame[others]
                .select(pl.any_horizontal(text.str.contains(TOTAL)))
                .to_series()
                .fill_null(False)
                & ~is_words
            )
            note_rows(cells, is_total, "a total")
        return cells.without(is_words | is_total)
    undated = ~frame[clock[0]].cast(pl.String).str.contains(r"\d").fill_null(False)
    undated |= frame[clock[0]].cast(pl.String).str.contains(TOTAL).fill_null(False)
    if not undated.any():
        return cells
    anything = frame[list(values)].select(pl.coalesce(pl.all()).alias(values[0]))
    whole = replace(cells, frame=frame.with_columns(anything))
    return cells.without(find_remarks(whole, clock[0], values[0], undated))


def _read_cells(
    path: Path,
    encoding: str | None,
    find: HeaderFinder = find_header,
    sheet: str | None = None,
    shortcut: Shortcut | None = None,
) -> Cells:
    """Choose the source by the file's first bytes, which tell more than its name."""
    try:
        # A pipe can be read only once.
        source: Path | bytes = path if path.is_file() else path.read_bytes()
        if _start(source)[:2] == _GZIP:
            source = gzip.decompress(source if isinstance(source, bytes) else source.read_bytes())
        if _start(source) in _WORKBOOKS:
            return read_workbook(source, sheet, find)
        if _start(source) == _PARQUET:
            return _read_parquet(source)
        return read_delimited(source, encoding, find, shortcut)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"the gzip file is damaged ({error}); copy it again") from None
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise DataError(f"{reason}; give the path of a CSV, Excel or Parquet file") from None


def _start(source: Path | bytes) -> bytes:
    if isinstance(source, bytes):
        return source[:4]
    with source.open("rb") as file:
        return file.read(4)


def _read_parquet(source: Path | bytes) -> Cells:
    try:
        frame = pl.read_parquet(
            source.absolute() if isinstance(source, Path) else source, glob=False
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).splitlines()[0]
        raise DataError(f"the Parquet file is damaged ({reason}); copy it again") from None
    if frame.schema.get(_PANDAS_INDEX) == pl.Int64:
        frame = frame.drop(_PANDAS_INDEX)
    return Cells(frame, lambda row: f"row {row + 1}")


def _find_columns(frame: pl.DataFrame, request: Request) -> Columns:
    given = request.ids, request.time, request.target
    roles, ids, taken = named_columns(frame.columns, *given, request.numeric, request.groups)
    if len(roles) < len(given):
        # Of the columns with a part already, only the time's content is looked at, as it is.
        settled = {*roles.values(), *ids, *taken}
        free = [name for name in frame.columns if name not in settled]
        if len(roles) == 2 and not ids and len(free) == 1 and is_id_name(free[0]):
            settled.update(
                free
                if frame[free[0]].head(1000).cast(pl.String).str.contains(r"^\p{L}").any()
                else ()
            )
        frame = stand_ins(frame, settled)
    try:
        return infer_columns(
            nw.from_native(frame, eager_only=True),
            id_col=request.ids,
            time_col=request.time,
            target_col=request.target,
            taken=request.numeric,
            groups=request.groups,
        )
    except DataError as error:
        if str(error).startswith("several columns could be the target"):
            raise DataError(f"{error}, or read each as a series with `layout=wide`") from None
        raise


def _dated_rows(cells: Cells, columns: Columns, date_format: str | None) -> tuple[Cells, pl.Series]:
    """The rows of data and their times. Any other row without a time is an error."""
    times = read_times(cells, columns.time, date_format)
    if not times.has_nulls():
        return cells, times
    if times.count():
        text = [c.cast(pl.String) for c in cells.frame if c.name in (columns.time, columns.target)]
        remarks = find_remarks(
            replace(cells, frame=cells.frame.with_columns(text)),
            columns.time,
            columns.target,
            times.is_null(),
        )
        cells, times = cells.without(remarks), times.filter(~remarks)
        if not times.has_nulls():
            return cells, times
    row = first(times.is_null())
    if not str(cells.frame[columns.time][row] or "").strip():
        raise DataError(
            f"{cells.place(row)}: column {columns.time!r} is empty; fill it in or delete the row"
        )
    problem = f"does not fit `date_format={date_format}`" if date_format else "is not a date"
    if date_format is None and times.dtype.is_integer():
        problem = "is not a whole step number"
    raise DataError(
        f"{cells.cite(columns.time, row)} {problem}; correct the cell, set `date_format`, or "
        "choose another column with `time_col`"
    )


def _read_ids(cells: Cells, name: str) -> pl.Series:
    ids, _ = tidy_ids(cells, name)
    require_ids(replace(cells, frame=ids.to_frame()), [name])
    return ids
