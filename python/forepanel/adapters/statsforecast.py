"""A model of statsforecast as a forecaster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel.adapters._nixtla import (
    NixtlaQuantileAdapter,
    find_model,
    require_fitted,
    require_same,
)
from forepanel.conformal._arrays import Floats
from forepanel.errors import SeriesError

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories


class StatsForecastAdapter(NixtlaQuantileAdapter):
    """One model of a fitted ``StatsForecast``, which is never changed.

    A prediction fits the model to the history it is given, as ``StatsForecast.forecast`` does.
    A backtest reuses each series' fit until the next refit if the model has a ``forward``
    method, and otherwise fits at every cutoff.

    Parameters
    ----------
    sf : StatsForecast
        Fitted. Its ``fallback_model`` is honoured.
    train_df : pandas or Polars DataFrame
        The rows that it was fitted on.
    horizon : int
        The steps of each forecast.
    freq : str or int
        The frequency that `sf` was given.
    model_name : str
        The alias of the model.
    id_col, time_col, target_col : str
        The columns of `train_df`.
    exog_features : list of str, optional
        The other columns of `train_df`, in the order of the last axis of ``X``. Default: in the
        frame's order, if the model takes regressors.
    """

    _is_shared = False

    def __init__(
        self,
        sf: Any,
        train_df: Any,
        horizon: int,
        freq: str | int,
        model_name: str,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        exog_features: Sequence[str] | None = None,
    ) -> None:
        require_fitted(sf, "statsforecast", "StatsForecast", lambda: hasattr(sf, "fitted_"))
        require_same("StatsForecast", freq=(freq, sf.freq))
        model = sf.models[find_model(model_name, [repr(each) for each in sf.models])]
        super().__init__(train_df, horizon, freq, model_name, (id_col, time_col, target_col))
        self.sf, self._model = sf, None
        self._candidates = [each.new() for each in (model, sf.fallback_model) if each is not None]
        takes_regressors = any(getattr(each, "uses_exog", False) for each in self._candidates)
        if takes_regressors or exog_features:
            self._declare_features(exog_features, self._rows.others)
        self._reads_past_features = bool(self.exog_features)

    @cached_property
    def _has_quantiles(self) -> bool:  # type: ignore[override]
        # Every model accepts `level`, but some then raise, so ask the longest series.
        lengths = self._rows.lengths
        is_longest = np.arange(len(lengths)) == lengths.argmax()
        histories = self._rows.cut(np.where(is_longest, max(lengths.max() - self.horizon, 1), 0))
        ((_, inputs),) = self._inputs(histories)
        try:
            return "lo-80" in self._candidates[0].new().forecast(**inputs, level=[80])
        except Exception:
            return False

    def _fit(self, histories: Histories) -> dict[int, Any]:
        # Each series is fitted on first use, so a young one starts at its own first window.
        return {}

    def _forecast(self, model: Any, histories: Histories, levels: Sequence[float]) -> Floats:
        forecasts = []
        for series, inputs in self._inputs(histories):
            try:
                forecasts.append(self._forecast_one(None, series, inputs, levels))
            except Exception as error:
                name = self._rows.ids[series]
                message = f"{self.model_name} failed on series {name}: {error!r}"
                raise SeriesError(message, [name], [series]) from error
        return np.stack(forecasts)

    def _forecast_window(self, model: Any, histories: Histories, levels: Sequence[float]) -> Floats:
        forecasts = np.full((len(histories.series), self.horizon, max(len(levels), 1)), np.nan)
        failures = []
        for i, (series, inputs) in enumerate(self._inputs(histories)):
            try:
                forecasts[i] = self._forecast_one(model, series, inputs, levels)
            except Exception as error:
                failures.append(error)
            if np.isnan(forecasts[i]).any():
                model.pop(series, None)
        if len(failures) == len(forecasts):
            raise failures[0]
        return forecasts

    def _inputs(self, histories: Histories) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each series, and the arguments that its model forecasts from."""
        pasts: Sequence[Floats | None] = [None] * len(histories.series)
        futures = pasts
        if names := list(self.exog_features):
            past = histories.past.select(names).to_numpy().astype(np.float64)
            future = histories.future(self.horizon, names).select(names).to_numpy()
            pasts = np.split(past, np.cumsum(histories.lengths)[:-1])
            futures = np.split(future.astype(np.float64), len(pasts))
        for i, series in enumerate(histories.series.tolist()):
            y = histories.values(i).astype(np.float64)
            yield series, {"y": y, "h": self.horizon, "X": pasts[i], "X_future": futures[i]}

    def _forecast_one(
        self,
        fits: dict[int, Any] | None,
        series: int,
        inputs: dict[str, Any],
        levels: Sequence[float],
    ) -> Floats:
        """(horizon, levels). `fits` keeps the fitted models that can be reused."""
        percents = [round(100 * abs(1 - 2 * level), 9) for level in levels]
        if any(percents):
            inputs = {**inputs, "level": sorted(set(percents) - {0})}

        def attempt(model: Any) -> Any:
            if fits is None or not hasattr(model, "forward"):
                return model.new().forecast(**inputs)
            fits[series] = model.new().fit(y=inputs["y"], X=inputs["X"])
            return fits[series].forward(**inputs)

        attempts = [partial(attempt, model) for model in self._candidates]
        if fits and series in fits:
            attempts[0] = partial(fits[series].forward, **inputs)
        try:
            result = attempts[0]()
        except Exception:
            if len(attempts) == 1:
                raise
            result = attempts[1]()
        keys = [
            f"{'lo' if level < 0.5 else 'hi'}-{percent}" if percent else "mean"
            for level, percent in zip(levels, percents, strict=True)
        ]
        return np.stack([np.asarray(result[key], np.float64) for key in keys or ["mean"]], axis=-1)
