"""The arithmetic that neural training sustains, against the machine's float32 matrix product."""

import os
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from benchmarks.harness import Trial, contestant, grid

CASES = grid(threads=[1, 2])
LAGS, LAYERS, HORIZON, BATCH, STEPS = 192, [128, 128], 48, 256, 2000


def rate_of(work: Callable[[], Any], operations: float) -> Trial:
    def run() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return Trial(run=run, score=lambda seconds: {"GFLOP/s": f"{operations / seconds / 1e9:.0f}"})


@contestant("forepanel, a whole fit")
def training(threads: int) -> Trial:
    """Only the matrix products count, but all of the fit is timed. M4 Hourly takes every step."""
    import forepanel as fp
    from benchmarks.harness.data import hold_out

    frame = fp.ForecastFrame.from_frame(hold_out("m4_hourly").train)
    model = fp.NeuralPanelForecaster(
        n_lags=LAGS,
        n_forecasts=HORIZON,
        ar_layers=LAYERS,
        batch_size=BATCH,
        max_steps=STEPS,
        threads=threads,
    )
    # The outputs are a median and a mean for each step, and a linear path adds to the medians.
    first, *later = (a * b for a, b in pairwise([LAGS, *LAYERS, 2 * HORIZON]))
    # A weight is used forwards, for its gradient and, unless it reads the inputs, backwards.
    products = 2 * (first + LAGS * HORIZON) + 3 * sum(later)
    return rate_of(lambda: model.fit(frame), 2 * products * BATCH * STEPS)


@contestant("NumPy, 2048 x 2048")
def matrix_product(threads: int) -> Trial:
    os.environ["OPENBLAS_NUM_THREADS"] = str(threads)  # It is read when NumPy loads.
    import numpy as np

    import forepanel  # noqa: F401  (The table names its version.)

    size, repeats = 2048, 4
    a, b, out = np.random.default_rng(0).random((3, size, size), dtype=np.float32)
    return rate_of(
        lambda: [np.matmul(a, b, out=out) for _ in range(repeats)], 2 * size**3 * repeats
    )
