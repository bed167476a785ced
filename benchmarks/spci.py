"""SPCI against conformalforecast with 100 trees: fit, interval, update and a second interval."""

from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid

#: For each shape, the lags and the series and steps that the peer is timed on.
SHAPES = {"8x30x24": (10, 1, 6), "20x500x24": (100, 1, 2)}
CASES = grid(shape=list(SHAPES))


def trial(library: ModuleType, shape: str, *, is_sampled: bool, **forest: Any) -> Trial:
    n_series, n_windows, horizon = map(int, shape.split("x"))
    window_size, some_series, some_steps = SHAPES[shape]
    truths = np.random.default_rng(0).standard_normal((n_series, n_windows + 1, horizon))
    share = some_series * some_steps / (n_series * horizon) if is_sampled else 1
    if is_sampled:
        truths = truths[:some_series, :, :some_steps]
    regressor = library.QRFQuantileRegressor(n_estimators=100, **forest)
    config = library.SequentialPredictiveConformalInference(
        alpha=0.1, window_size=window_size, regressor=regressor
    )

    def run(truths: Any) -> Any:
        predictions = np.zeros_like(truths)
        fitted = config.fit(predictions[:, :-1], truths[:, :-1])
        fitted.interval(predictions[:, -1:])
        fitted.update(predictions[:, -1:], truths[:, -1:])
        return fitted.interval(predictions[:, -1:])  # forepanel trains only when it is asked.

    return Trial(
        run=lambda: run(truths), warm_up=lambda: run(truths[:1, : window_size + 5, :1]), share=share
    )


@contestant("forepanel")
def ours(shape: str) -> Trial:
    import forepanel

    return trial(forepanel, shape, is_sampled=False)


@contestant("conformalforecast", peer="conformalforecast", settings=grid(n_jobs=[1, -1]))
def theirs(shape: str, n_jobs: int) -> Trial:
    import conformalforecast

    return trial(conformalforecast, shape, is_sampled=True, n_jobs=n_jobs)
