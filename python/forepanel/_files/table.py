"""From a path to a typed long table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import narwhals as nw
import polars as pl

from forepanel._columns import (
    Columns,
    has_column,
    infer_columns,
    is_id_name,
    match_column,
    named_columns,
    wanted_ids,
)
from forepanel._files.cells import Habits
from forepanel._files.header import find_header
from forepanel._files.ids import read_ids
from forepanel._files.kinds import stand_ins
from forepanel._files.layout import without_empty
from forepanel._files.rows import read_rows
from forepanel._files.sources import read_cells
from forepanel._files.wide import Request, find_spread
from forepanel._labels import as_id_col
from forepanel.errors import DataError


@dataclass(frozen=True)
class Table:
    """A file's rows. Ids stay as they are written, and unused columns as they were read."""

    frame: pl.DataFrame
    columns: Columns
    notes: list[tuple[str, str]]  # (code, message) for each thing left out or assumed.
    habits: Habits = field(default_factory=Habits)  # Those of earlier files, and of this one.


def read_table(
    path: Path,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    numeric: Sequence[str] = (),
    labels: Sequence[str] = (),
    layout: Literal["long", "wide"] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    alike_ids: Literal["keep", "merge"] | None = None,
    earlier: Habits | None = None,
) -> Table:
    """Read a long or wide table as a long one.

    `numeric` and `labels` name further columns, of numbers and of groups. A wide table's new
    columns take the given names that it lacks, so those of an earlier reading serve any layout.
    A file that follows `earlier` ones may lack the further columns, and may have no rows.
    """
    habits = earlier or Habits()
    habits = replace(habits, alike_ids=alike_ids or habits.alike_ids)
    is_pointed = decimal == "point" if decimal else "," not in habits.marks.values()

    def shortcut(header: list[str]) -> tuple[str, str] | None:
        try:
            roles = named_columns(header, id_col, time_col, target_col, numeric, labels)[0]
        except DataError:
            return None
        is_plain = layout != "wide" and is_pointed and {"time_col", "target_col"} <= set(roles)
        return (roles["time_col"], roles["target_col"]) if is_plain else None

    try:
        find = partial(find_header, known=wanted_ids((), id_col))
        cells = replace(read_cells(path, encoding, find, sheet, shortcut), earlier=habits)
        keys = [*wanted_ids((), id_col), *filter(None, [time_col])]
        is_sequel = bool(earlier) and any(has_column(cells.frame.columns, key) for key in keys)
        cells = without_empty(cells, may_be_empty=is_sequel)
        if cells.frame.is_empty():
            columns = Columns(as_id_col(keys[:-1]), keys[-1], target_col or "", ())
            return Table(pl.DataFrame(), columns, cells.notes, habits)
        names = cells.frame.columns
        if earlier:
            numeric, labels = (
                [n for n in own if has_column(names, n)] for own in (numeric, labels)
            )
        request = Request(
            wanted_ids(names, id_col),
            time_col,
            target_col,
            [match_column(names, name, "covariates") for name in numeric],
            [match_column(names, name, "group_cols") for name in labels],
            layout == "wide",
        )
        spread = None if layout == "long" else find_spread(cells, request)
        if spread and not earlier:
            habits = replace(habits, coined=[spread.across, spread.columns.target])
        if not spread:
            request = request.without([n for n in habits.coined if not has_column(names, n)])
        columns = spread.columns if spread else _find_columns(cells.frame, request)
        cells = read_rows(cells, columns, spread, request, date_format, decimal)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return Table(cells.frame, columns, cells.notes, habits.then(cells.settled))


def read_future(
    path: Path,
    like: Columns,
    names: Sequence[str],
    *,
    notes: list[tuple[str, str]] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    earlier: Habits | None = None,
) -> pl.DataFrame:
    """Read the columns `names` by time and by the ids that the file has; a single one may be wide.

    All take their names in the history, whose columns are `like`. `notes` gets those on the file.
    A file of nothing but ids, and perhaps times, lists new series.
    """

    def find(records: Sequence[Sequence[str]]) -> int:
        filled = [[cell.strip() for cell in record if cell.strip()] for record in records]
        lone = [i for i, cells in enumerate(filled) if len(cells) == 1]
        if max(map(len, filled), default=0) == 1 and len(like.ids) == 1:
            return next((i for i in lone if has_column(filled[i], like.ids[0])), lone[0])
        return find_header(records, known=like.ids)

    try:
        cells = without_empty(read_cells(path, encoding, find, sheet))
        cells = replace(cells, earlier=earlier or Habits())
        present = cells.frame.columns
        ids = [name for name in like.ids if has_column(present, name)]
        usual = [*like.ids, like.time, like.target]
        if 0 < len(ids) == len(like.ids) and all(has_column(usual, name) for name in present):
            return pl.DataFrame(
                {name: read_ids(cells, match_column(present, name, "id_col")) for name in ids}
            )
        if not names:
            raise DataError(
                "`future` needs `known_future` to say which columns to read, unless it lists only "
                "ids under the names of the id columns"
            )
        request, spread = Request(like.ids, like.time, names[0], (), (), False), None
        if len(names) == 1 and not has_column(present, names[0]):
            is_dated = has_column(present, like.time)
            spread = find_spread(cells, request if is_dated else replace(request, ids=tuple(ids)))
        if spread and (spread.across == spread.columns.time or len(spread.headings) > 1):
            columns, own = spread.columns, list(names)
            ids = [name for name in like.ids if has_column(columns.ids, name)]
        else:
            own, spread = [match_column(present, name, "known_future") for name in names], None
            keys = as_id_col([match_column(present, name, "id_col") for name in ids])
            columns = Columns(keys, match_column(present, like.time, "time_col"), own[0], ())
        cells = read_rows(
            cells, columns, spread, replace(request, numeric=own[1:]), date_format, decimal
        )
    except DataError as error:
        message = str(error).replace("`sheet`", "`future_sheet`")
        raise DataError(f"{path}: {message.replace('`target_col`', '`known_future`')}") from None
    if notes is not None:
        notes += [(code, f"{path}: {message}") for code, message in cells.notes]
    frame = cells.frame
    return pl.DataFrame(
        {
            name: frame[match_column(frame.columns, name, "future")]
            for name in (*ids, like.time, *names)
        }
    )


def _find_columns(frame: pl.DataFrame, request: Request) -> Columns:
    given = request.ids, request.time, request.target
    roles, ids, taken = named_columns(frame.columns, *given, request.numeric, request.groups)
    if len(roles) < len(given):
        # Of the columns with a part already, only the time's content is looked at, as it is.
        settled = {*roles.values(), *ids, *taken}
        free = [name for name in frame.columns if name not in settled]
        if len(roles) == 2 and not ids and len(free) == 1 and is_id_name(free[0]):
            settled.update(
                free
                if frame[free[0]].head(1000).cast(pl.String).str.contains(r"^\p{L}").any()
                else ()
            )
        frame = stand_ins(frame, settled)
    try:
        return infer_columns(
            nw.from_native(frame, eager_only=True),
            id_col=request.ids,
            time_col=request.time,
            target_col=request.target,
            taken=request.numeric,
            groups=request.groups,
        )
    except DataError as error:
        if str(error).startswith("several columns could be the target"):
            raise DataError(f"{error}, or read each as a series with `layout=wide`") from None
        raise
