"""A sheet of an Excel or OpenDocument workbook, read as text beside its stored numbers."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from forepanel._columns import listed
from forepanel._files.cells import Cells, first, trimmed
from forepanel._files.header import HEAD_ROWS, HeaderFinder, named_cells, read_header
from forepanel.errors import DataError

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Num": "#NUM!", "Ref": "#REF!"}
# A fraction that is spelled as a stored one would be, and cannot be read as thousands.
_SAME_IF_TYPED = r"(?-u)^-?((0|[1-9]\d*)\.(\d?|\d{3,8})|(0|[1-9]\d{3,})\.\d\d)[1-9]$"
_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+$"


def read_workbook(source: Path | bytes, sheet: str | None, find: HeaderFinder) -> Cells:
    """The table on the named sheet, or on the only visible one that has data."""
    import fastexcel

    try:
        # From bytes the reader goes by the content, not by the file's name.
        book = fastexcel.read_excel(source if isinstance(source, bytes) else source.read_bytes())
        name, notes = (_named(book, sheet), []) if sheet else _only_sheet(book)
        text, stored = _read_sheet(book, name)
    except fastexcel.FastExcelError as error:
        raise DataError(
            f"the file is no readable workbook ({str(error).splitlines()[0]}); if it is a zip "
            "file or has a password, save the table as CSV or as a plain workbook"
        ) from None

    top = [[cell or "" for cell in row] for row in text.head(HEAD_ROWS).rows()]
    at, header, has_title = read_header(top, find)
    body = text[at + 1 :]
    cells = named_cells(
        Cells(body, lambda row: f"row {at + 2 + row}", notes=notes), header, f"row {at + 1}"
    )
    if cells.frame.width < body.width:
        surplus = body[:, cells.frame.width :]
        if (filled := surplus.select(pl.any_horizontal(pl.all().is_not_null())).to_series()).any():
            note = (
                f"cells to the right of the table, as in {cells.place(first(filled))}, are ignored"
            )
            notes.append(("columns_unused", note))
    if has_title:
        notes.append(("rows_skipped", f"the text above the header in row {at + 1} is ignored"))
    stored = stored[at + 1 :, : cells.frame.width]
    stored.columns = cells.frame.columns
    return replace(cells, stored=stored)


def _named(book: ExcelReader, wanted: str) -> str:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise DataError(
        f"`sheet` names {wanted!r}, which is not a sheet; the sheets are {listed(book.sheet_names)}"
    )


def _only_sheet(book: ExcelReader) -> tuple[str, list[tuple[str, str]]]:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0], []
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
    used = [sheet for sheet in sheets if sheet.height]
    tables = [s.name for s in used if s.visible == "visible" and min(s.height, s.width) > 1]
    found = tables or [sheet.name for sheet in used] or book.sheet_names[:1]
    if len(found) != 1:
        raise DataError(f"several sheets have data: {listed(found)}; choose one with `sheet`")
    others = [sheet.name for sheet in used if sheet.name != found[0]]
    note = f"sheet {found[0]!r} is read, and not {listed(others)}; choose another with `sheet`"
    return found[0], [("sheets_skipped", note)] if others else []


def _read_sheet(book: ExcelReader, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every cell as text, and the fractions among them that are stored as numbers."""

    def load(kind: Literal["float", "datetime"]) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()

    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    batch, failures = sheet.to_arrow_with_errors()
    text = pl.DataFrame(batch)
    if text.is_empty():
        raise DataError(f"sheet {name!r} is empty; choose another with `sheet`")
    # A formula's error would otherwise pass for an empty cell.
    errors: dict[int, dict[int, str]] = {}
    for failure in failures.errors if failures else ():
        row, column = failure.position
        kind = failure.detail.rpartition("Error(")[2].rstrip(")'")
        errors.setdefault(column, {})[row] = _ERRORS.get(kind, "#VALUE!")
    columns = text.get_columns()
    for column, found in errors.items():
        columns[column] = columns[column].scatter(list(found), list(found.values()))

    # Text keeps nine decimals, so the digits come from a second reading. That one also parses
    # text such as 1.234, which may mean a thousand; only a stored number converts to a time.
    numbers = load("float").select(pl.when(pl.all() != pl.all().round()).then(pl.all()))
    fractions = (cells.filter(own.is_not_null()) for own, cells in zip(numbers, text, strict=True))
    if not all(cells.str.contains(_SAME_IF_TYPED).all() for cells in fractions):
        moments = load("datetime")
        numbers = pl.DataFrame(
            own.set(times.is_null() & (own.abs() < 2e6).fill_null(False), None)
            for own, times in zip(numbers, moments, strict=True)
        )
    spelled = [
        own.cast(pl.String).fill_null(_tidy_times(cells))
        for own, cells in zip(numbers, columns, strict=True)
    ]
    return pl.DataFrame(spelled), numbers


def _tidy_times(text: pl.Series) -> pl.Series:
    """A sheet holds times as fractions of a day, which are rarely exact to the second."""
    if (is_inexact := text.str.contains(_STAMP).fill_null(False)).any():
        times = text.set(~is_inexact, None).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        text = times.dt.round("1s").dt.to_string("%Y-%m-%d %H:%M:%S").fill_null(text)
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return text.set(trimmed(text).is_null(), None)
