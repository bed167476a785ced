"""A table as its file holds it, with the way back from a row to its place in the file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl


@dataclass(frozen=True)
class Habits:
    """How a run's files are written. A later file leans on this only where it is ambiguous."""

    orders: dict[str, str] = field(default_factory=dict)  # Of day and month, by column.
    marks: dict[str, str] = field(default_factory=dict)  # The decimal mark, by column.
    zone: str | None = None  # The run's time zone.
    coined: Sequence[str] = ()  # The names that a wide table's new columns were given.
    alike_ids: Literal["keep", "merge"] | None = None  # Such as North and NORTH.

    def then(self, later: Habits) -> Habits:
        """These habits, but for those that a `later` file has settled anew."""
        return replace(self, orders=self.orders | later.orders, marks=self.marks | later.marks)


def habit_of(habits: dict[str, str], name: str) -> str | None:
    """A column's own habit, or else the one that all the others share."""
    shared = set(habits.values())
    return habits.get(name.casefold(), shared.pop() if len(shared) == 1 else None)


@dataclass(frozen=True)
class Cells:
    """Named columns, which are all text unless the file stores types."""

    frame: pl.DataFrame
    place: Callable[[int], str]  # A row's position as "line 12" or "row 11".
    separator: str | None = None  # Of a delimited file; it hints at the decimal mark.
    notes: list[tuple[str, str]] = field(default_factory=list)  # (code, message)
    stored: pl.DataFrame | None = None  # Of a workbook: the fractions that are not just text.
    earlier: Habits = field(default_factory=Habits)  # What earlier files settled.
    settled: Habits = field(default_factory=Habits)  # What this one does, as it is read.

    def without(self, unwanted: pl.Series) -> Cells:
        """The rows for which `unwanted` is false, which keep their places."""
        if not unwanted.any():
            return self
        kept = ~unwanted
        return replace(
            self,
            frame=self.frame.filter(kept),
            stored=None if self.stored is None else self.stored.filter(kept),
            place=lambda row: self.place(kept.arg_true()[row]),
        )

    def stacked(self, names: Sequence[str], into: str) -> Cells:
        """Some columns as one, each under the last, so that all of them settle its format."""
        n_rows = len(self.frame)

        def stack(frame: pl.DataFrame) -> pl.DataFrame:
            columns = frame[list(names)].get_columns()
            is_numeric = all(c.dtype.is_numeric() or c.dtype == pl.Null for c in columns)
            kind = pl.Float64 if is_numeric else pl.String
            return pl.concat([c.cast(kind).alias(into) for c in columns], rechunk=True).to_frame()

        def place(row: int) -> str:
            return f"{self.place(row % n_rows)}, under {names[row // n_rows]!r}"

        stored = None if self.stored is None else stack(self.stored)
        return replace(self, frame=stack(self.frame), place=place, stored=stored)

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
    if isinstance(column.dtype, pl.Categorical) and not column.dtype.categories.is_global():
        return column.dtype.categories.to_series().alias(column.name), column.to_physical()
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
