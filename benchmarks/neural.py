"""The neural panel forecaster against neuralforecast's NHITS: from a pandas frame to forecasts."""

from typing import Any

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out, subsample

CASES = grid(data=["m4_hourly", "m3_monthly"])


def trial(data: str, **options: Any) -> Trial:
    import forepanel as fp

    split = hold_out(data)
    model = fp.NeuralPanelForecaster(n_forecasts=split.horizon, **options)

    def score(forecast: Any) -> dict[str, float]:
        scores = split.accuracy(forecast, "forecast-median")
        if "quantiles" in options:
            rows = split.test.merge(forecast, on=["unique_id", "ds"])
            covered = rows["y"].between(rows["forecast-lo-80"], rows["forecast-hi-80"])
            scores["80% coverage"] = covered.mean()
        return scores

    return Trial(
        run=lambda: model.fit(split.train).predict(split.horizon),
        score=score,
        warm_up=lambda: model.fit(subsample(split.train, 4)).predict(split.horizon),
    )


@contestant("forepanel")
def ours(data: str) -> Trial:
    return trial(data)


@contestant("forepanel, one thread")
def ours_on_one_thread(data: str) -> Trial:
    return trial(data, threads=1)


@contestant("forepanel, three quantiles")
def ours_with_quantiles(data: str) -> Trial:
    return trial(data, quantiles=[0.1, 0.5, 0.9])


@contestant("neuralforecast NHITS", peer="neuralforecast")
def nhits(data: str) -> Trial | None:
    """Its default size and steps, with the lags that ours reads and scaling by window."""
    if data != "m4_hourly":  # One run takes minutes.
        return None
    from neuralforecast import NeuralForecast
    from neuralforecast.models import NHITS

    split = hold_out(data)

    def forecast(**options: Any) -> Any:
        model = NHITS(
            h=split.horizon,
            input_size=192,
            scaler_type="standard",
            accelerator="cpu",
            enable_progress_bar=False,
            logger=False,
            **options,
        )
        forecaster = NeuralForecast([model], freq=split.freq)
        forecaster.fit(split.train)
        return forecaster.predict()

    return Trial(
        run=forecast,
        score=lambda result: split.accuracy(result, "NHITS"),
        warm_up=lambda: forecast(max_steps=3),
    )
