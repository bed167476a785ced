"""A table as its file holds it, with the way back from a row to its place in the file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl


@dataclass(frozen=True)
class Cells:
    """Named columns, which are all text unless the file stores types."""

    frame: pl.DataFrame
    place: Callable[[int], str]  # A row's position as "line 12" or "row 11".
    separator: str | None = None  # Of a delimited file; it hints at the decimal mark.
    notes: list[tuple[str, str]] = field(default_factory=list)  # (code, message)

    def without(self, unwanted: pl.Series) -> Cells:
        """The rows for which `unwanted` is false, which keep their places."""
        if not unwanted.any():
            return self
        kept = ~unwanted
        return replace(
            self,
            frame=self.frame.filter(kept),
            place=lambda row: self.place(kept.arg_true()[row]),
        )

    def cite(self, name: str, row: int) -> str:
        """The start of a message about one cell."""
        return f"{self.place(row)}: {quoted(self.frame[name][row])} in column {name!r}"


def first(mask: pl.Series) -> int:
    """The position of the first true value."""
    return int(mask.arg_true()[0])


def trimmed(text: pl.Series) -> pl.Series:
    """Cells without their padding; those with nothing else become null."""
    cell = pl.first().str.strip_chars().str.strip_chars_end("\0")
    return text.to_frame().select(pl.when(cell != "").then(cell)).to_series()


def encode(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A column's distinct spellings, and each cell's position among them.

    Ids and times repeat, so work is done on the spellings and spread with `gather`.
    """
    spellings = pl.Categories.random()
    text = pl.first().cast(pl.String).cast(pl.Categorical(spellings))
    coded = column.to_frame().select(text).to_series()
    return spellings.to_series().alias(column.name), coded.to_physical()


def distinct_labels(column: pl.Series) -> pl.Series:
    """Quicker than `unique` if equal cells follow each other, as a series' ids usually do."""
    is_grouped = len(column.head(1000).rle()) < 250
    return (column.rle().struct.field("value") if is_grouped else column).unique().drop_nulls()


def quoted(value: object, limit: int = 60) -> str:
    """A cell as a message shows it."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")
