"""Ids as people type them: padded, or in several spellings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from forepanel._columns import listed
from forepanel._files.cells import Cells, distinct_labels, first, trimmed
from forepanel.errors import DataError

Alike = Literal["keep", "merge", "refuse"] | None
"""What becomes of ids that may be spellings of one. None keeps them apart, with a note."""


def tidy_ids(cells: Cells, name: str) -> tuple[pl.Series, pl.Series]:
    """A column without padding and with one spelling of what looks the same; its distinct ids."""
    ids = cells.frame[name]
    if ids.dtype.is_nested() or ids.dtype in (pl.Binary, pl.Duration, pl.Object):
        raise DataError(f"column {name!r} holds {ids.dtype}, not ids; choose another")
    distinct = distinct_labels(ids)
    if ids.dtype != pl.String:
        return ids, distinct
    bare = trimmed(distinct)
    looks = appearance(bare)
    if looks.n_unique() < bare.n_unique():
        bare = looks.zip_with(looks.is_duplicated(), bare)
    if (bare != distinct).any():
        note = f"ids of {name!r} are trimmed, and those that look the same are one series"
        cells.notes.append(("ids_tidied", note))
    return ids if bare.equals(distinct) else ids.replace(distinct, bare), bare


def require_ids(cells: Cells, names: Sequence[str]) -> None:
    """Raise for the first row without an id."""
    for name in names:
        if cells.frame[name].has_nulls():
            raise empty_cell(cells, name, first(cells.frame[name].is_null()))


def read_ids(cells: Cells, name: str) -> pl.Series:
    """A tidy column in which every row has an id."""
    ids, _ = tidy_ids(cells, name)
    require_ids(replace(cells, frame=ids.to_frame()), [name])
    return ids


def empty_cell(cells: Cells, name: str, row: int) -> DataError:
    """The error for a row without its label or time."""
    return DataError(f"{cells.place(row)}: column {name!r} is empty; fill it in or delete the row")


def appearance(text: pl.Series) -> pl.Series:
    """Labels in one form for all that look the same, as with accents that stand apart."""
    return text.str.normalize("NFC").str.replace_all(r"\s", " ")


def folded(text: pl.Series) -> pl.Series:
    """Labels without what typing varies: letter case and width, spaces and a full stop."""
    text = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return text.str.strip_chars().str.strip_chars_end(".")


def usual_spellings(
    frame: pl.DataFrame, name: str, spellings: pl.Series, others: Sequence[str]
) -> dict[str, str]:
    """For each of the `spellings`, a commoner one that folds alike and never shares a time."""
    frame = frame.filter(frame[name].is_in(spellings.implode()))
    like = frame[name].replace_strict(spellings, folded(spellings))
    rows = pl.DataFrame({"own": frame[name], "like": like})
    rows = rows.with_columns(key=frame[list(others)].to_struct() if others else pl.lit(0))
    own = pl.col("own")
    rows = rows.with_columns(
        n_rows=pl.len().over("own"), meets=own.n_unique().over("like", "key") > 1
    )
    usual = own.sort_by("n_rows", "own", descending=[True, False]).first().over("like")
    rows = rows.with_columns(usual=usual).filter(
        ~pl.col("meets").any().over("like"), own != pl.col("usual")
    )
    return dict(rows.select("own", "usual").unique(maintain_order=True).iter_rows())


def alike_error(cells: Cells, name: str, usual: dict[str, str]) -> DataError:
    """For tables in which a series that is split in two would give wrong numbers."""
    row = first(cells.frame[name].is_in(list(usual)))
    return DataError(
        f"{cells.cite(name, row)} may be another spelling of {usual[cells.frame[name][row]]!r}; "
        "spell the two alike, or give one a name of its own"
    )


def merged(ids: pl.Series, usual: dict[str, str], notes: list[tuple[str, str]]) -> pl.Series:
    """The ids in their `usual` spellings."""
    note = (
        f"{listed(list(usual), 3)} in column {ids.name!r} are read as other spellings of "
        f"{listed(list(usual.values()), 3)}"
    )
    notes.append(("ids_tidied", note))
    return ids.replace(usual)


def doubt(name: str, usual: dict[str, str]) -> str:
    """Letter case may be a slip or part of a code, which only the user can tell."""
    return (
        f"{listed(list(usual), 3)} in column {name!r} may be other spellings of "
        f"{listed(list(usual.values()), 3)}"
    )
