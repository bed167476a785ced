"""What every registered model promises."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import cumulative_trapezoid

import forepanel as fp

HORIZON = 6
LEVELS = [0.1, 0.5, 0.9]


@pytest.fixture(params=fp.list_models())
def model(request):
    model = fp.model(request.param)
    wanted = {"n_forecasts": HORIZON, "quantiles": LEVELS}
    return model.set_params(**{k: v for k, v in wanted.items() if k in model.get_params()})


@pytest.fixture
def ragged_df(ragged_df):
    """With ids that every model accepts, which means lanes."""
    return ragged_df.assign(unique_id="hub:" + ragged_df["unique_id"])


def panel_of(**series):
    rows = [(f"hub:{name}", t, y) for name, values in series.items() for t, y in enumerate(values)]
    df = pd.DataFrame(rows, columns=["unique_id", "ds", "y"])
    return fp.ForecastFrame.from_frame(df, season_length=4)


def test_forecast_is_ordered_and_survives_saving(model, ragged_panel, tmp_path):
    q = model.fit(ragged_panel).forecast(HORIZON).quantiles(LEVELS)
    assert q.shape == (ragged_panel.n_series, HORIZON, 3)
    assert np.isfinite(q).all()
    assert (np.diff(q, axis=-1) >= 0).all(), "quantiles cross"

    model.save(tmp_path / "model.fpl")
    assert (tmp_path / "model.fpl").read_bytes() in pickle.dumps(model)
    for restored in (pickle.loads(pickle.dumps(model)), fp.load(tmp_path / "model.fpl")):
        np.testing.assert_array_equal(restored.forecast(HORIZON).quantiles(LEVELS), q)
        pd.testing.assert_frame_equal(restored.predict(HORIZON), model.predict(HORIZON))


def test_draws_agree_with_quantiles(model, ragged_panel):
    forecast = model.fit(ragged_panel).forecast(HORIZON)
    draws = forecast.draws(4000, seed=1)
    below = (draws[..., None] <= forecast.quantiles(LEVELS)[:, :, None]).mean(axis=2)
    np.testing.assert_allclose(below, np.broadcast_to(LEVELS, below.shape), atol=0.04)


def test_row_order_changes_nothing(model, ragged_df):
    expected = model.fit(ragged_df).predict(HORIZON)
    shuffled = ragged_df.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(model.fit(shuffled).predict(HORIZON), expected, check_exact=True)


def test_advancing_in_steps_equals_advancing_at_once(model, ragged_df):
    past, new = (part for _, part in ragged_df.groupby(ragged_df["ds"] > "2024-06-20"))
    at_once = model.fit(past).advance(new).predict(HORIZON)
    model.fit(past)
    for _, rows in new.groupby([new["ds"] > "2024-06-23", new["unique_id"] > "hub:s2"]):
        model.advance(rows)
    pd.testing.assert_frame_equal(model.predict(HORIZON), at_once)
    assert at_once["ds"].min() == pd.Timestamp("2024-07-01")


def test_densities_integrate_to_one_and_agree_with_the_draws(model):
    rng = np.random.default_rng(0)
    values = 50 + np.tile([4, 0, -3, -1], 15) + np.cumsum(rng.normal(size=60))
    forecast = model.fit(panel_of(a=values)).forecast(HORIZON)
    if reason := forecast.why_not("density"):
        with pytest.raises(fp.UnsupportedCapability, match=re.escape(reason)):
            forecast.log_density(forecast.mean)
        return
    draws = forecast.draws(4000)[0]
    grid = draws.mean(axis=1) + np.linspace(-9, 9, 241)[:, None] * draws.std(axis=1)
    density = np.exp([forecast.log_density([row])[0] for row in grid])
    cdf = cumulative_trapezoid(density, grid, axis=0, initial=0)
    np.testing.assert_allclose(cdf[-1], 1, atol=0.01)
    np.testing.assert_allclose(cdf, (draws <= grid[..., None]).mean(axis=-1), atol=0.05)


def test_fitted_values_are_one_step_forecasts(model, ragged_df):
    table = model.fit(ragged_df).fitted_values()
    pd.testing.assert_frame_equal(table[ragged_df.columns], ragged_df)
    np.testing.assert_allclose(table["residual"], table["y"] - table["fitted"])
    recent = table.groupby("unique_id").tail(20)
    assert recent["fitted"].notna().all()
    assert 0.01 < (recent["residual"].abs() / recent["y"]).mean() < 0.3


def test_a_per_series_model_describes_itself_and_ignores_the_batch(model, ragged_df):
    if model.fit(ragged_df)._model.is_shared:
        with pytest.raises(fp.UnsupportedCapability, match="share"):
            model.summary()
        return
    summary, together = model.summary(), model.forecast(HORIZON)
    assert list(summary.columns[:2]) == ["unique_id", "model"]
    assert summary["model"].notna().sum() == 6
    alone = model.fit(ragged_df[ragged_df["unique_id"] == "hub:s3"]).forecast(HORIZON)
    np.testing.assert_array_equal(alone.quantiles(LEVELS)[0], together.quantiles(LEVELS)[3])
    np.testing.assert_array_equal(alone.draws(5)[0], together.draws(5)[3])


def test_constant_series_stay_constant(model):
    forecast = model.fit(panel_of(a=[4] * 24, b=[0] * 24)).forecast(HORIZON)
    np.testing.assert_allclose(forecast.median, [[4] * HORIZON, [0] * HORIZON], atol=1e-9)
    assert np.isfinite(forecast.quantiles(LEVELS)).all()
    fitted = model.fitted_values().groupby("unique_id").tail(4)
    np.testing.assert_allclose(fitted["fitted"], fitted["y"], atol=1e-9)


def test_a_very_short_series_is_forecast_or_named(model):
    long = 20 + np.random.default_rng(0).normal(size=60)
    try:
        forecast = model.fit(panel_of(a=long, b=[3, 5, 4, 6])).forecast(HORIZON)
    except fp.SeriesError as error:
        named = error.series
    else:
        named = ("hub:b",)
        assert np.isfinite(forecast.quantiles(LEVELS)).all()
    assert named == ("hub:b",)


def test_intermittent_demand_stays_in_its_range(model):
    forecast = model.fit(panel_of(a=[0, 0, 6, 0, 0, 0, 1, 0] * 8)).forecast(HORIZON)
    assert -0.5 < forecast.mean.min() <= forecast.mean.max() < 6.5
    assert np.isfinite(forecast.quantiles(LEVELS)).all()


@pytest.mark.parametrize(
    "values",
    [[5, -2, 6] * 12, 9e9 + np.arange(36) % 5 / 4, 1e90 * (2 + np.sin(range(36))), np.arange(36.0)],
    ids=["returns", "huge_level", "huge_scale", "straight_line"],
)
def test_odd_values_give_a_sane_forecast(model, values):
    forecast = model.fit(panel_of(a=values)).forecast(HORIZON)
    assert np.isfinite(forecast.quantiles(LEVELS)).all()
    room = 2 * np.ptp(values) + 0.1 * np.max(values)
    assert np.abs(forecast.mean - np.mean(values)).max() < room


def test_integers_and_floats_give_the_same(model):
    values = np.random.default_rng(0).poisson(5, 40)
    as_integers = model.fit(panel_of(a=values)).predict(HORIZON)
    pd.testing.assert_frame_equal(model.fit(panel_of(a=1.0 * values)).predict(HORIZON), as_integers)


def test_options_show_in_signature_and_help(model):
    assert list(inspect.signature(type(model)).parameters) == list(model.get_params())
    assert all(f"{name} : " in type(model).__doc__ for name in model.get_params())
    with pytest.raises(ValueError, match="no option 'nonsense'"):
        type(model)(nonsense=1)


def test_misuse_is_refused(model, ragged_df):
    with pytest.raises(fp.NotFittedError):
        model.predict(1)
    with pytest.raises(ValueError, match="horizon"):
        model.fit(ragged_df).predict(0)
    with pytest.raises(fp.DataError, match="should go on from 2024-07-01"):
        model.advance(ragged_df.tail(3))
