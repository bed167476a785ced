"""What `forepanel reserve` writes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from forepanel.cli.folder import PLOT_MARK
from forepanel.errors import DataError
from forepanel.scoring import leaderboard
from forepanel.scoring.significance import diebold_mariano

if TYPE_CHECKING:
    import polars as pl

    from forepanel import ForecastPanel, reserving

RESERVE_FILES = {
    "reserves.csv": b"origin,latest,ultimate,reserve,se,",
    "factors.csv": b"from_lag,to_lag,observed,",
    "percentiles.csv": b"origin,mean_reserve",
    "diagnostics.csv": b"name,value",
    "summary.csv": b"model,field,measure,valuation_date,",
}
BOARD_FILES = {
    "leaderboard.csv": b"task,as_of,model,",
    "dropped.csv": b"missing_from",
    "absences.csv": b"axis,reason,scope,",
    "significance.csv": b"score,model,other,better,",
}
PLOTS = dict.fromkeys(("development.png", "distribution.png"), PLOT_MARK)


def reserve_tables(
    book: reserving.ReserveBook, file: Path, has_premium: bool
) -> dict[str, pl.DataFrame]:
    """A book's tables by file. One without a fitted triangle is an error."""
    import polars as pl

    if book.totals["n_fitted"] == 0:
        n = book.totals["n_cohorts"]
        which = "the triangle" if n == 1 else f"all {n:,} triangles; the first"
        reason = book.refusals["reason"][0]
        if "premium" in reason and not has_premium:
            reason += "; name its column with `premium_col`"
        raise DataError(f"{file}: {book.model} refuses {which}: {reason}")
    tables = (book.reserves, book.factors, book.percentiles, book.diagnostics)
    return dict(zip(RESERVE_FILES, (*tables, pl.DataFrame([book.totals])), strict=True))


def board_tables(panel: ForecastPanel) -> dict[str, pl.DataFrame]:
    """A held-out board's tables by file."""
    import polars as pl

    tests = pl.concat(diebold_mariano(panel, score) for score in panel.members)
    return dict(
        zip(BOARD_FILES, (leaderboard(panel), panel.dropped, panel.absences, tests), strict=True)
    )


def figures(book: reserving.ReserveBook) -> dict[str, Any]:
    """The plots of the triangle with the largest reserve, by file."""
    import matplotlib as mpl

    mpl.use("agg")
    totals = book.reserves.filter(origin="total")
    fit = book[totals.row(totals["reserve"].arg_max())[: len(book.segments)]]
    figures = {"development.png": fit.plot_development()}
    if fit.reserves["se"][-1] is not None:
        figures["distribution.png"] = fit.plot_distribution()
    return figures
