"""Generated inputs. Each is one matrix, which the C++ program reads and the others reshape."""

from typing import Any

import numpy as np

Shape = tuple[int, int]

SEASON = HORIZON = 7
N_MODELS = 4
PREMIUM = 1000.0


def demand(shape: Shape) -> Any:
    """(series, day): counts with a weekly cycle and a drifting level."""
    rng = np.random.default_rng(12)
    week = rng.uniform(0.6, 1.4, (shape[0], SEASON))[:, np.arange(shape[1]) % SEASON]
    level = rng.lognormal(3.5, 1, (shape[0], 1)) * np.exp(rng.normal(0, 0.01, shape).cumsum(axis=1))
    return 1.0 + rng.poisson(level * week)


def errors(shape: Shape) -> Any:
    """(series, window x step): outcomes of forecasts that are all zero."""
    return np.random.default_rng(12).standard_t(5, (shape[0], shape[1] * HORIZON))


def draws(shape: Shape) -> Any:
    """(cell, draw)."""
    return np.random.default_rng(12).gamma(2, 1, shape)


def losses(shape: Shape) -> Any:
    """(triangle, origin x lag): cumulative losses. Readers keep the cells up to the diagonal.

    ``shape[1]`` is the cells of the square, so that the work is linear in both axes.
    """
    n = round(shape[1] ** 0.5)
    pattern = np.diff(1 - np.exp(-4 * np.arange(n + 1) / n))
    paid = np.random.default_rng(12).gamma(30, 0.7 * PREMIUM * pattern / 30, (shape[0], n, n))
    return paid.cumsum(axis=2).reshape(shape[0], -1)


def _ids(count: int) -> Any:
    """Lanes from ten origins, so that the lane models can read them."""
    return np.array([f"o{i % 10}:d{i // 10:05}" for i in range(count)], dtype=object)


def panel_frame(matrix: Any) -> Any:
    import pandas as pd

    n_series, length = matrix.shape
    days = pd.date_range("2010-01-04", periods=length).to_numpy()
    return pd.DataFrame(
        {
            "unique_id": _ids(n_series).repeat(length),
            "ds": np.tile(days, n_series),
            "y": matrix.ravel(),
        }
    )


def backtest_frame(matrix: Any) -> Any:
    """Windows that follow each other. Model ``k`` always forecasts ``k / 10``."""
    frame = panel_frame(matrix)
    step = np.tile(np.arange(matrix.shape[1]) % HORIZON + 1, len(matrix))
    models = {f"model{k}": k / 10 for k in range(N_MODELS)}
    return frame.assign(cutoff=frame["ds"] - step.astype("timedelta64[D]"), **models)


def loss_frame(matrix: Any) -> Any:
    import pandas as pd

    n = round(matrix.shape[1] ** 0.5)
    company, origin, lag = np.indices((len(matrix), n, n)).reshape(3, -1)
    frame = pd.DataFrame(
        {
            "company": company,
            "origin": 2000 + origin,
            "valuation": 2000 + origin + lag,
            "paid_loss": matrix.ravel(),
            "reported_loss": 0.6 * matrix.ravel() + 0.28 * PREMIUM,
            "earned_premium": PREMIUM,
        }
    )
    return frame[origin + lag < n].reset_index(drop=True)
