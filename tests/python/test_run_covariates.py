"""Covariates and holidays in the main job."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel.cli.app import run as command

MODELS = ["neural_panel", "seasonal_naive"]
END = pd.Timestamp("2024-06-30")


@pytest.fixture
def shops():
    """Promotions add 30 to sales and Independence Day takes 40, over three years and a week."""
    rng = np.random.default_rng(0)
    days = pd.date_range(END - pd.Timedelta(days=1100), END + pd.Timedelta(days=7))
    df = pd.concat(
        pd.DataFrame({"shop": shop, "date": days, "promo": (rng.random(len(days)) < 0.3) * 1})
        for shop in "abc"
    ).reset_index(drop=True)
    holiday = df["date"].dt.strftime("%m-%d") == "07-04"
    return df.assign(sales=100 + 30 * df["promo"] - 40 * holiday + rng.normal(0, 2, len(df)))


def test_the_command_learns_promotions_and_holidays(shops, tmp_path):
    past, ahead = (part for _, part in shops.groupby(shops["date"] > END))
    past.to_csv(tmp_path / "sales.csv", index=False)
    ahead.drop(columns="sales").rename(columns=str.upper).to_csv(
        tmp_path / "plan.csv", index=False, sep=";"
    )
    flags = f"--horizon 7 --known-future promo --country US --models {','.join(MODELS)}".split()
    files = ["--future", tmp_path / "plan.csv", "--out", tmp_path / "run"]
    assert command(list(map(str, ["forecast", tmp_path / "sales.csv", *flags, *files]))) == 0
    forecast = pd.read_csv(tmp_path / "run" / "forecast.csv")
    np.testing.assert_allclose(forecast["forecast"], ahead["sales"], atol=9)


def test_rows_without_a_target_are_the_future(shops):
    df = shops[shops["date"] > "2024-03-01"]
    options = {"known_future": ["promo"], "models": MODELS}
    inline = fp.forecast(df.assign(sales=df["sales"].where(df["date"] <= END)), 7, **options)
    apart = fp.forecast(df[df["date"] <= END], 7, future=df, **options)
    pd.testing.assert_frame_equal(inline.forecast, apart.forecast)


def test_a_missing_future_value_is_named(shops):
    past = shops[shops["date"] <= END]
    future = shops[(shops["shop"] != "b") | (shops["date"] != "2024-07-03")]
    with pytest.raises(fp.DataError, match=r"series b: .*'promo' has no value for 2024-07-03"):
        fp.forecast(past, 3, known_future=["promo"], future=future)


def test_a_historical_column_is_not_read_past_the_end(shops):
    df = shops[shops["date"] > "2024-03-01"].rename(columns={"promo": "footfall"})
    df = df.assign(sales=df["sales"].where(df["date"] <= END))
    changed = df.assign(footfall=df["footfall"].where(df["date"] <= END, 1000))
    runs = [fp.forecast(d, 7, historical=["footfall"], models=MODELS[:1]) for d in (df, changed)]
    pd.testing.assert_frame_equal(runs[0].forecast, runs[1].forecast)


def test_models_that_ignore_covariates_are_noted(shops):
    run = fp.forecast(shops, 7, historical=["promo"], models=["naive"])
    assert list(run.notes["code"]) == ["covariates_unused"]


@pytest.mark.parametrize("fault", ["absent rows", "blank flags", "blank prices", "blank footfall"])
def test_empty_cells_do_not_cost_the_covariates(shops, fault):
    df = shops[shops["date"] > "2023-12-01"].reset_index(drop=True)
    df = df.assign(price=5 - df["promo"], footfall=np.sin(df.index))
    past, holes = df[df["date"] <= END], df.index[df.index % 70 == 0]
    past = {
        "absent rows": past[~past.index.isin(holes)],
        "blank flags": past.assign(promo=past["promo"].replace(0, np.nan)),
        "blank prices": past.assign(price=past["price"].mask(past.index.isin(holes))),
        "blank footfall": past.assign(footfall=past["footfall"].mask(past.index.isin(holes))),
    }[fault]
    roles = {"known_future": ["price" if "price" in fault else "promo"], "historical": ["footfall"]}
    run = fp.forecast(past, 7, target_col="sales", future=df, gaps="zero", models=MODELS, **roles)
    assert run.summary["weights"]["neural_panel"] > 0.9
    assert set(run.notes.query("code == 'covariate_filled'")["id"]) == set("abc")
    truth = df.loc[df["date"] > END]
    errors = run.forecast["forecast-median"].to_numpy() - 100 - 30 * truth["promo"]
    assert errors.abs().mean() < 6


def test_a_future_with_another_id_column_is_refused(shops):
    future = shops.rename(columns={"shop": "store"})
    with pytest.raises(fp.DataError, match=r"no column 'shop'.*store, date"):
        fp.forecast(shops[shops["date"] <= END], 3, known_future=["promo"], future=future)


def test_boosted_trees_read_a_historical_column(shops):
    pytest.importorskip("lightgbm")
    df = shops[shops["date"] > "2024-03-01"]
    run = fp.forecast(df, 2, historical=["promo"], models=["lag_boost"], cutoffs=["2024-06-01"])
    assert run.summary["weights"] == {"lag_boost": 1}
