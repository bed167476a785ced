"""What every registered model promises."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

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


def test_constant_series_stay_constant(model):
    forecast = model.fit(panel_of(a=[4] * 24, b=[0] * 24)).forecast(HORIZON)
    np.testing.assert_allclose(forecast.median, [[4] * HORIZON, [0] * HORIZON], atol=1e-9)
    assert np.isfinite(forecast.quantiles(LEVELS)).all()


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
