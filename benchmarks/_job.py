"""What the benchmarks of the main job share.

Each takes ``--set series=N`` for a seeded subsample. Keywords that it does not know, such as
``preset=fast`` or ``models=theta,ets``, go to ``fp.forecast``.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from benchmarks.harness import Trial
from benchmarks.harness.data import Split, subsample

LEVELS = (80, 95)

Scorer = Callable[[Sequence[Split], Sequence[Any]], Mapping[str, float]]


def pooled(splits: Sequence[Split], forecasts: Sequence[Any], *columns: str) -> pd.DataFrame:
    """The outcomes of all splits."""
    pairs = zip(splits, forecasts, strict=True)
    return pd.concat((split.outcomes(made, *columns) for split, made in pairs), ignore_index=True)


def scores(splits: Sequence[Split], forecasts: Sequence[Any]) -> dict[str, float]:
    """Accuracy and coverage over all held-out rows, of which every series has equally many.

    MSIS is the M4 competition's: the interval score of the 95% bounds, scaled like MASE.
    """
    bounds = {level: (f"forecast-lo-{level}", f"forecast-hi-{level}") for level in LEVELS}
    rows = pooled(splits, forecasts, "forecast", "forecast-median", *bounds[80], *bounds[95])
    y, low, high = rows["y"], rows["forecast-lo-95"], rows["forecast-hi-95"]
    missed = (low - y).clip(lower=0) + (y - high).clip(lower=0)
    figures = {
        "MASE": ((y - rows["forecast-median"]).abs() / rows["scale"]).mean(),
        "MSIS": ((high - low + 2 / 0.05 * missed) / rows["scale"]).mean(),
    }
    for level, (lower, upper) in bounds.items():
        covered = y.between(rows[lower], rows[upper])
        by_step = covered.groupby(rows["step"]).mean()
        figures[f"{level}%"] = covered.mean()
        figures[f"{level}% first"] = by_step.iloc[0]
        figures[f"{level}% last"] = by_step.iloc[-1]
    return {**figures, "total / actual": rows["forecast"].sum() / y.sum()}


def trial(splits: Sequence[Split], forecast: Callable[[Any], Any], score: Scorer) -> Trial:
    """Forecast from the training rows of each split."""
    return Trial(
        run=lambda: [forecast(split.train) for split in splits],
        score=lambda forecasts: score(splits, forecasts),
        warm_up=lambda: forecast(subsample(splits[0].train, 2)),
        share=splits[0].share,
    )


def job_trial(splits: Sequence[Split], options: Mapping[str, Any], score: Scorer = scores) -> Trial:
    """The main job, which is told the horizon and ``options`` but not the season."""
    import forepanel as fp

    if isinstance(options.get("models"), str):
        options = {**options, "models": options["models"].split(",")}
    horizon = splits[0].horizon
    return trial(splits, lambda train: fp.forecast(train, horizon, **options).forecast, score)
