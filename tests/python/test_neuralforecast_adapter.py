"""The adapter against the real neuralforecast. Opt in by installing that library."""

import numpy as np
import polars as pl
import pytest

import forepanel as fp

neuralforecast = pytest.importorskip("neuralforecast")
losses = pytest.importorskip("neuralforecast.losses.pytorch")
pytestmark = pytest.mark.filterwarnings("ignore")


def adapter_of(df, freq="D", static_df=None, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    mlp = neuralforecast.models.MLP(
        7, 14, hidden_size=8, max_steps=3, num_lr_decays=1, **quiet, **options
    )
    nf = neuralforecast.NeuralForecast([mlp], freq, local_scaler_type="standard")
    nf.fit(df, static_df)
    return fp.NeuralForecastAdapter(nf, df, freq, "MLP")


def test_forecasts_and_backtests_equal_the_librarys(ragged_df):
    adapter = adapter_of(ragged_df, loss=losses.MQLoss(level=[80]))
    before = adapter.nf.predict()
    np.testing.assert_allclose(adapter.predict(adapter.train).ravel(), before["MLP-median"], 1e-4)
    lower = adapter.predict_quantiles(adapter.train, [0.1, 0.9])[:, 0]
    np.testing.assert_allclose(lower.ravel(), before["MLP-lo-80"], 1e-4)
    with pytest.raises(fp.UnsupportedCapability, match="was trained for"):
        adapter.cross_validate_quantiles(2, 1, [0.05, 0.95])

    points, _ = adapter.cross_validate(2, 7)
    early = adapter_of(ragged_df[ragged_df["ds"] <= "2024-06-16"], loss=losses.MQLoss(level=[80]))
    np.testing.assert_allclose(points[:, 0].ravel(), early.nf.predict()["MLP-median"], 1e-4)
    assert adapter.nf.predict().equals(before)


def test_young_series_and_features_in_polars(ragged_df):
    df = pl.from_pandas(ragged_df.assign(price=np.arange(len(ragged_df)) % 5.0))
    statics = pl.DataFrame({"unique_id": [f"s{i}" for i in range(6)], "size": np.arange(6.0)})
    adapter = adapter_of(df, "1d", statics, futr_exog_list=["price"], stat_exog_list=["size"])
    assert not adapter.supports(fp.SupportsQuantiles)
    method = fp.SplitConformal(alpha=0.1, on_insufficient="pool")
    fitted = method.calibrate_cv(adapter, 10, step_size=7)
    assert fitted.pooled_.tolist() == [False, False, True, False, False, False]
    theirs = adapter.nf.predict(futr_df=adapter.nf.make_future_dataframe().with_columns(price=1.0))
    ours = fitted.predict(X=np.ones((6, 1, 7, 1))).point
    np.testing.assert_allclose(ours.ravel(), theirs["MLP"], 1e-4)


def test_a_distribution_gives_any_quantile(ragged_df):
    adapter = adapter_of(ragged_df, loss=losses.DistributionLoss("Normal"))
    columns = list(adapter.nf.predict())
    pair = adapter.predict_quantiles(adapter.train, [0.03, 0.97])
    assert list(adapter.nf.predict()) == columns
    point = adapter.predict(adapter.train)[:, 0]
    assert ((pair[:, 0] < point) & (point < pair[:, 1])).all()
