"""Boosted trees on lags against mlforecast and CartoBoost, with equal features and trees."""

from typing import Any

from benchmarks._cartoboost import cartoboost_trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out, subsample

SAMPLES = {"m4_hourly_24": ("m4_hourly", 24), "m4_hourly": ("m4_hourly", None)}
CASES = grid(data=list(SAMPLES))
LAGS, WINDOWS = [1, 24, 48], [24, 96]
TREES = {"n_estimators": 100, "learning_rate": 0.05, "max_depth": 4}


def split_of(data: str) -> Split:
    return hold_out(*SAMPLES[data]).dated("h")


@contestant("forepanel")
def ours(data: str) -> Trial:
    import forepanel as fp

    split = split_of(data)
    model = fp.LagBoostForecaster(
        lags=LAGS, rolling_windows=WINDOWS, calendar_features=False, **TREES
    )
    return Trial(
        run=lambda: model.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast"),
        warm_up=lambda: model.fit(subsample(split.train, 2)).predict(split.horizon),
    )


def mlforecast_trial(data: str, threads: int, *, intervals: bool) -> Trial:
    """Our scaling and LightGBM settings. It has no rolling slope, so it reads two features less."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMax, RollingMean, RollingMin, RollingStd
    from mlforecast.utils import PredictionIntervals

    split = split_of(data)

    def forecast(rows: Any) -> Any:
        trees = LGBMRegressor(
            **TREES, num_leaves=16, subsample_for_bin=20_000, n_jobs=threads, verbosity=-1
        )
        kinds = RollingMean, RollingStd, RollingMin, RollingMax
        rolling = [kind(window, min_samples=2) for kind in kinds for window in WINDOWS]
        model = MLForecast(
            {"trees": trees}, split.freq, LAGS, lag_transforms={1: rolling}, num_threads=threads
        )
        scales = rows["y"].abs().groupby(rows["unique_id"]).mean()
        model.fit(
            rows.assign(y=rows["y"] / rows["unique_id"].map(scales)),
            as_numpy=True,
            prediction_intervals=PredictionIntervals(h=split.horizon) if intervals else None,
        )
        result = model.predict(split.horizon)
        return result.assign(trees=result["trees"] * result["unique_id"].map(scales))

    return Trial(
        run=lambda: forecast(split.train),
        score=lambda result: split.accuracy(result, "trees"),
        warm_up=lambda: forecast(subsample(split.train, 2)),
    )


@contestant("mlforecast, points only", peer="mlforecast", settings=grid(threads=[1, 2]))
def mlforecast_points(data: str, threads: int) -> Trial:
    return mlforecast_trial(data, threads, intervals=False)


@contestant("mlforecast, with intervals", peer="mlforecast", settings=grid(threads=[1, 2]))
def mlforecast_intervals(data: str, threads: int) -> Trial:
    return mlforecast_trial(data, threads, intervals=True)


@contestant("CartoBoost", peer="cartoboost")
def cartoboost(data: str) -> Trial:
    from cartoboost.forecasting import CartoBoostLagForecaster

    rolling = {f"rolling_{kind}windows": WINDOWS for kind in ("", "std_", "min_", "max_", "trend_")}
    options = {"lags": LAGS, "calendar_features": False, "min_samples_leaf": 20, **rolling, **TREES}
    return cartoboost_trial(lambda: CartoBoostLagForecaster(**options), split_of(data))
