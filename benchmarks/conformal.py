"""Conformal methods against conformalforecast: fit, then one interval and one update."""

from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid

CASES = grid(method=["split"], shape=["8x30x24", "10000x200x24"])


def trial(library: ModuleType, method: str, shape: str) -> Trial:
    n_series, n_windows, horizon = map(int, shape.split("x"))
    rng = np.random.default_rng(0)
    predictions = rng.standard_normal((n_series, n_windows, horizon))
    truths = rng.standard_normal(predictions.shape)
    truths += predictions
    # Every other series is young, which leaves a quarter of the windows absent.
    predictions[::2, : n_windows // 2] = truths[::2, : n_windows // 2] = np.nan
    prediction = rng.standard_normal((n_series, 1, horizon))
    truth = prediction + rng.standard_normal(prediction.shape)
    config = {"split": library.SplitConformal}[method](alpha=0.1)

    def run() -> Any:
        fitted = config.fit(predictions, truths)
        interval = fitted.interval(prediction)
        fitted.update(prediction, truth)
        return interval

    def score(interval: Any) -> dict[str, float]:
        lower, upper = interval[..., 0], interval[..., 1]
        covered = (lower <= truth) & (truth <= upper)
        return {"Coverage": float(covered.mean()), "Width": float((upper - lower).mean())}

    return Trial(run=run, score=score)


@contestant("forepanel")
def ours(method: str, shape: str) -> Trial:
    import forepanel

    return trial(forepanel, method, shape)


@contestant("conformalforecast", peer="conformalforecast")
def theirs(method: str, shape: str) -> Trial:
    import conformalforecast

    return trial(conformalforecast, method, shape)
