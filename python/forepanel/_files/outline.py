"""What a pivot table does to labels: it blanks the repeated ones, and adds totals."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from forepanel._columns import listed
from forepanel._files.cells import Cells, first
from forepanel._files.ids import (
    Alike,
    alike_error,
    doubt,
    empty_cell,
    folded,
    merged,
    tidy_ids,
    usual_spellings,
)
from forepanel._files.layout import TOTAL, TOTAL_WORD, note_rows

ONLY_TOTAL = rf"(?i)^\W*((grand|overall|all)\W*)?({TOTAL_WORD})\W*$"
_LIKE_TOTAL = rf"(?i)^\W*(grand\W*)?({TOTAL_WORD})\b|\b({TOTAL_WORD})\W*$|^\(?all\)?$"

# Rounded parts need not add up to their rounded total.
_TOLERANCE = 0.01


def read_labels(
    cells: Cells,
    ids: Sequence[str],
    values: Sequence[str],
    *,
    times: Sequence[str] = (),
    groups: Sequence[str] = (),
    alike: Alike = None,
) -> tuple[Cells, bool]:
    """Tidy the ids and fill down blank labels. Also returns whether an id may name a total.

    The `ids` and `times` tell the rows apart, and a row of data has some of `values`. `alike`
    says what becomes of ids that may be spellings of one.
    """
    has_totals, doubtful = False, {}
    for name in ids:
        column, distinct = tidy_ids(cells, name)
        cells = replace(cells, frame=cells.frame.with_columns(column))
        has_totals |= bool(distinct.cast(pl.String).str.contains(_LIKE_TOTAL).any())
        spellings = distinct.drop_nulls().unique()
        if column.dtype == pl.String and (is_alike := folded(spellings).is_duplicated()).any():
            doubtful[name] = spellings.filter(is_alike)
    cells = _filled_down(cells, ids, values, times, groups, has_totals)
    for name, spellings in doubtful.items():
        others = [other for other in (*ids, *times) if other != name]
        if alike == "keep" or not (usual := usual_spellings(cells.frame, name, spellings, others)):
            continue
        if alike == "refuse":
            raise alike_error(cells, name, usual)
        if alike == "merge":
            column = merged(cells.frame[name], usual, cells.notes)
            cells = replace(cells, frame=cells.frame.with_columns(column))
        else:
            note = "but are kept apart; spell them alike, or forecast with `alike_ids=merge`"
            cells.notes.append(("ids_alike", f"{doubt(name, usual)}, {note}"))
    return cells, has_totals


def _filled_down(
    cells: Cells,
    ids: Sequence[str],
    values: Sequence[str],
    times: Sequence[str],
    groups: Sequence[str],
    has_totals: bool,
) -> Cells:
    labels = list(dict.fromkeys([*ids, *groups, *(times if ids else ())]))
    if not any(cells.frame[name].has_nulls() for name in labels):
        return cells

    if has_totals and len(ids) > 1:  # Such as "North Total", with nothing to its right.
        *outer, inner = sorted(ids, key=cells.frame.columns.index)
        is_total = _any_match(cells.frame, outer, _LIKE_TOTAL) & cells.frame[inner].is_null()
        note_rows(cells, is_total, "a total")
        cells = cells.without(is_total)
    frame = cells.frame
    is_data = _any_match(frame, values, r"\d")
    is_data &= ~(_any_match(frame, labels, TOTAL) & ~_all_filled(frame, times))
    filled: dict[str, pl.Series] = {}
    for name in labels:
        blank = frame[name].is_null() & is_data
        if name in times:  # One absent date is a mistake, where a pivot table omits many.
            blank &= _any_match(frame, ids, ".") & (4 * blank.sum() >= is_data.sum())
        if blank.any() and is_outline(frame[name].filter(is_data)):
            filled[name] = blank
    frame = frame.with_columns(
        frame[n].forward_fill().zip_with(b, frame[n]) for n, b in filled.items()
    )
    keys = frame[[*ids, *times]]
    for name, blank in filled.items():
        if name in (*ids, *times) and (repeated := blank & keys.is_duplicated()).any():
            raise empty_cell(cells, name, first(repeated))
        if frame[name].filter(blank).count():
            note = (
                f"empty cells of {name!r}, as in {cells.place(first(blank))}, take the label above"
            )
            cells.notes.append(("labels_filled", note))
    return replace(cells, frame=frame)


def is_outline(labels: pl.Series) -> bool:
    """Whether a label that repeats the one above is more often blank than written out."""
    return labels.null_count() > (labels == labels.shift(1)).sum()


def filled_in(frame: pl.DataFrame) -> pl.DataFrame:
    """For judging what the columns hold: without subtotals, and with outlines filled down."""
    if not any(column.has_nulls() for column in frame):
        return frame
    texts = [column.name for column in frame if column.dtype == pl.String]
    is_total = ~_all_filled(frame, frame.columns)
    is_total.scatter(is_total.arg_true(), _any_match(frame.filter(is_total), texts, TOTAL))
    frame = frame.filter(~is_total) if 0 < is_total.sum() < len(frame) else frame
    return frame.with_columns(c.forward_fill() for c in frame if c[0] is not None and is_outline(c))


def without_totals(
    cells: Cells, ids: Sequence[str], times: Sequence[str], target: str, *, is_wide: bool
) -> Cells:
    """Leave out the series that are called a total and, if the name leaves a doubt, are one.

    A product may be called Total Care, and in a long table a customer may be called Total.
    """
    frame = cells.frame
    if not (is_named := _any_match(frame, ids, _LIKE_TOTAL)).any() or is_named.all():
        return cells
    is_plain = _any_match(frame, ids, ONLY_TOTAL)
    rows = pl.DataFrame(
        {
            "series": frame[list(ids)].to_struct(),
            "time": frame[list(times)].to_struct(),
            "value": frame[target],
            "is_named": is_named,
        }
    )
    value, named = pl.col("value"), pl.col("is_named")
    parts = pl.when(~named).then(value).sum()
    # A total covers all other series of its time, or those just above it, or just below.
    rows = rows.with_columns(
        above=named.cum_sum(reverse=True).over("time"), below=named.cum_sum().over("time")
    )
    fits = [
        (value - parts.over(scope)).abs() <= _TOLERANCE * value.abs()
        for scope in (["time"], ["time", "above"], ["time", "below"])
    ]
    rows = rows.with_columns(fit.alias(f"fit_{k}") for k, fit in enumerate(fits))
    adds_up = pl.any_horizontal(pl.col("^fit_.$").all().over("series"))
    is_total = rows.select(named & adds_up & (value != 0).any().over("series")).to_series()
    if is_wide or len(ids) > 1:
        is_total |= is_plain

    def spelled(found: pl.Series) -> str:
        series = frame[list(ids)].filter(found).unique(maintain_order=True)
        return listed(["/".join(map(str, row)) for row in series.rows()], 5)

    if is_total.any():
        cells.notes.append(("totals_skipped", f"totals are left out: {spelled(is_total)}"))
    if (is_kept := is_plain & ~is_total).any():
        note = f"{spelled(is_kept)} is not the sum of the other series, so it is forecast like them"
        cells.notes.append(("totals_kept", note))
    return cells.without(is_total)


def _any_match(frame: pl.DataFrame, names: Sequence[str], pattern: str) -> pl.Series:
    found = pl.repeat(False, len(frame), eager=True)
    for name in names:
        column = frame[name]
        if column.dtype.is_numeric() and re.search(pattern, "0"):
            found |= column.is_not_null()
        elif not column.dtype.is_numeric():
            found |= column.cast(pl.String).str.contains(pattern).fill_null(False)
    return found


def _all_filled(frame: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    found = pl.repeat(True, len(frame), eager=True)
    for name in names:
        found &= frame[name].is_not_null()
    return found
