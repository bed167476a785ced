"""Aligning ten models and making their leaderboard, against ibnr."""

import datetime as dt
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid

CASES = grid(cells=["2,000 triangles", "5 million points"])

AS_OF, EVAL_DATE = dt.date(1997, 12, 31), dt.date(1998, 12, 31)
ORIGINS = tuple(dt.date(year, 1, 1) for year in range(1988, 1998))
SEGMENTS = ("company", "line")
MODELS = [f"model_{k}" for k in range(10)]


def triangles() -> Iterator[tuple[pd.DataFrame, dict[str, dict[str, Any]]]]:
    """The next diagonal of each triangle, and 100 draws and log densities from each model."""
    rng = np.random.default_rng(0)
    for company in range(2_000):
        values = rng.gamma(20, 50, 9)
        frame = pd.DataFrame(
            {
                "company": str(company),
                "line": "auto",
                "field": "paid_loss",
                "origin_period": ORIGINS[1:],
                "dev_lag": np.arange(120, 12, -12),
                "eval_date": EVAL_DATE,
                "value": values,
                "prev_value": 0.9 * values,
            }
        )
        yield (
            frame,
            {
                model: {
                    "draws": rng.normal(values, 50, (100, 9)),
                    "log_density": rng.normal(-5, 1, (100, 9)),
                }
                for model in MODELS
            },
        )


def totals(board: pd.DataFrame) -> dict[str, str]:
    return {name.upper(): f"{board[name].sum():.4f}" for name in ("elpd", "crps")}


def points() -> Trial:
    """50,000 series with 10 windows of 10 steps. The time includes scoring the forecasts."""
    import forepanel as fp

    rng = np.random.default_rng(0)
    row = np.arange(5_000_000)
    table = {"unique_id": row // 100, "cutoff": row % 100 // 10 * 10, "ds": row % 100 + 1}
    cells = fp.HoldoutCells(pd.DataFrame(table | {"y": rng.random(row.size)}))
    mean = rng.random(row.size)
    return Trial(
        run=lambda: fp.leaderboard(
            fp.align_panel(fp.CohortForecast(model, cells, mean=mean) for model in MODELS)
        ),
        warm_up=lambda: None,
    )


@contestant("forepanel")
def ours(cells: str) -> Trial:
    import forepanel as fp

    if "points" in cells:
        return points()
    forecasts = []
    for frame, arrays in triangles():
        held_out = fp.HoldoutCells.from_diagonal(
            frame, as_of=AS_OF, measure="cumulative", train_origins=ORIGINS, segments=SEGMENTS
        )
        forecasts += [fp.CohortForecast(model, held_out, **arrays[model]) for model in MODELS]
    return Trial(run=lambda: fp.leaderboard(fp.align_panel(forecasts)), score=totals)


@contestant("forepanel, scoring included")
def ours_from_arrays(cells: str) -> Trial | None:
    """We score a forecast when it is made and ibnr when it aligns, so this row times both steps."""
    import forepanel as fp

    if "points" in cells:
        return None
    frames, arrays = zip(*triangles(), strict=True)
    held_out = fp.HoldoutCells.from_diagonal(
        pd.concat(frames),
        as_of=AS_OF,
        measure="cumulative",
        train_origins=ORIGINS,
        segments=SEGMENTS,
    )
    stacked: dict[str, dict[str, Any]] = {
        model: {
            axis: np.hstack([own[model][axis] for own in arrays])
            for axis in ("draws", "log_density")
        }
        for model in MODELS
    }
    return Trial(
        run=lambda: fp.leaderboard(
            fp.align_panel(fp.CohortForecast(model, held_out, **stacked[model]) for model in MODELS)
        ),
        score=totals,
    )


@contestant("ibnr", peer="ibnr")
def theirs(cells: str) -> Trial | None:
    from ibnr.kernels.forecast import CohortForecast, align_panel, leaderboard
    from ibnr.kernels.holdout import HoldoutCells

    if "points" in cells:
        return None
    forecasts = []
    for frame, arrays in itertools.islice(triangles(), 20):
        excluded = frame.assign(reason="")[:0]
        held_out = HoldoutCells(frame, AS_OF, EVAL_DATE, excluded, ORIGINS, SEGMENTS, "cumulative")
        forecasts += [
            CohortForecast(
                model=model, task="paid", cells=held_out, field="paid_loss", **arrays[model]
            )
            for model in MODELS
        ]
    return Trial(
        run=lambda: leaderboard(align_panel(forecasts)),
        score=totals,
        warm_up=lambda: leaderboard(align_panel(forecasts[:10])),
        share=20 / 2_000,
    )
