"""From a path to a typed long table."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import narwhals as nw
import polars as pl

from forepanel._columns import Columns, columns_by_name, infer_columns, match_column
from forepanel._files.cells import Cells, distinct_labels, first, trimmed
from forepanel._files.dates import read_times
from forepanel._files.delimited import HeaderFinder, read_delimited
from forepanel._files.kinds import stand_in
from forepanel._files.layout import body, find_header, find_remarks, without_empty
from forepanel._files.numbers import read_numbers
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
    id_col: str | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    numeric: Sequence[str] = (),
    labels: Sequence[str] = (),
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a long table. `numeric` and `labels` name further columns, of numbers and of text."""
    try:
        cells = without_empty(_read_cells(path, encoding))
        numeric = [match_column(cells.frame.columns, name, "covariates") for name in numeric]
        given = {"id_col": id_col, "time_col": time_col, "target_col": target_col}
        labels = [match_column(cells.frame.columns, name, "group_cols") for name in labels]
        columns = _find_columns(cells.frame, given, [*numeric, *labels])
        cells, times = _dated_rows(cells, columns, date_format)
        ids = [] if columns.id is None else [_read_ids(cells, columns.id)]

        def whose(row: int) -> str:
            return "".join(f" of series {of[row]!r}" for of in ids) + f" at {times[row]}"

        values = [read_numbers(cells, name, decimal, whose) for name in (columns.target, *numeric)]
        if values[0].count() == 0:
            raise DataError(f"column {columns.target!r} is empty; choose another with `target_col`")
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return Table(cells.frame.with_columns(*ids, times, *values), columns, cells.notes)


def read_future(
    path: Path,
    like: Columns,
    names: Sequence[str],
    *,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """Read the columns `names` by time and, if the file has one, by id. All take their names
    in the history, whose columns are `like`."""
    try:
        cells = without_empty(_read_cells(path, encoding))
        present = cells.frame.columns
        time = match_column(present, like.time, "time_col")
        found = [match_column(present, name, "known_future") for name in names]
        cells, times = _dated_rows(cells, Columns(None, time, found[0], ()), date_format)
        columns = {like.time: times}
        if like.id is not None and like.id.casefold() in map(str.casefold, present):
            columns[like.id] = _read_ids(cells, match_column(present, like.id, "id_col"))
        for name, own in zip(names, found, strict=True):
            columns[name] = read_numbers(cells, own, decimal, lambda row: f" at {times[row]}")
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return pl.DataFrame(columns)


def _read_cells(path: Path, encoding: str | None, find: HeaderFinder = find_header) -> Cells:
    """Choose the source by the file's first bytes, which tell more than its name."""
    try:
        # A pipe can be read only once.
        source: Path | bytes = path if path.is_file() else path.read_bytes()
        if _start(source)[:2] == _GZIP:
            source = gzip.decompress(source if isinstance(source, bytes) else source.read_bytes())
        if _start(source) in _WORKBOOKS:
            raise DataError("workbooks and zip files cannot be read; save the table as CSV")
        if _start(source) == _PARQUET:
            return _read_parquet(source)
        return read_delimited(source, encoding, find)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"the gzip file is damaged ({error}); copy it again") from None
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise DataError(f"{reason}; give the path of a CSV, TSV or Parquet file") from None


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


def _find_columns(
    frame: pl.DataFrame, given: dict[str, str | None], taken: Sequence[str]
) -> Columns:
    named = columns_by_name(frame.columns, taken=taken, **given)
    if len(named) < len(given):
        # Of the columns with a part already, only the time's content is looked at, as it is.
        settled = {*named.values(), *taken}
        frame = pl.DataFrame([c if c.name in settled else stand_in(c) for c in body(frame)])
    return infer_columns(nw.from_native(frame, eager_only=True), taken=taken, **given)


def _dated_rows(cells: Cells, columns: Columns, date_format: str | None) -> tuple[Cells, pl.Series]:
    """The rows of data and their times. Any other row without a time is an error."""
    times = read_times(cells, columns.time, date_format)
    if not times.has_nulls():
        return cells, times
    if times.count():
        remarks = find_remarks(cells, columns.time, columns.target, times.is_null())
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
    ids = cells.frame[name]
    if ids.dtype == pl.String:
        distinct = distinct_labels(ids)
        bare = trimmed(distinct)
        looks = bare.str.normalize("NFC").str.replace_all(r"\s", " ")
        if looks.n_unique() < bare.n_unique():
            bare = looks.zip_with(looks.is_duplicated(), bare)
        if not bare.equals(distinct):
            ids = ids.replace(distinct, bare)
            note = f"ids of {name!r} are trimmed, and those that look the same are one series"
            cells.notes.append(("ids_tidied", note))
    if ids.has_nulls():
        raise DataError(
            f"{cells.place(first(ids.is_null()))}: column {name!r} is empty; give every row its "
            "series' id"
        )
    return ids
