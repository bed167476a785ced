"""A model of statsforecast as a forecaster."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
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
    from forepanel.panel import Integers


class StatsForecastAdapter(NixtlaQuantileAdapter):
    """One model of a fitted ``StatsForecast``, which is never changed.

    A prediction fits the model to the history it is given, as ``StatsForecast.forecast`` does.
    A backtest reuses each series' fit until the next refit if the model has a ``forward``
    method, and otherwise fits at every cutoff.

    Parameters
    ----------
    sf : StatsForecast
        Fitted. Its ``fallback_model`` and ``n_jobs`` are honoured.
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

    _gives_quantiles: bool | None = None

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
        require_same("StatsForecast", "freq", freq, sf.freq)
        model = sf.models[find_model(model_name, [repr(each) for each in sf.models])]
        super().__init__(train_df, horizon, freq, model_name, (id_col, time_col, target_col))
        self.sf = sf
        self._candidates = [each.new() for each in (model, sf.fallback_model) if each is not None]
        takes_regressors = any(getattr(each, "uses_exog", False) for each in self._candidates)
        if takes_regressors or exog_features:
            self._declare_features(exog_features, self._rows.others)
        self._reads_past_features = bool(self.exog_features)

    def _has_quantiles(self) -> bool:
        if self._gives_quantiles is None:
            # Every model accepts `level`, but some then raise, so ask the longest series.
            longest = int(self._rows.lengths.argmax())
            cutoff = max(self._rows.lengths[longest] - self.horizon, 1)
            probe = _Rolling(self._candidates[:1], self.horizon, 1, [0.1])
            _, failure = probe(*self._training_series()[longest], [cutoff])
            self._gives_quantiles = failure is None
        return self._gives_quantiles

    def _refit(self, histories: Histories) -> None:
        """Every prediction fits the model, so there is nothing to keep."""

    def _forecast(self, histories: Histories, levels: list[float]) -> Floats:
        if period := self._period(levels):
            ends = (histories.columns + histories.lengths)[:, np.newaxis]
            return self._repeated(histories.matrix, ends, period)[:, 0]
        values = np.split(histories.values(), np.cumsum(histories.lengths)[:-1])
        features: list[Floats | None] = [None] * len(values)
        if names := self.exog_features:
            known, rows = self._rows.numbers(names), self._rows.starts + histories.firsts
            future = histories.future(self.horizon, names).select(names).to_numpy()
            parts = zip(rows, values, np.split(future.astype(np.float64), len(values)), strict=True)
            features = [np.vstack([known[row : row + len(y)], coming]) for row, y, coming in parts]
        tasks = [(y, X, [len(y)]) for y, X in zip(values, features, strict=True)]
        results = self._run(_Rolling(self._candidates, self.horizon, 1, levels), tasks)
        for series, (_, failure) in enumerate(results):
            if failure is not None:
                name = self._rows.ids[series]
                message = f"{self.model_name} failed on series {name}: {failure!r}"
                raise SeriesError(message, [name], [series]) from failure
        return np.stack([forecasts[0] for forecasts, _ in results])

    def _fill_windows(
        self, forecasts: Floats, lengths: Integers, refit_every: int, levels: list[float]
    ) -> Exception | None:
        if period := self._period(levels):
            ends = lengths + (self.train.shape[1] - self._rows.lengths)[:, np.newaxis]
            forecasts[:] = self._repeated(self.train, ends, period)
            return None
        tasks = [
            (*rows, own)
            for rows, own in zip(self._training_series(), lengths.tolist(), strict=True)
        ]
        results = self._run(_Rolling(self._candidates, self.horizon, refit_every, levels), tasks)
        forecasts[:] = [own for own, _ in results]
        return next((failure for _, failure in reversed(results) if failure is not None), None)

    def _period(self, levels: list[float]) -> int | None:
        """How many latest values the forecasts repeat, if the model does no more than that."""
        model, models = self._candidates[0], import_module("statsforecast.models")
        if levels or type(model) not in (models.Naive, models.SeasonalNaive):
            return None
        return int(getattr(model, "season_length", 1))

    def _repeated(self, matrix: Floats, ends: Integers, period: int) -> Floats:
        """(series, window, horizon, 1): the last period before the columns `ends`, repeated."""
        columns = ends[..., np.newaxis] - period + np.arange(self.horizon) % period
        values = matrix[np.arange(len(matrix))[:, np.newaxis, np.newaxis], np.maximum(columns, 0)]
        return np.where(columns < 0, np.nan, values).astype(np.float64)[..., np.newaxis]

    def _training_series(self) -> list[tuple[Floats, Floats | None]]:
        """The values and the features of each series."""
        rows, width = self._rows, self.train.shape[1]
        known = rows.numbers(self.exog_features) if self.exog_features else None
        return [
            (row[width - n :], None if known is None else known[start : start + n])
            for row, start, n in zip(self.train, rows.starts, rows.lengths, strict=True)
        ]

    def _run(self, rolling: _Rolling, tasks: list[Any]) -> list[tuple[Floats, Exception | None]]:
        wanted = self.sf.n_jobs
        n_jobs = min(len(tasks), (os.cpu_count() or 1) if wanted in (None, -1) else wanted)
        if n_jobs == 1:
            return [rolling(*task) for task in tasks]
        from concurrent.futures import ProcessPoolExecutor

        with ProcessPoolExecutor(n_jobs) as pool:
            chunk = -(-len(tasks) // (16 * n_jobs))
            return list(pool.map(rolling, *zip(*tasks, strict=True), chunksize=chunk))


@dataclass(frozen=True)
class _Rolling:
    """Forecasts one series from some cutoffs, in this process or in another."""

    candidates: list[Any]  # The model, then any fallback.
    horizon: int
    refit_every: int
    levels: list[float]

    def __call__(
        self, y: Floats, X: Floats | None, cutoffs: list[int]
    ) -> tuple[Floats, Exception | None]:
        """(cutoff, horizon, levels) with NaN where the models failed, and their last error."""
        percents = [round(100 * abs(1 - 2 * level), 9) for level in self.levels]
        keys = [
            f"{'lo' if level < 0.5 else 'hi'}-{percent}" if percent else "mean"
            for level, percent in zip(self.levels, percents, strict=True)
        ] or ["mean"]
        inputs: dict[str, Any] = {"h": self.horizon, "X": None, "X_future": None}
        if any(percents):
            inputs["level"] = sorted(set(percents) - {0})
        forecasts = np.full((len(cutoffs), len(keys), self.horizon), np.nan)
        fitted = failure = None
        for window, cutoff in enumerate(cutoffs):
            if cutoff == 0:
                continue
            if self.refit_every and window % self.refit_every == 0:
                fitted = None
            inputs["y"] = y[:cutoff].copy()
            if X is not None:
                inputs["X"] = X[:cutoff].copy()
                inputs["X_future"] = X[cutoff : cutoff + self.horizon].copy()
            try:
                result, fitted = self._forecast(fitted, inputs)
                forecasts[window] = [result[key] for key in keys]
            except Exception as error:
                failure = error
            if np.isnan(forecasts[window].sum()):
                fitted = None  # A young series starts at its first window that is long enough.
        return forecasts.swapaxes(1, 2), failure

    def _forecast(self, fitted: Any, inputs: dict[str, Any]) -> tuple[Any, Any]:
        """The library's result, and the fitted model if a later cutoff can use it."""
        try:
            return self._attempt(self.candidates[0], fitted, inputs)
        except Exception:
            if len(self.candidates) == 1:
                raise
            return self._attempt(self.candidates[1], None, inputs)

    def _attempt(self, model: Any, fitted: Any, inputs: dict[str, Any]) -> tuple[Any, Any]:
        if fitted is None:
            if self.refit_every == 1 or not hasattr(model, "forward"):
                return model.new().forecast(**inputs), None
            fitted = model.new().fit(y=inputs["y"], X=inputs["X"])
        return fitted.forward(**inputs), fitted
