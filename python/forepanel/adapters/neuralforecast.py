"""A model of neuralforecast as a forecaster."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel.adapters._nixtla import NixtlaQuantileAdapter, find_model, require_fitted
from forepanel.adapters._shared_model import SharedModelAdapter
from forepanel.conformal._arrays import Floats
from forepanel.errors import UnsupportedCapability

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories

_PREDICTING = threading.Lock()
"""A network and its loss change while they predict, so threads take turns."""


class NeuralForecastAdapter(SharedModelAdapter, NixtlaQuantileAdapter):
    """One model of a fitted ``NeuralForecast``, which is never changed.

    A prediction uses the trained weights. A backtest trains from the initial weights, on the
    rows dated up to its cutoff. The horizon is the model's, and ``X`` holds its
    ``futr_exog_list``. Quantiles need a quantile or distribution loss.

    Parameters
    ----------
    nf : NeuralForecast
        Fitted.
    train_df : pandas or Polars DataFrame
        The rows that it was fitted on.
    freq : str or int
        The frequency that `nf` was given.
    model_name : str
        The alias of the model.
    id_col, time_col, target_col : str
        The columns of `train_df`.
    """

    def __init__(
        self,
        nf: Any,
        train_df: Any,
        freq: str | int,
        model_name: str,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
    ) -> None:
        require_fitted(nf, "neuralforecast", "NeuralForecast", lambda: nf._fitted)
        at = find_model(model_name, [repr(each) for each in nf.models])
        super().__init__(train_df, nf.h, freq, model_name, (id_col, time_col, target_col))
        self._require_columns_of("NeuralForecast", nf)
        self.nf = nf
        self._model = copy.copy(nf)
        self._model.models, self._model.models_init = [nf.models[at]], [nf.models_init[at]]
        network = _network(nf.models[at])
        self._declare_features(None, network.futr_exog_list)
        self._reads_past_features = bool(network.futr_exog_list or network.hist_exog_list)
        self._val_size = getattr(network, "val_size", 0)
        self._statics = self._static_frame(nf)

        loss = network.loss
        self._takes_any_level = hasattr(loss, "update_quantile")
        trained = [] if self._takes_any_level else getattr(loss, "quantiles", np.empty(0)).tolist()
        self._columns = {
            round(level, 6): model_name + suffix
            for level, suffix in zip(trained, loss.output_names, strict=False)
        }

    def _has_quantiles(self) -> bool:
        return self._takes_any_level or bool(self._columns)

    def _static_frame(self, nf: Any) -> Any:
        import narwhals as nw

        if nf.dataset.static is None:
            return None
        if getattr(nf, "categorical_vocab_", None):
            raise UnsupportedCapability("static features are not supported beside categorical ones")
        columns = dict(zip(nf.dataset.static_cols, nf.dataset.static.numpy().T, strict=True))
        backend = self._rows.frame.implementation
        return nw.from_dict({self.id_col: list(nf.uids), **columns}, backend=backend)

    def _frames(self, histories: Histories) -> dict[str, Any]:
        frames = {"df": histories.past().to_native()}
        if (statics := self._statics) is not None:
            ids = [self._rows.ids[i] for i in histories.series]
            frames["static_df"] = statics.filter(statics[self.id_col].is_in(ids)).to_native()
        return frames

    def _fit(self, histories: Histories) -> Any:
        model = type(self.nf)(
            models=self._model.models_init,
            freq=self.freq,
            local_scaler_type=self.nf.local_scaler_type,
            local_static_scaler_type=self.nf.local_static_scaler_type,
        )
        columns = {"id_col": self.id_col, "time_col": self.time_col, "target_col": self.target_col}
        model.fit(**self._frames(histories), val_size=self._val_size, **columns)
        return model

    def _levels(self, quantiles: Sequence[float]) -> list[float]:
        levels = super()._levels(quantiles)
        if not self._takes_any_level and any(round(q, 6) not in self._columns for q in levels):
            raise UnsupportedCapability(
                f"{self.model_name} was trained for the quantiles {sorted(self._columns)}, "
                f"not {levels}; train it with those, or change `alpha`"
            )
        return levels

    def _forecast_with(self, model: Any, histories: Histories, levels: list[float]) -> Floats:
        arguments = self._frames(histories)
        if self.exog_features:
            arguments["futr_df"] = histories.future(self.horizon, self.exog_features).to_native()
        if levels and self._takes_any_level:
            with _PREDICTING, _restoring(_network(model.models[0]).loss):
                forecasts = model.predict(**arguments, quantiles=levels)
            return histories.read(forecasts, [f"{self.model_name}_ql{q}" for q in levels])
        with _PREDICTING:
            forecasts = model.predict(**arguments)
        if levels:
            return histories.read(forecasts, [self._columns[round(q, 6)] for q in levels])
        for name in (self.model_name, f"{self.model_name}-median", f"{self.model_name}_ql0.5"):
            if name in forecasts.columns:
                return histories.read(forecasts, [name])
        raise UnsupportedCapability(f"{self.model_name} gives no point; add 0.5 to its quantiles")


def _network(model: Any) -> Any:
    """The model itself, or the winner of a tuned one."""
    return model.model if hasattr(model, "cls_model") else model


@contextmanager
def _restoring(loss: Any) -> Iterator[None]:
    """Asking for quantiles changes a loss, and a trained one cannot be deep-copied."""
    state = {
        name: value.copy() if isinstance(value, dict | list) else value
        for name, value in vars(loss).items()
    }
    try:
        yield
    finally:
        vars(loss).update(state)
