"""The flags that say how to read a file, and what is shown of the result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from forepanel.cli.flags import described

if TYPE_CHECKING:
    from forepanel._columns import Columns

FILE_HELP = "CSV, TSV (also gzipped), Excel or Parquet; long or wide."

IdCol = Annotated[
    str | None, described("A,B", "Column that names the series, or several together.")
]
TimeCol = Annotated[str | None, described("NAME", "Column of dates or integer steps.")]
TargetCol = Annotated[str | None, described("NAME", "Column to forecast.")]
Layout = Annotated[
    Literal["long", "wide"] | None,
    described("long|wide", "Wide has a column for each series or each time. Default: inferred."),
]
Sheet = Annotated[str | None, described("NAME", "Of a workbook with several sheets of data.")]
FutureSheet = Annotated[str | None, described("NAME", "The sheet of --future.")]
DateFormat = Annotated[
    str | None, described("FORMAT", "A pattern such as %d/%m/%Y, or excel, unix, unix-ms or steps.")
]
Decimal = Annotated[Literal["point", "comma"] | None, described("point|comma", "The decimal mark.")]
Encoding = Annotated[str | None, described("NAME", "Such as cp1252. Default: UTF-8.")]
AlikeIds = Annotated[
    Literal["keep", "merge"] | None,
    described("keep|merge", "Whether ids such as North and NORTH are one series."),
]


def columns_fact(columns: Columns) -> tuple[str, str]:
    """The line that says which column has which part."""
    series = f"id {' + '.join(map(repr, columns.ids))}" if columns.ids else "no id (one series)"
    return "Columns", f"{series}, time {columns.time!r}, target {columns.target!r}"
