"""Each kind of work through Python, from pandas to pandas.

A function prepares, and what it returns is timed. Each takes its library, since conformalforecast
has the same calls.
"""

import io
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks._features.catalogue import METHODS
from benchmarks._features.inputs import (
    HORIZON,
    N_MODELS,
    SEASON,
    backtest_frame,
    loss_frame,
    panel_frame,
)

Work = Callable[[], Any]
HELD_OUT_MODELS = ["mack", "meyers_csr"]


def frame(fp: ModuleType, matrix: Any) -> Work:
    rows = panel_frame(matrix)
    return lambda: fp.ForecastFrame.from_frame(rows)


def job(fp: ModuleType, matrix: Any) -> Work:
    rows = panel_frame(matrix)
    return lambda: fp.forecast(rows, HORIZON).forecast


def before_last_day(fp: ModuleType, matrix: Any) -> tuple[Any, Any]:
    """A run of the fast preset, and the rows that it lacks."""
    rows = panel_frame(matrix)
    is_last = rows["ds"] == rows["ds"].max()
    return fp.forecast(rows[~is_last], HORIZON, preset="fast"), rows[is_last]


def update(fp: ModuleType, matrix: Any) -> Work:
    run, new = before_last_day(fp, matrix)
    return lambda: run.update(new).forecast


def save(fp: ModuleType, matrix: Any) -> Work:
    run, _ = before_last_day(fp, matrix)
    return lambda: run.save("run.fpl")


def load(fp: ModuleType, matrix: Any) -> Work:
    save(fp, matrix)()
    return lambda: fp.load("run.fpl")


def plot(fp: ModuleType, matrix: Any) -> Work:
    run, _ = before_last_day(fp, matrix)
    return lambda: run.plot().savefig(io.BytesIO(), format="png")


def report(fp: ModuleType, matrix: Any) -> Work:
    run, _ = before_last_day(fp, matrix)
    return lambda: run.report(Path("report.html"))


def model(fp: ModuleType, matrix: Any, name: str) -> Work:
    rows = panel_frame(matrix)
    options = {"n_forecasts": HORIZON} if "n_forecasts" in fp.model(name).get_params() else {}
    return lambda: fp.model(name, **options).fit(rows).predict(HORIZON)


def backtest(fp: ModuleType, matrix: Any) -> Work:
    fitted = fp.SeasonalNaiveForecaster(season_length=SEASON).fit(panel_frame(matrix))
    method = fp.SplitConformal(alpha=0.2)
    return lambda: method.calibrate_cv(fitted, n_windows=6, horizon=HORIZON, step_size=HORIZON)


def validate(fp: ModuleType, matrix: Any) -> Work:
    rows = panel_frame(matrix)
    models = ["lane_neural_panel", "seasonal_naive"]
    return lambda: fp.validate_lanes(rows, horizon=HORIZON, models=models, n_seeds=1)


def conformal(library: ModuleType, matrix: Any, name: str) -> Work | None:
    if not hasattr(library, METHODS[name]):
        return None
    truths = matrix.reshape(len(matrix), -1, HORIZON)
    predictions = np.zeros((*truths.shape, 2) if name == "cqr" else truths.shape)
    options = {"window_size": 10} if name == "spci" else {}
    method = getattr(library, METHODS[name])(alpha=0.1, **options)
    return lambda: method.fit(predictions, truths).interval(predictions[:, :1])


def coverage(library: ModuleType, matrix: Any) -> Work:
    truths = matrix.reshape(len(matrix), -1, HORIZON)
    intervals = np.zeros((*truths.shape, 2)) + np.array([-2.0, 2.0])
    return lambda: library.diagnostics.coverage_width_summary(intervals, truths, 0.1)


def crps(fp: ModuleType, matrix: Any) -> Work:
    observed = np.ones(len(matrix))
    return lambda: fp.scores.crps(observed, matrix)


def pit(fp: ModuleType, matrix: Any) -> Work:
    observed = np.ones(len(matrix))
    return lambda: fp.scores.pit(observed, matrix, jitter=observed / 2)


def logmeanexp(fp: ModuleType, matrix: Any) -> Work:
    return lambda: fp.scores.logmeanexp(matrix)


def _aligned(fp: ModuleType, rows: Any) -> Any:
    cells = fp.HoldoutCells(rows)
    names = [f"model{k}" for k in range(N_MODELS)]
    return fp.align_panel([fp.CohortForecast(name, cells, mean=rows[name]) for name in names])


def leaderboard(fp: ModuleType, matrix: Any) -> Work:
    rows = backtest_frame(matrix)
    return lambda: fp.leaderboard(_aligned(fp, rows))


def significance(fp: ModuleType, matrix: Any) -> Work:
    panel = _aligned(fp, backtest_frame(matrix))
    tests = fp.diebold_mariano, fp.model_confidence_set
    return lambda: [test(panel, "squared_error") for test in tests]


def stack(fp: ModuleType, matrix: Any) -> Work:
    def forecasts(rows: Any) -> list[Any]:
        cells = fp.HoldoutCells(rows)
        spread = np.linspace(-2, 2, 10)[:, None] + np.zeros(len(rows))
        return [
            fp.CohortForecast(f"model{k}", cells, draws=spread + k / 10, keep=True)
            for k in range(N_MODELS)
        ]

    rows = backtest_frame(matrix)
    is_early = rows["cutoff"] < rows["cutoff"].median()
    early, late = fp.align_panel(forecasts(rows[is_early])), forecasts(rows[~is_early])
    return lambda: fp.stack(early, late, score="crps")


def compare(fp: ModuleType, matrix: Any) -> Work:
    rows = backtest_frame(matrix)
    return lambda: fp.compare(rows).leaderboard


def triangle(fp: ModuleType, matrix: Any) -> Work:
    rows = loss_frame(matrix)
    columns = {"origin": "origin", "eval_date": "valuation", "fields": list(rows.columns[3:])}
    from_long = fp.reserving.Triangle.from_long
    return lambda: from_long(rows, measure="cumulative", segments=["company"], **columns)


def reserve(fp: ModuleType, matrix: Any, name: str, **options: Any) -> Work:
    losses = triangle(fp, matrix)()
    if name == "bornhuetter_ferguson":
        options["expected_loss_ratio"] = 0.7
    return lambda: fp.reserving.fit_all(name, losses, **options).reserves


def holdout(fp: ModuleType, matrix: Any) -> Work:
    losses = triangle(fp, matrix)()
    return lambda: fp.leaderboard(fp.reserving.compare(losses, HELD_OUT_MODELS))
