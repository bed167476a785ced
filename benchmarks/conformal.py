"""Conformal methods against conformalforecast: fit, then one interval and one update."""

from types import ModuleType
from typing import Any

import numpy as np

from benchmarks._features.catalogue import METHODS
from benchmarks.harness import Trial, contestant, grid

CASES = [
    *grid(method=["split", "cqr", "weighted"], shape=["8x30x24", "10000x200x24"]),
    *grid(method=["nexcp", "aci", "agaci"], shape=["8x30x24", "1000x500x24"]),
]


def trial(library: ModuleType, method: str, shape: str) -> Trial:
    n_series, n_windows, horizon = map(int, shape.split("x"))
    rng = np.random.default_rng(0)

    def windows(count: int) -> tuple[Any, Any]:
        """Forecasts and truths, made without a temporary that would set the peak memory."""
        forecasts = centres = rng.standard_normal((n_series, count, horizon))
        if method == "cqr":
            forecasts = forecasts[..., None] + np.array([0.0, 2.0])
            centres = forecasts[..., 0]
        truths = rng.normal(1 if method == "cqr" else 0, 1, centres.shape)
        truths += centres
        return forecasts, truths

    predictions, truths = windows(n_windows)
    # Every other series is young, which leaves a quarter of the windows absent.
    predictions[::2, : n_windows // 2] = truths[::2, : n_windows // 2] = np.nan
    prediction, truth = windows(1)
    config = getattr(library, METHODS[method])(alpha=0.1)
    weights = rng.uniform(0.5, 2, truths.shape) if method == "weighted" else None

    def run() -> Any:
        fitted = config.fit(predictions, truths)
        if weights is not None:
            fitted = fitted.adapt(weighting=library.PrecomputedWeights(weights=weights))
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
