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


def launching(n_series, length, hazard, seed=0):
    """Each series is zero until it begins, and then sells about 40 a step."""
    rng = np.random.default_rng(seed)
    has_begun = np.arange(length) >= rng.geometric(hazard, (n_series, 1))
    return has_begun * rng.poisson(rng.lognormal(3.5, 0.7, (n_series, 1)), has_begun.shape) * 1.0


def test_bounds_cover_the_launch_of_an_all_zero_series():
    past, future = np.split(launching(2000, 30 + HORIZON, 0.04), [30], axis=1)
    run = fp.forecast(frame_of(past), HORIZON, season_length=1, models=MODELS, total_steps=HORIZON)
    waits = ~past.any(axis=1)
    rows, totals = run.forecast[np.repeat(waits, HORIZON)], run.totals[waits]
    assert (rows[["forecast", "forecast-median", "forecast-lo-95"]] == 0).all(axis=None)
    late = future[waits, -1]
    assert (late == 0).mean() < 0.82
    for level, share in ((80, 0.9), (95, 0.975)):
        upper = rows[f"forecast-hi-{level}"].to_numpy()[HORIZON - 1 :: HORIZON]
        assert (late <= upper).mean() == pytest.approx(share, abs=0.04)
        is_held = future[waits].sum(axis=1) <= totals[f"forecast-hi-{level}"]
        assert is_held.mean() == pytest.approx(share, abs=0.04)
    noted = run.notes[run.notes["message"].str.contains("only ever been zero")]
    assert set(noted["id"]) == set(np.flatnonzero(waits))


def test_traces_among_the_launches_do_not_inflate_the_bounds():
    y = launching(300, 30, 0.04)
    y[::3] *= 1e-16
    upper = forecast_of(y)["forecast-hi-95"][~y.any(axis=1), -1]
    assert 10 < upper.min() <= upper.max() < y.max()


def test_a_group_of_all_zero_series_may_launch_too():
    y = launching(300, 30, 0.04)
    df = frame_of(y).assign(waits=np.repeat(~y.any(axis=1), 30))
    options = {"models": MODELS, "total_steps": HORIZON, "group_cols": ["waits"]}
    run = fp.forecast(df, HORIZON, season_length=1, **options)
    totals = run.totals[run.totals["waits"]]
    group, members = totals[totals["unique_id"].isna()], totals[totals["unique_id"].notna()]
    assert group["forecast-hi-95"].iloc[-1] >= members["forecast-hi-95"].max() > 0
    assert group["forecast-hi-95"].iloc[-2] > 0


def test_series_that_never_begin_keep_bounds_without_width():
    y = np.random.default_rng(0).poisson(20, (40, 30)) * (np.arange(40)[:, None] >= 10)
    assert not forecast_of(y)["forecast-hi-95"][:10].any()
