"""A Parquet file that is too long to be held in memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import narwhals as nw
import polars as pl

from forepanel._columns import Columns, infer_columns, match_column
from forepanel.errors import DataError
from forepanel.partitioned.engine import HEAD_ROWS

MOST_ROWS_IN_MEMORY = 10_000_000


def scan_large(
    path: Path,
    id_col: str | Sequence[str] | None,
    time_col: str | None,
    target_col: str | None,
    numeric: Sequence[str],
    labels: Sequence[str],
) -> tuple[pl.LazyFrame, pl.DataFrame, Columns] | None:
    """The file's rows, its first rows and its columns, if it is a long table of typed columns.

    Any other file gives None: its formats, or its faults, need a look at whole columns.
    """
    if not path.is_file():
        return None
    try:
        rows = pl.scan_parquet(path.absolute(), glob=False)
        if rows.select(pl.len()).collect().item() <= MOST_ROWS_IN_MEMORY:
            return None
        head = rows.head(HEAD_ROWS).collect()
        numeric = [match_column(head.columns, name, "covariates") for name in numeric]
        columns = infer_columns(
            nw.from_native(head, eager_only=True),
            id_col=id_col,
            time_col=time_col,
            target_col=target_col,
            taken=numeric,
            groups=[match_column(head.columns, name, "group_cols") for name in labels],
        )
    except (OSError, DataError, pl.exceptions.PolarsError):
        return None
    is_typed = all(head.schema[c] != pl.String for c in (columns.time, columns.target, *numeric))
    return (rows, head, columns) if columns.ids and is_typed else None
