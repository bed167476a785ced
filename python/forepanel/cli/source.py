"""The flags that say how to read a file, and what is shown of the result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from forepanel.cli.flags import described

if TYPE_CHECKING:
    from forepanel._columns import Columns

FILE_HELP = "CSV, TSV (also gzipped) or Parquet: a row per series and time."

IdCol = Annotated[str | None, described("NAME", "Column that names the series.")]
TimeCol = Annotated[str | None, described("NAME", "Column of dates or integer steps.")]
TargetCol = Annotated[str | None, described("NAME", "Column to forecast.")]
DateFormat = Annotated[
    str | None, described("FORMAT", "A pattern such as %d/%m/%Y, or excel, unix, unix-ms or steps.")
]
Decimal = Annotated[Literal["point", "comma"] | None, described("point|comma", "The decimal mark.")]
Encoding = Annotated[str | None, described("NAME", "Such as cp1252. Default: UTF-8.")]


def columns_fact(columns: Columns) -> tuple[str, str]:
    """The line that says which column has which part."""
    series = "no id (one series)" if columns.id is None else f"id {columns.id!r}"
    return "Columns", f"{series}, time {columns.time!r}, target {columns.target!r}"
