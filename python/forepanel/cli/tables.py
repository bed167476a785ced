"""A command's tables as files of either format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from forepanel.cli.flags import described

if TYPE_CHECKING:
    import polars as pl

Kind = Literal["csv", "parquet"]
Format = Annotated[Kind, described("csv|parquet", "Of the tables written. Default: csv.")]


def in_format(marks: Mapping[str, bytes], kind: Kind) -> dict[str, bytes]:
    """The names and marks of a command's files, with its CSV tables in the format `kind`."""
    return dict(
        (f"{Path(name).stem}.parquet", f"forepanel {Path(name).stem}".encode())
        if kind == "parquet" and name.endswith(".csv")
        else (name, mark)
        for name, mark in marks.items()
    )


def in_any_format(marks: Mapping[str, bytes]) -> dict[str, bytes]:
    """All the files that an earlier run may have written."""
    return in_format(marks, "csv") | in_format(marks, "parquet")


def escaping_notes(tables: Iterable[pl.DataFrame], kind: Kind) -> list[tuple[str, str]]:
    """A note if `write_tables` will change some text."""
    from forepanel._files.writing import holds_formulas

    message = "text that a spreadsheet would run as a formula is written after an apostrophe"
    return (
        [("cells_escaped", message)] if kind == "csv" and any(map(holds_formulas, tables)) else []
    )


def write_tables(tables: Mapping[str, pl.DataFrame], folder: Path, kind: Kind) -> None:
    """Write each table under its name, with the suffix of the format."""
    from forepanel._files.writing import write_csv, write_parquet

    for name, table in tables.items():
        write = write_csv if kind == "csv" else write_parquet
        write(table, (folder / name).with_suffix(f".{kind}"))
