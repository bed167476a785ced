"""The lane model: ids, features, cold lanes and saving."""

import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

LANES = ["a:b", "a:c", "a:d", "b:a", "b:c", "c->a"]
POINTS = ["forecast", "forecast-median"]
BANDS = ["forecast-lo-80", "forecast-median", "forecast-hi-80"]


def lanes_df(ids=LANES):
    """Ten weeks from a Monday on. Each lane has its own size and its own busiest day."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=70)
    parts = []
    for i, lane in enumerate(ids):
        wave = np.cos(2 * np.pi * (np.arange(70) - i) / 7)
        y = (50 + 5 * i) + 15 * wave + rng.normal(0, 4, 70)
        parts.append(pd.DataFrame({"unique_id": lane, "ds": days, "y": y}))
    return pd.concat(parts, ignore_index=True)


def small(**options):
    defaults = {"n_forecasts": 7, "quantiles": [0.1, 0.5, 0.9], "ar_layers": [16], "epochs": 40}
    return fp.LaneNeuralPanelForecaster(**defaults | options)


@pytest.fixture(scope="module")
def model():
    return small().fit(lanes_df())


def rows_of(table, *lanes):
    return table[table["unique_id"].isin(lanes)].reset_index(drop=True)


def test_it_takes_every_option_of_the_neural_model():
    expected = fp.NeuralPanelForecaster().get_params() | {"embedding_dim": 8}
    assert fp.LaneNeuralPanelForecaster().get_params() == expected
    with pytest.raises(ValueError, match="embedding_dim"):
        fp.LaneNeuralPanelForecaster(embedding_dim=0)


def test_ids_must_be_distinct_lanes():
    with pytest.raises(fp.DataError, match="origin:destination") as caught:
        small().fit(lanes_df(["a:b", "ab", ":b", "a->"]))
    assert set(caught.value.series) == {"ab", ":b", "a->"}
    with pytest.raises(fp.DataError, match="two spellings"):
        small().fit(lanes_df(["a:b", "a->b"]))


def test_ids_split_at_the_first_separator():
    fitted = small().fit(lanes_df(["a:b->c", "a->b:c", "d:e"]))
    assert fitted.lane_features_["lane_graph_origin_out_degree"].tolist() == [2, 2, 1]


def test_features_equal_a_plain_reference():
    df = lanes_df().iloc[3:]  # One lane starts on another weekday.
    features = small().fit(df).lane_features_.set_index("unique_id")
    by_lane = df.groupby("unique_id")["y"]
    mean = by_lane.mean()
    z = (df["y"] - by_lane.transform("mean")) / by_lane.transform("std", ddof=0)
    phases = z.groupby([df["unique_id"], df["ds"].dt.day_of_week]).mean().unstack()
    profiles = np.column_stack([np.arcsinh(mean), phases])
    u, s, _ = np.linalg.svd(profiles - profiles.mean(axis=0), full_matrices=False)
    embedding = features.filter(regex="^lane_embedding")
    np.testing.assert_allclose(embedding.abs().iloc[:, :5], np.abs(u * s)[:, :5], atol=1e-8)
    assert (embedding.iloc[:, 5:] == 0).all(axis=None), "six lanes have rank five"

    nodes = mean.index.str.replace("->", ":").str.split(":")
    for side, name, flow, degree in [
        (0, "origin", "outflow", "out_degree"),
        (1, "destination", "inflow", "in_degree"),
    ]:
        node = nodes.str[side]
        count = mean.groupby(node).transform("size")
        pooled = embedding.groupby(node).transform("sum").div(count + 1, axis=0)
        np.testing.assert_allclose(features.filter(like=f"{name}_embedding"), pooled, atol=1e-12)
        np.testing.assert_array_equal(features[f"lane_graph_{name}_{degree}"], count)
        total = mean.groupby(node).transform("sum")
        np.testing.assert_allclose(features[f"lane_graph_{name}_{flow}"], total)
    np.testing.assert_allclose(features["lane_graph_observed_lane_mean"], mean)
    reverse = [mean["b:a"], mean["c->a"], 0, mean["a:b"], 0, mean["a:c"]]
    np.testing.assert_allclose(features["lane_graph_reverse_lane_mean"], reverse)


def test_features_come_from_training_rows_only():
    df = lanes_df()
    is_new = df["ds"] > "2024-03-01"
    fitted = small().fit(df[~is_new])
    before = fitted.lane_features_
    fitted.advance(df[is_new].assign(y=1000.0))
    pd.testing.assert_frame_equal(fitted.lane_features_, before, check_exact=True)


def test_fitted_lanes_get_exactly_their_prediction_in_the_order_given(model):
    chosen = model.predict_for_lanes(7, ["b:c", "z:z", "a:b", "c:a"], level=[50, 80])
    assert chosen["unique_id"].unique().tolist() == ["b:c", "z:z", "a:b", "c:a"]
    whole = model.predict(7, level=[50, 80]).replace({"unique_id": {"c->a": "c:a"}})
    for lane in ("b:c", "a:b", "c:a"):
        pd.testing.assert_frame_equal(rows_of(chosen, lane), rows_of(whole, lane), check_exact=True)
    assert model.lane_notes_["id"].tolist() == ["z:z"]


@pytest.mark.parametrize(
    ("lane", "tier", "donors"),
    [
        ("b:d", "same_origin", ["b:a", "b:c"]),
        ("z->c", "same_destination", ["a:c", "b:c"]),
        ("d:z", "all_lanes", LANES),
    ],
)
def test_a_cold_lane_mixes_its_donors(model, lane, tier, donors):
    cold = model.predict_for_lanes(7, [lane])
    lent = rows_of(model.predict(7), *donors).groupby("ds")[POINTS].mean()
    pd.testing.assert_frame_equal(cold.set_index("ds")[POINTS], lent)
    [note] = model.lane_notes_.to_dict("records")
    assert (note["id"], note["code"]) == (lane, "cold_lane")
    assert f"{len(donors)} donors of tier {tier}" in note["message"]

    dense = model.forecast(7).quantiles((np.arange(4000) + 0.5) / 4000)
    pool = dense[[model.series_ids_.index(donor) for donor in donors]]
    low, high = np.quantile(pool, [0.1, 0.9], axis=(0, 2))
    np.testing.assert_allclose(cold["forecast-lo-80"], low, atol=0.1)
    np.testing.assert_allclose(cold["forecast-hi-80"], high, atol=0.1)


def test_a_single_donor_lends_its_own_quantiles(model):
    cold = model.predict_for_lanes(7, ["c:z"])
    np.testing.assert_allclose(cold[BANDS], rows_of(model.predict(7), "c->a")[BANDS], rtol=1e-12)


def test_quantiles_stay_on_their_side_of_a_skewed_mean():
    df = lanes_df([f"a:{i}" for i in range(20)])
    df.loc[df["unique_id"] == "a:0", "y"] *= 1000
    cold = small().fit(df).predict_for_lanes(7, ["a:z"], level=[80, 99])
    assert (cold["forecast-hi-80"] == cold["forecast-median"]).all()
    assert (cold["forecast-hi-99"] > 10 * cold["forecast-median"]).all()
    assert (cold["forecast-lo-80"] < 100).all()


def test_donors_that_end_early_are_lined_up_by_date():
    df = lanes_df(["a:b", "a:c"])
    fitted = small().fit(df.iloc[:-3])
    cold = fitted.predict_for_lanes(7, ["a:z"])
    assert cold["ds"].min() == df["ds"].max() + pd.Timedelta(days=1)
    whole = fitted.predict(7)
    by_weekday = whole.groupby(whole["ds"].dt.day_of_week)["forecast"].mean()
    np.testing.assert_allclose(cold["forecast"], by_weekday[cold["ds"].dt.day_of_week])


def test_a_median_only_model_lends_points():
    cold = small(quantiles=[0.5]).fit(lanes_df()).predict_for_lanes(2, ["a:z"])
    assert list(cold.columns) == ["unique_id", "ds", "step", *POINTS]
    assert np.isfinite(cold[POINTS]).all(axis=None)


@pytest.mark.parametrize(
    ("horizon", "ids", "message"),
    [
        (7, [], "at least one lane"),
        (7, ["a:b", "a:b"], "twice"),
        (7, ["a:b", "nowhere"], "nowhere: not a lane"),
        (8, ["a:b"], "n_forecasts"),
        (0, ["a:b"], "horizon"),
    ],
)
def test_bad_requests_are_refused(model, horizon, ids, message):
    with pytest.raises(ValueError, match=message):
        model.predict_for_lanes(horizon, ids)


def test_saving_keeps_features_and_cold_lanes(model):
    restored = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(restored.lane_features_, model.lane_features_, check_exact=True)
    ids = ["a:b", "a:z", "z:z"]
    pd.testing.assert_frame_equal(
        restored.predict_for_lanes(7, ids), model.predict_for_lanes(7, ids), check_exact=True
    )


def test_short_lanes_are_not_learned_by_heart():
    """Their profile holds their targets, so that reading it would narrow their bands."""
    rng = np.random.default_rng(1)
    days = pd.date_range("2024-01-01", periods=17)
    ids = [f"{origin}:{destination}" for origin in range(15) for destination in range(15)]
    df = pd.DataFrame({"unique_id": np.repeat(ids, 17), "ds": np.tile(days, len(ids))})
    df["y"] = rng.normal(100, 10, len(df))
    past = df[df["ds"] < days[10]]
    lanes = small(ar_layers=[64], epochs=100).fit(past)
    options = {k: v for k, v in lanes.get_params().items() if k != "embedding_dim"}
    plain = fp.NeuralPanelForecaster(**options).fit(past)
    y = df[df["ds"] >= days[10]].pivot_table("y", "unique_id", "ds").to_numpy()
    errors = [np.abs(fitted.forecast(7).median - y).mean() for fitted in (lanes, plain)]
    assert errors[0] < 1.03 * errors[1]


def test_only_wanted_lanes_and_donors_need_known_future():
    df = lanes_df()
    df["price"] = np.random.default_rng(2).normal(size=len(df))
    df["y"] += 10 * df["price"]
    is_future = df["ds"] > "2024-03-03"
    fitted = small(future_regressors={"price": "additive"}).fit(df[~is_future])
    future, ids = df[is_future], ["c->a", "b:z"]
    expected = fitted.predict_for_lanes(7, ids, known_future=future)
    needed = rows_of(future, "c->a", "b:a", "b:c")
    pd.testing.assert_frame_equal(fitted.predict_for_lanes(7, ids, known_future=needed), expected)
    with pytest.raises(fp.DataError, match="price") as caught:
        fitted.predict_for_lanes(7, ids, known_future=needed.drop(index=13))
    assert "b:c" in str(caught.value)
    assert "2024-03-10" in str(caught.value)
    with pytest.raises(fp.DataError, match="b:a"):
        fitted.predict_for_lanes(7, ["b:z"])


def test_builders_and_breakdowns_are_those_of_the_neural_model():
    df = lanes_df()
    fitted = small().add_seasonality("week", 7, 2).fit(df)
    parts = fitted.components_frame(7)
    np.testing.assert_allclose(parts["prediction"], fitted.predict(7)["forecast-median"])
    assert parts["additive_total"].abs().max() > 0
    np.testing.assert_array_equal(fitted.history_components_frame()["actual"], df["y"])


def test_it_beats_seasonal_naive_on_bart(real_data):
    df = real_data("bart_od_monthly")
    past, actual = df[df["ds"] < "2019-01-01"], df[df["ds"].dt.year == 2019]
    past = past[past.groupby("unique_id")["y"].transform("size") > 12]

    def error(model):
        rows = model.fit(past).predict(12).merge(actual)
        return (rows["y"] - rows["forecast-median"]).abs().sum()

    assert error(fp.LaneNeuralPanelForecaster(n_forecasts=12)) < error(fp.SeasonalNaiveForecaster())
