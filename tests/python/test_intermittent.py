"""Croston and TSB."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

both = pytest.mark.parametrize("name", ["croston_sba", "tsb"])


def frame_of(*series):
    rows = [(f"s{i:03}", t, y) for i, values in enumerate(series) for t, y in enumerate(values)]
    df = pd.DataFrame(rows, columns=["unique_id", "ds", "y"])
    return fp.ForecastFrame.from_frame(df, gaps="missing")


def test_point_forecasts_by_hand():
    frame = frame_of([0, 4, 0, np.nan, 0, 0, 8])
    croston = fp.CrostonSBAForecaster(alpha=0.5).fit(frame).forecast(2)
    np.testing.assert_allclose(croston.mean, [[0.75 * 6 / 3] * 2])
    tsb = fp.TSBForecaster(alpha_d=0.25, alpha_p=0.5).fit(frame).forecast(2)
    np.testing.assert_allclose(tsb.mean, [[5 * 0.53125] * 2])


def test_point_forecasts_equal_statsforecast(peer):
    def theirs(series):
        from statsforecast.models import TSB, CrostonSBA

        models = CrostonSBA(), TSB(alpha_d=0.2, alpha_p=0.05)
        return np.array([[model.forecast(y, 1)["mean"][0] for y in series] for model in models])

    rng = np.random.default_rng(0)
    series = rng.poisson(4.0, (30, 40)) * (rng.random((30, 40)) < np.linspace(0, 0.8, 30)[:, None])
    models = fp.CrostonSBAForecaster(), fp.TSBForecaster(alpha_d=0.2, alpha_p=0.05)
    ours = [model.fit(frame_of(*series)).forecast(1).mean[:, 0] for model in models]
    np.testing.assert_allclose(ours, peer("statsforecast", theirs, 1.0 * series), rtol=1e-9)


@both
@pytest.mark.parametrize(
    "values",
    [
        [0, 1, 0, 0] * 3,
        [0, 2, 7, 0, 1] * 6,
        [0, 5, -2, 0, 9, -1] * 5,
        [0, -3, -1] * 5,
        [0, 48] * 20,
    ],
    ids=["ones", "lumpy", "returns", "only_returns", "packs"],
)
def test_mean_quantiles_draws_and_masses_are_one_distribution_on_counts(name, values):
    counts = np.arange(-400, 401)
    model = fp.model(name).fit(frame_of(values))
    mass = np.exp(model.forecast(len(counts)).log_density([counts])[0])
    forecast = model.forecast(1)
    assert mass.sum() == pytest.approx(1, abs=1e-6)
    assert mass @ counts == pytest.approx(forecast.mean[0, 0], abs=1e-3)
    assert forecast.log_density([[0.5]])[0, 0] == -np.inf

    levels = np.linspace(0.003, 0.997, 41)
    expected = counts[np.searchsorted(mass.cumsum(), levels)]
    np.testing.assert_array_equal(forecast.quantiles(levels)[0, 0], expected)

    draws = forecast.draws(20_000)[0, 0]
    np.testing.assert_allclose((draws == counts[:, None]).mean(axis=1), mass, atol=0.012)


@both
@pytest.mark.parametrize("unit", [0.37, 1e9])
def test_draws_of_amounts_and_of_huge_counts_keep_the_mean(name, unit):
    forecast = fp.model(name).fit(frame_of(unit * np.tile([0, 3, 0, 5, 4], 8))).forecast(4)
    draws = forecast.draws(20_000)[0]
    np.testing.assert_allclose(draws.mean(axis=1), forecast.mean[0], rtol=0.03)
    assert np.isfinite(forecast.log_density([unit * np.array([0, 1, 4, 30])])).all()
    assert 0.03 < np.corrcoef(draws)[0, 3] < 0.3, "steps share the error of the estimates"


def test_only_tsb_notices_that_demand_has_stopped():
    frame = frame_of([0, 3, 2] * 8 + [0] * 60)
    assert fp.TSBForecaster().fit(frame).forecast(1).quantiles([0.99]).item() == 0
    assert fp.CrostonSBAForecaster().fit(frame).forecast(1).mean.item() > 1


def test_tsb_quantiles_beat_those_of_the_history_on_car_parts(real_data):
    df = real_data("carparts_monthly")
    sales = df.pivot(index="unique_id", columns="ds", values="y").dropna().to_numpy()[:600]
    past, future = sales[:, :-12], sales[:, -12:]
    levels = np.array([0.5, 0.75, 0.9, 0.95, 0.99])

    def loss(quantiles):
        errors = future[..., None] - quantiles
        return np.maximum(levels * errors, (levels - 1) * errors).mean()

    ours = fp.TSBForecaster().fit(frame_of(*past)).forecast(12).quantiles(levels)
    assert loss(ours) < loss(np.quantile(past, levels, axis=1).T[:, None])
