"""A model of mlforecast as a forecaster."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from forepanel.adapters import _recursion
from forepanel.adapters._nixtla import find_model, require_fitted
from forepanel.adapters._shared_model import SharedModelAdapter
from forepanel.conformal._arrays import Floats

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories


class MLForecastAdapter(SharedModelAdapter):
    """One model of a fitted ``MLForecast``, which is never changed. It gives no quantiles.

    A prediction uses the fitted model. A backtest trains a fresh copy, with the options that
    ``fit`` was given except ``models_fit_kwargs``, on the rows dated up to its cutoff.

    Parameters
    ----------
    mlf : MLForecast
        Fitted.
    train_df : pandas or Polars DataFrame
        The rows that it was fitted on.
    horizon : int
        The steps of each forecast.
    freq : str or int
        The frequency that `mlf` was given.
    model_name : str
        The name of the model in ``mlf.models``.
    id_col, time_col, target_col : str
        The columns of `train_df`.
    exog_features : list of str, optional
        The model's features that are not static, in the order of the last axis of ``X``.
        Default: in the frame's order.
    """

    _reads_past_features = False

    def __init__(
        self,
        mlf: Any,
        train_df: Any,
        horizon: int,
        freq: str | int,
        model_name: str,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        exog_features: Sequence[str] | None = None,
    ) -> None:
        require_fitted(mlf, "mlforecast", "MLForecast", lambda: hasattr(mlf, "models_"))
        find_model(model_name, list(mlf.models_))
        super().__init__(train_df, horizon, freq, model_name, (id_col, time_col, target_col))
        self._require_columns_of("MLForecast", mlf.ts)
        self.mlf, ts = mlf, mlf.ts
        self._model = copy.copy(mlf)
        self._model.ts = copy.deepcopy(ts)
        self._model.models = {model_name: mlf.models[model_name]}
        self._model.models_ = {model_name: mlf.models_[model_name]}
        fixed = {*ts.static_features_.columns, ts.weight_col}
        self._declare_features(exog_features, [c for c in self._rows.others if c not in fixed])
        self._takes_many_windows = _recursion.is_plain(self._model)

    def _fit(self, histories: Histories) -> Any:
        model, ts = copy.copy(self._model), self._model.ts
        model.ts = copy.deepcopy(ts)
        return model.fit(
            histories.past().to_native(),
            id_col=self.id_col,
            time_col=self.time_col,
            target_col=self.target_col,
            static_features=ts.static_features,
            dropna=ts.dropna,
            keep_last_n=ts.keep_last_n,
            max_horizon=ts.max_horizon,
            as_numpy=ts.as_numpy,
            weight_col=ts.weight_col,
        )

    def _forecast_with(self, model: Any, histories: Histories, levels: list[float]) -> Floats:
        names = self.exog_features
        if self._takes_many_windows:
            return _recursion.forecast(model, histories, self.horizon, names)[..., None]
        future = histories.future(self.horizon, names).to_native() if names else None
        # Predicting from `new_df` replaces the series that the object holds.
        forecasts = copy.copy(model).predict(
            self.horizon, new_df=histories.past().to_native(), X_df=future
        )
        return histories.read(forecasts, [self.model_name])
