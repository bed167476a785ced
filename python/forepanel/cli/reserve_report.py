"""What `forepanel reserve` shows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from forepanel.cli.board import verdicts
from forepanel.cli.flags import respell
from forepanel.cli.terminal import count_of, show_facts, show_table

if TYPE_CHECKING:
    import polars as pl

    from forepanel import ForecastPanel
    from forepanel._files.losses import LossFile
    from forepanel.reserving import ReserveBook, Triangle

Fact = tuple[str, str]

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
    chosen = [f"{key} {_as_typed(book.options[key])}" for key in _chosen(book)]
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


def _as_typed(value: object) -> str:
    """An option's value as its flag spells it."""
    if isinstance(value, dict):
        return ",".join(f"{key}={item}" for key, item in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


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
        fitted = book.reserves.filter(status="fitted", origin="total")
        reason = fitted.filter(fitted["se"].is_null())["reason"].drop_nulls()[0]
        notes.append(
            f"no errors or percentiles for {count_of(n, 'fitted triangle')}; "
            f"first: {respell(reason, _FLAGS)}"
        )
    if skew := book._core.warning():
        notes.append(skew)
    return [("Note", note) for note in notes]


def _against_best(models: list[str], tests: pl.DataFrame) -> pl.DataFrame:
    """The gap in CRPS of each of `models` to the first, and whether that is real."""
    import polars as pl

    best = models[0]
    gaps = tests.filter((pl.col("model") == best) | (pl.col("other") == best), score="crps").select(
        model=pl.when(model=best).then("other").otherwise("model"),
        behind=pl.col("difference_per_cell").abs(),
        se="se_per_cell",
        verdict=pl.when(pl.col("better").is_not_null())
        .then(pl.lit("worse"))
        .otherwise(
            pl.col("status").replace_strict(
                {"tested": "within_noise", "tie": "tie"}, default="cannot_tell"
            )
        ),
        detail="detail",
    )
    rows = pl.DataFrame({"model": models}).join(gaps, on="model", how="left", maintain_order="left")
    return rows.with_columns(pl.col("verdict").fill_null(""))


def show_board(
    panel: ForecastPanel, tables: Mapping[str, pl.DataFrame], facts: list[Fact], wrote: Fact
) -> None:
    """The models from the best CRPS down, which gaps are real, and what each score lost."""
    dates = panel.cells["eval_date"].unique().sort()
    held_out = str(dates[0]) if len(dates) == 1 else f"{dates[0]} to {dates[-1]}"
    show_facts([*facts, ("Valued", f"{panel.as_of}; scored on the diagonal of {held_out}")])
    board = tables["leaderboard.csv"].sort("crps", nulls_last=True, maintain_order=True)
    gaps = _against_best(board["model"].to_list(), tables["significance.csv"])
    show_table(
        {
            "model": board["model"].to_list(),
            "crps per cell": board["crps_per_cell"].to_list(),
            "behind": gaps["behind"].to_list(),
            "se": gaps["se"].to_list(),
            "elpd": board["elpd"].to_list(),
            "cells offered": board["n_cells_crps_own"].to_list(),
        }
    )
    lines = [("Verdict", line) for line in verdicts(gaps)]
    for score, better in (("crps", "lower"), ("elpd", "higher")):
        if not panel.members[score]:
            lines.append((score.upper(), "no model offers it here"))
            continue
        text = f"{better} is better; on {count_of(board[f'n_cells_{score}'][0], 'shared cell')}"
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
