"""A later file of a run, read under the run's own names and types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from forepanel._columns import has_column, listed, match_column
from forepanel._files.cells import Habits, distinct_labels, first
from forepanel._files.ids import appearance, doubt, folded, merged, usual_spellings
from forepanel._files.numbers import FLAGS
from forepanel._files.table import Table, read_table
from forepanel._labels import Labels, split_id
from forepanel.errors import DataError


def read_sequel(
    path: Path,
    labels: Labels,
    numeric: Sequence[str],
    groups: Sequence[str],
    habits: Habits,
    **formats: Any,
) -> Table:
    """The run's columns from a file in any layout. It may lack `numeric` ones and `groups`."""
    try:
        table = read_table(
            path,
            id_col=labels.id_col,
            time_col=labels.time_col,
            target_col=labels.target_col,
            numeric=numeric,
            labels=groups,
            earlier=habits,
            **formats,
        )
    except DataError as error:  # The run has settled the columns, so no flag is a way out.
        message = re.sub(r"`(id|time|target)_col` names", r"the run's \1 is", str(error))
        raise DataError(re.sub(r"(, or|;) choose another.* with `\w+_col`", "", message)) from None
    if table.frame.is_empty():
        return table
    found, present = table.columns, table.frame.columns
    if len(found.ids) < len(labels.id_cols):
        raise DataError(
            f"{path}: no column names the series; add {listed(labels.id_cols[len(found.ids) :])}"
        )
    if len(found.ids) > len(labels.id_cols):
        # The only series of a run may come with a label, but several cannot become one.
        if table.frame[list(found.ids)].n_unique() > 1:
            raise DataError(
                f"{path}: column {found.ids[-1]!r} tells series apart that the run does not; "
                "export the rows as before, or start a new run with `forepanel forecast`"
            )
        found = replace(found, id=found.ids[: len(labels.id_cols)])
    own = _paired(labels.id_cols, found.ids)
    own |= {labels.time_col: found.time, labels.target_col: found.target}
    for name in habits.coined:
        if name in own and not has_column([own[name]], name):
            note = f"column {own[name]!r} is read as the run's {name!r}"
            table.notes.append(("columns_matched", note))
    for name in (*numeric, *groups):
        if has_column(present, name):
            own[name] = match_column(present, name, "covariates")
    frame = pl.DataFrame({name: table.frame[theirs] for name, theirs in own.items()})
    return replace(table, frame=as_in_run(frame, labels, path))


def _paired(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """The file's id column for each of the run's: that of its name, or else the next other one."""
    others = (name for name in theirs if not has_column(ours, name))
    return {
        name: match_column(theirs, name, "id_col") if has_column(theirs, name) else next(others)
        for name in ours
    }


def as_in_run(frame: pl.DataFrame, labels: Labels, path: Path) -> pl.DataFrame:
    """Ids and groups as the run spells them, and times in its zone."""
    types = dict(zip(labels.id_cols, labels.id_types, strict=False)) | dict(labels.group_types)
    frame = frame.with_columns(_spelled(c, types[c.name]) for c in frame if c.name in types)
    if labels.time_zone and labels.time_col in frame:
        return frame.with_columns(_in_zone(frame[labels.time_col], labels.time_zone, path))
    return frame


def with_known_ids(
    frame: pl.DataFrame, labels: Labels, ids: Sequence[str], table: Table
) -> pl.DataFrame:
    """Settle each new label that folds like one of the run's `ids`, unless the two share a time.

    An update cannot be taken back, so neither reading is guessed. `table` gets the notes.
    """
    if table.habits.alike_ids == "keep":
        return frame
    parts = zip(*map(split_id, ids), strict=True) if labels.id_parts else [ids]
    for name, texts in zip(labels.id_cols, parts, strict=False):
        if frame.schema.get(name) != pl.String:
            continue
        old, new = pl.Series(texts, dtype=pl.String).unique(), distinct_labels(frame[name]).sort()
        if new.is_in(old.implode()).all():
            continue
        before, now = (
            pl.DataFrame({"own": own, "like": folded(own)}).filter(pl.col("like").is_unique())
            for own in (old, new)
        )
        if table.habits.alike_ids is None:
            _refuse_both_spellings(frame, labels, new.alias(name), before)
        pairs = now.join(before, on="like", maintain_order="left")
        if changes := {own: usual for own, _, usual in pairs.iter_rows() if own != usual}:
            differ = pairs.filter(appearance(pairs["own"]) != appearance(pairs["own_right"]))
            if table.habits.alike_ids is None and len(differ):
                raise _unsure(name, {own: usual for own, _, usual in differ.iter_rows()})
            frame = frame.with_columns(merged(frame[name], changes, table.notes))
    return frame


def _refuse_both_spellings(
    frame: pl.DataFrame, labels: Labels, new: pl.Series, before: pl.DataFrame
) -> None:
    """`new` has the labels of one column, and `before` the run's with their folded forms."""
    now = pl.DataFrame({"own": new, "like": folded(new)}).filter(pl.col("like").is_duplicated())
    pairs = now.join(before, on="like", maintain_order="left")
    others = [c for c in (*labels.id_cols, labels.time_col) if c != new.name and c in frame]
    if len(pairs) and (apart := usual_spellings(frame, new.name, pairs["own"], others)):
        unsure = {*apart, *apart.values()}
        rows = pairs.iter_rows()
        raise _unsure(new.name, {a: b for a, _, b in rows if a != b and a in unsure})


def _unsure(name: str, usual: dict[str, str]) -> DataError:
    return DataError(
        f"{doubt(name, usual)}, which the run has; set `alike_ids=merge` to continue "
        "those series, or `alike_ids=keep` to start new ones"
    )


def _spelled(column: pl.Series, type_: str) -> pl.Series:
    """Where a run's labels are numbers, 007 and 7.0 are its 7; where flags, TRUE is its True."""
    if type_ == "String":
        return column
    text = column.cast(pl.String)
    distinct = text.unique().drop_nulls()
    if type_ == "Boolean":
        flags = distinct.str.to_lowercase()
        values = flags.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean).to_list()
    elif "Int" in type_:
        values = distinct.str.replace(r"\.0+$", "").cast(pl.Int128, strict=False).to_list()
    else:
        values = distinct.cast(getattr(pl, type_), strict=False).to_list()
    pairs = zip(distinct, values, strict=True)
    return text.replace({cell: str(value) for cell, value in pairs if value is not None})


def _in_zone(times: pl.Series, zone: str, path: Path) -> pl.Series:
    """Times without an offset are those of the zone's clocks."""
    if not times.dtype.is_temporal():
        return times
    if getattr(times.dtype, "time_zone", None):
        return times.dt.convert_time_zone(zone)
    clock = times.cast(pl.Datetime("us"))
    zoned = clock.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    if times.dtype == pl.Date:  # Where clocks skip or repeat midnight, a day still has a start.
        for start in (clock, clock.dt.offset_by("1h")):
            zoned = zoned.fill_null(
                start.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            )
    if zoned.has_nulls():
        raise DataError(
            f"{path}: the clocks of {zone} skip or repeat {clock[first(zoned.is_null())]}; "
            "write the times with their UTC offsets"
        )
    return zoned
