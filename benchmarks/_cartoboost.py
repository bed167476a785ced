"""Runs one of CartoBoost's forecasters from a pandas frame to its own result."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from benchmarks.harness import Trial
from benchmarks.harness.data import Split, subsample


def cartoboost_trial(make_model: Callable[[], Any], split: Split) -> Trial:
    """It scales the panel as a whole, which ruins small series, so each comes scaled, untimed."""
    from cartoboost.forecasting import ForecastFrame

    scales = split.train["y"].abs().groupby(split.train["unique_id"]).mean()
    train = split.train.assign(y=split.train["y"] / split.train["unique_id"].map(scales))

    def forecast(rows: pd.DataFrame) -> Any:
        frame = ForecastFrame.from_pandas(
            rows, timestamp_col="ds", target_col="y", series_id_col="unique_id", freq=split.freq
        )
        return make_model().fit(frame).predict(split.horizon)

    def score(result: Any) -> dict[str, float]:
        columns = ["unique_id", "ds", "step", "model", "point"]
        rows = pd.DataFrame(result.predictions(), columns=columns)
        return split.accuracy(
            rows.assign(point=rows["point"] * rows["unique_id"].map(scales)), "point"
        )

    return Trial(
        run=lambda: forecast(train),
        score=score,
        warm_up=lambda: forecast(subsample(train, 1).tail(250)),
    )
