"""From a path to cells, whatever the kind of file."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path

import polars as pl

from forepanel._files.cells import Cells
from forepanel._files.delimited import Shortcut, read_delimited
from forepanel._files.header import HeaderFinder, find_header
from forepanel._files.workbook import read_workbook
from forepanel.errors import DataError

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_PANDAS_INDEX = "__index_level_0__"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_cells(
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
