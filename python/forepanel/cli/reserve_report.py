"""What `forepanel reserve` shows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from forepanel import leaderboard
from forepanel.cli.flags import respell
from forepanel.cli.terminal import count_of, show_facts, show_table

if TYPE_CHECKING:
    from forepanel import ForecastPanel
    from forepanel._files.losses import LossFile
    from forepanel.reserving import ReserveBook, Triangle

Fact = tuple[str, str]

SKEW_LEVELS = (50, 99)
"""The percentiles by which skewed draws are told."""

_COHORTS_SHOWN = 12
_AMOUNTS = ("latest", "ultimate", "reserve", "se", "paid", "unpaid")
_FLAGS = ("factors", "exclude", "tail", "n_periods", "as_of")


def file_facts(losses: LossFile, triangle: Triangle, field: str) -> list[Fact]:
    """How the file was read."""
    from forepanel._columns import listed

    parts = {"origin": losses.origin}
    if not losses.is_wide:
        parts |= {"valuation": losses.valuation or "", "lag": losses.lag or ""}
    parts |= {
        option.removesuffix("_col"): name
        for option, name in losses.amounts.items()
        if not (losses.is_wide and option == "value_col")
    }
    columns = [f"{part} {name!r}" for part, name in parts.items() if name]
    if losses.is_wide:
        columns.append(f"{'ages' if losses.lag else 'valuations'} across the top")
    if losses.segments:
        columns.append(f"segments {listed(losses.segments)}")
    lags = triangle.dev_lags
    ages = f", ages {lags[0]} to {lags[-1]} months" if len(lags) else ""
    size = (
        f"{count_of(triangle.n_cohorts, 'triangle')}, {count_of(len(triangle.origins), 'origin')}"
    )
    return [
        ("Data", size + ages),
        ("Columns", ", ".join(columns)),
        *([("Unused", listed(losses.unused))] if losses.unused else []),
        ("Basis", f"{triangle.measure} " + ("losses" if losses.is_wide else repr(field))),
        *(("Note", text) for _, text in losses.notes),
    ]


def show_reserves(book: ReserveBook, facts: list[Fact], wrote: Fact) -> None:
    """One triangle's origins, or the largest triangles' totals; then what the sums omit."""
    totals = book.totals
    chosen = [f"{key} {book.options[key]}" for key in _chosen(book)]
    valued = ("Valued", totals["valuation_date"])
    show_facts([*facts, valued, ("Model", ", ".join([book.model, *chosen]))])
    rows, keys = book.reserves, ["origin"]
    if totals["n_cohorts"] > 1:
        rows, keys = rows.filter(origin="total", status="fitted"), list(book.segments)
        rows = rows.sort("reserve", descending=True, maintain_order=True).head(_COHORTS_SHOWN)
    is_large = rows["ultimate"].abs().max() >= 1000
    show_table(
        {key: rows[key].cast(str).to_list() for key in keys}
        | {
            name: [round(x) if is_large and x is not None else x for x in rows[name]]
            for name in _AMOUNTS
            if name in rows.columns
        }
    )
    show_facts([*_sums(totals, len(rows)), *_omissions(book), *_cautions(book), wrote])


def _chosen(book: ReserveBook) -> list[str]:
    from forepanel.reserving import describe_model

    options = describe_model(book.model)["options"]
    return [o["name"] for o in options if book.options[o["name"]] != o["default"]]


def _amount(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.{0 if abs(value) >= 1000 else 2}f}"


def _sums(totals: dict[str, Any], n_shown: int) -> list[Fact]:
    text = f"reserve {_amount(totals['reserve'])}"
    if "unpaid" in totals:
        text = f"IBNR {_amount(totals['ibnr'])}; unpaid, with case reserves, "
        text += _amount(totals["unpaid"])
    if totals["n_cohorts"] > 1:
        text += f" over {count_of(totals['n_fitted'], 'triangle')}"
        text += f"; the largest {n_shown} are shown" if n_shown < totals["n_fitted"] else ""
    return [("Total", text)]


def _omissions(book: ReserveBook) -> list[Fact]:
    totals = book.totals
    if totals["n_refused"] == 0:
        return []
    text = f"the total omits {count_of(totals['n_refused'], 'refused triangle')}"
    text += f" with latest losses of {_amount(totals['omitted_latest'])}"
    if totals["n_omitted_unreadable"]:
        text += f" (not counting {totals['n_omitted_unreadable']:,} that cannot be read)"
    example = book.refusals.row(0, named=True)
    name = " / ".join(str(example[segment]) for segment in book.segments)
    return [
        ("Omitted", f"{text}; reserves.csv has each reason"),
        ("Such as", f"{name}: {respell(example['reason'], _FLAGS)}"),
    ]


def _cautions(book: ReserveBook) -> list[Fact]:
    totals = book.totals
    notes = []
    if n := totals["n_full_squares"]:
        notes.append(
            f"{count_of(n, 'triangle')} {'is a full square' if n == 1 else 'are full squares'}, "
            f"with nothing left to develop; for the reserve as it stood, add --as-of "
            f"{totals['square_as_of']}"
        )
    if n := totals["n_valued_earlier"]:
        notes.append(f"the last valuation of {count_of(n, 'triangle')} is earlier than that above")
    if n := totals["n_without_errors"]:
        reason = book.reserves.filter(status="fitted")["reason"].drop_nulls()[0]
        notes.append(
            f"no errors or percentiles for {count_of(n, 'fitted triangle')}; "
            f"first: {respell(reason, _FLAGS)}"
        )
    return [("Note", note) for note in (*notes, *_skews(book))]


def _skews(book: ReserveBook) -> list[str]:
    """Totals whose draws are so skewed that the reserve and its error do not describe them."""
    import polars as pl

    if "p50" not in book.percentiles.columns:
        return []
    keys = [*book.segments, "origin"]
    totals = book.reserves.filter(origin="total").join(book.percentiles, on=keys)
    totals = totals.sort("reserve", *keys, descending=True)
    reserve = pl.col("reserve")
    checks = {
        "p50": (
            reserve - pl.col("p50") > pl.max_horizontal(reserve / 3, pl.col("ultimate").abs() / 20),
            "the reserve lies far above the median of its draws",
            "a median",
        ),
        # By Cantelli's inequality, under 1% of any distribution lies 10 errors above its mean.
        "p99": (
            pl.col("p99") > reserve + 10 * pl.col("se") + 1e-6 * pl.col("ultimate").abs(),
            "the upper percentiles are far larger than the standard error allows",
            "a 99th percentile",
        ),
    }
    notes = []
    for column, (is_off, finding, figure) in checks.items():
        if (found := totals.filter(is_off)).is_empty():
            continue
        row = found.row(0, named=True)
        if book.totals["n_cohorts"] > 1:
            name = " / ".join(str(row[segment]) for segment in book.segments)
            finding += f" in {count_of(len(found), 'triangle')}, such as {name}"
        notes.append(
            f"{finding}: a reserve of {_amount(row['reserve'])} has {figure} of "
            f"{_amount(row[column])}; the data say little, so check against another model"
        )
    return notes


def show_board(panel: ForecastPanel, facts: list[Fact], wrote: Fact) -> None:
    """The models from the best CRPS down, and the cells that each score lost."""
    dates = panel.cells["eval_date"].unique().sort()
    held_out = str(dates[0]) if len(dates) == 1 else f"{dates[0]} to {dates[-1]}"
    show_facts([*facts, ("Valued", f"{panel.as_of}; scored on the diagonal of {held_out}")])
    board = leaderboard(panel).sort("crps", nulls_last=True, maintain_order=True)
    show_table(
        {
            "model": board["model"].to_list(),
            "crps per cell": board["crps_per_cell"].to_list(),
            "elpd": board["elpd"].to_list(),
            "cells offered": board["n_cells_crps_own"].to_list(),
        }
    )
    lines = []
    for score, better in (("crps", "lower"), ("elpd", "higher")):
        if not panel.members[score]:
            lines.append((score.upper(), "no model offers it here"))
            continue
        text = f"{better} is better; on {count_of(board[f'n_cells_{score}'].max(), 'shared cell')}"
        lost = panel.dropped.filter(score=score)["missing_from"]
        if len(lost):
            lacking = ", ".join(lost.str.split(", ").explode().unique().sort())
            text += f", after dropping {len(lost):,} that are missing from {lacking}"
        lines.append((score.upper(), text))
    refusals = panel.absences.filter(axis="draws", scope="cohort")
    for (model,), rows in refusals.group_by("model", maintain_order=True):
        reason = respell(rows["detail"][0] or rows["reason"][0], _FLAGS)
        lines.append(("Refused", f"{model}, {count_of(len(rows), 'triangle')}; first: {reason}"))
    show_facts([*lines, wrote])
