"""A fitted neural model's whole `predict` on the CPU and on a GPU: daily series, 14 steps."""

import os
import timeit

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid

CASES = [
    {"series": series, "hidden": hidden, "threads": threads}
    for series, hidden, threads in [
        (100, 128, 16),
        (10_000, 128, 16),
        (1_000_000, 128, 16),
        (1_000_000, 128, 2),
        (1_000_000, 1024, 16),
    ]
]
LAGS, HORIZON, LENGTH = 56, 14, 72


def prediction(series: int, hidden: int, threads: int, backend: str) -> Trial | None:
    os.environ["FOREPANEL_THREADS"] = str(threads)
    import forepanel as fp

    if backend not in fp.available_backends():
        return None
    time = np.tile(np.arange(LENGTH), series)
    y = np.random.default_rng(0).random(len(time)) + time % 7
    df = pd.DataFrame({"unique_id": np.arange(series).repeat(LENGTH), "ds": time, "y": y})
    model = fp.NeuralPanelForecaster(
        n_lags=LAGS,
        n_forecasts=HORIZON,
        season_length=7,
        quantiles=[0.1, 0.5, 0.9],
        ar_layers=[hidden, hidden],
        max_steps=20,
        backend=backend,
    ).fit(df)

    def without_frame(_: object) -> dict[str, str]:
        seconds = np.median(timeit.repeat(lambda: model.forecast(HORIZON), number=1, repeat=9))
        return {"forecast": f"{1000 * seconds:,.2f} ms"}

    return Trial(run=lambda: model.predict(HORIZON), score=without_frame)


@contestant("GPU", settings=grid(backend=["cuda", "rocm", "metal"]))
def on_gpu(series: int, hidden: int, threads: int, backend: str) -> Trial | None:
    return prediction(series, hidden, threads, backend)


@contestant("CPU")
def on_cpu(series: int, hidden: int, threads: int) -> Trial | None:
    return prediction(series, hidden, threads, "cpu")
