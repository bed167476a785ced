"""The main job on intermittent demand whose true distribution is known."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

MODELS = ["pooled_smoothing", "tsb"]
HORIZON = 6


def frame_of(y):
    series, steps = np.indices(y.shape)
    return pd.DataFrame({"unique_id": series.ravel(), "ds": steps.ravel(), "y": y.ravel()})


def forecast_of(y, season_length=1, **options):
    """Each column of the forecast, as (series, step)."""
    run = fp.forecast(frame_of(y), HORIZON, season_length=season_length, models=MODELS, **options)
    columns = run.forecast.filter(like="forecast")
    return {name: column.to_numpy().reshape(-1, HORIZON) for name, column in columns.items()}


def pinball(y, quantile):
    return np.maximum(0.9 * (y - quantile), 0.1 * (quantile - y)).mean()


@pytest.mark.parametrize("kind", ["counts", "hundreds", "fractions"])
def test_upper_bounds_cover_and_come_close_to_the_true_quantiles(kind):
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.05, 0.5, (300, 1))
    shape = (300, 60 + 2000)
    sizes = {
        "counts": 1 + rng.poisson(0.4, shape),
        "hundreds": np.ceil(rng.lognormal(5, 0.7, shape)),
        "fractions": rng.gamma(4, 0.05, shape),
    }[kind]
    past, later = np.split((rng.random(shape) < chances) * sizes, [60], axis=1)
    forecast = forecast_of(past, level=[80, 95])
    high, highest = forecast["forecast-hi-80"][:, :1], forecast["forecast-hi-95"][:, :1]
    assert 0.89 < (later <= high).mean() < 0.95
    assert 0.97 < (later <= highest).mean() < 0.99
    best = np.quantile(later, 0.9, axis=1, keepdims=True)
    assert pinball(later, high) < 1.09 * pinball(later, best)
    assert (high == high.round()).all() == (kind != "fractions")


def test_a_bound_is_zero_or_the_size_of_a_demand():
    rng = np.random.default_rng(0)
    chances = np.repeat([0.02, 0.3], 100)[:, None]
    y = 100.0 * (rng.random((200, 100)) < chances)
    high = forecast_of(y, level=[80])["forecast-hi-80"]
    assert (high[:100] == 0).mean() > 0.9
    assert np.median(high[100:]) == pytest.approx(100, rel=0.25)


def test_bounds_follow_the_season_of_rare_demands():
    rng = np.random.default_rng(0)
    y = rng.poisson(np.tile([0, 0.3, 0.3, 0.3, 0.3, 1.5], 30), (100, 180))
    high = forecast_of(y, season_length=6, level=[80])["forecast-hi-80"]
    np.testing.assert_allclose(high.mean(axis=0), [0, 1, 1, 1, 1, 3], atol=0.6)


def test_a_panel_that_was_once_too_young_for_a_model_leaves_no_notes():
    y = np.random.default_rng(0).poisson(0.4, (20, 24))
    run = fp.forecast(frame_of(y), 8, season_length=1, models=["neural_panel", "tsb"])
    assert "backtest_skipped" not in set(run.notes["code"])


@pytest.mark.parametrize("kind", ["rounding", "rain"])
def test_traces_of_demand_neither_erase_nor_inflate_the_bounds(kind):
    rng = np.random.default_rng(0)
    shape = (150, 60 + 500)
    sizes = {
        "rounding": np.where(rng.random(shape) < 0.2, 1e-14, rng.normal(10, 1, shape)),
        "rain": rng.gamma(0.3, 10, shape),
    }[kind]
    past, later = np.split((rng.random(shape) < 0.2) * sizes, [60], axis=1)
    highest = forecast_of(past)["forecast-hi-95"][:, :1]
    assert 0.96 < (later <= highest).mean() < 0.995
    assert highest.mean() < 3 * np.quantile(later, 0.975)
