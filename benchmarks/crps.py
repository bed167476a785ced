"""The CRPS of draws against scoringrules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid

CASES = [
    *grid(shape=["100000x1000", "1000000x20"], draws=["normal"]),
    *grid(shape=["20000x1000"], draws=["counts", "cauchy", "first_axis", "float32"]),
]


def trial(crps: Callable[[Any, Any, int], Any], shape: str, draws: str) -> Trial:
    n_cells, n_draws = map(int, shape.split("x"))
    rng = np.random.default_rng(0)
    axis = 0 if draws == "first_axis" else -1
    size = (n_draws, n_cells) if axis == 0 else (n_cells, n_draws)
    values: Any
    if draws == "counts":
        values = rng.poisson(2, size).astype(np.float64)
    elif draws == "cauchy":
        values = rng.standard_cauchy(size)
    else:
        values = rng.standard_normal(size, np.float32 if draws == "float32" else np.float64)
    observed = rng.standard_normal(n_cells).astype(values.dtype)
    return Trial(
        run=lambda: crps(observed, values, axis),
        score=lambda result: {"CRPS": float(np.mean(result))},
    )


@contestant("forepanel")
def ours(shape: str, draws: str) -> Trial:
    from forepanel import scores

    return trial(lambda y, x, axis: scores.crps(y, x, axis=axis), shape, draws)


@contestant("scoringrules", peer="ibnr")
def theirs(shape: str, draws: str) -> Trial:
    from scoringrules import crps_ensemble

    def crps(observed: Any, values: Any, axis: int) -> Any:
        # Its fastest route: NumPy sorts, which beats its own sorting, and numba sums.
        ascending = np.sort(np.moveaxis(values, axis, -1))
        return crps_ensemble(observed, ascending, sorted_ensemble=True, backend="numba")

    return trial(crps, shape, draws)
