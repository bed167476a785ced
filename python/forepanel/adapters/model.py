"""A fitted built-in model as an adapter."""

from __future__ import annotations

import warnings
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from forepanel import _core
from forepanel._forecaster import Forecaster
from forepanel._labels import Labels
from forepanel.adapters._backtesting import Plan, QuantileAdapter
from forepanel.adapters.base import ForecasterAdapter, SupportsRefit
from forepanel.conformal._arrays import Floats, as_count
from forepanel.errors import OptionError, UnsupportedCapability


class ModelAdapter(QuantileAdapter, SupportsRefit):
    """A snapshot of a fitted built-in model. Conformal methods make one when given the model.

    Rows follow ``series_ids``, and the features of ``X`` are the known-future covariates in the
    order of their declaration. A history takes its dates and covariates from the training rows
    that it overlaps; one that overlaps none is taken to end where they end.

    Parameters
    ----------
    forecaster : Forecaster
        Fitted, and neither advanced nor loaded since, as both forget the training rows.
    horizon : int, optional
        Default: the model's own horizon, or else one season.
    """

    def __init__(self, forecaster: Forecaster, horizon: int | None = None) -> None:
        state, frame = forecaster._state, forecaster._frame
        if frame is None:
            raise UnsupportedCapability(
                "calibration needs the training rows, which a loaded or advanced forecaster does "
                "not keep; fit it again, and save the calibrated object instead"
            )
        steps = None if horizon is None else as_count(horizon, "horizon")
        self._attach(_core.ServedModel.make(state, frame._panel, steps), forecaster._labels)

    def _attach(self, served: _core.ServedModel, labels: Labels) -> None:
        self._served, self._labels = served, labels
        self.series_ids = tuple(labels.native_ids(served.ids()))
        super().__init__(horizon=served.horizon, n_series=len(self.series_ids))

    @property
    def train(self) -> Floats:
        return cast(Floats, self._served.train())

    def refit(self, history: ArrayLike) -> None:
        with self._labels.errors():
            self._served = self._served.refit(self._history(history))

    def _has_quantiles(self) -> bool:
        return bool(self._served.has_quantiles())

    def _auto_step(self, n_windows: int) -> int:
        return int(self._served.auto_step(n_windows))

    def _predict(self, history: Floats, X: Floats | None, levels: list[float]) -> Floats:
        with self._labels.errors():
            return cast(Floats, self._served.forecast(history, X, levels))

    def _backtest(self, plan: Plan, levels: list[float]) -> tuple[Floats, Floats]:
        with self._labels.errors():
            predictions, truths, warning = self._served.backtest(*plan, levels)
        if warning:
            warnings.warn(warning, stacklevel=4)
        return predictions, truths

    def _save_to(self, saved: _core.Saved) -> dict[str, Any]:
        """Append the model to `saved`, and return the labels that `_load_from` needs."""
        self._served.save_to(saved)
        return self._labels.to_saved()

    @classmethod
    def _load_from(cls, saved: _core.Saved, labels: dict[str, Any]) -> Self:
        self = object.__new__(cls)
        self._attach(_core.ServedModel.load_from(saved), Labels.from_saved(labels))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        saved = _core.ServedModel.blank_file()
        saved.labels = self._save_to(saved)
        return self._unpickle, (saved.to_bytes(),)

    @classmethod
    def _unpickle(cls, data: bytes) -> Self:
        saved = _core.Saved.from_bytes(data)
        return cls._load_from(saved, saved.labels)


def as_adapter(forecaster: Any, horizon: int | None) -> ForecasterAdapter:
    """`forecaster` itself, or the adapter of a built-in model."""
    if isinstance(forecaster, Forecaster):
        return ModelAdapter(forecaster, horizon)
    if not isinstance(forecaster, ForecasterAdapter):
        raise UnsupportedCapability(
            f"a {type(forecaster).__name__} is neither a built-in model nor a ForecasterAdapter; "
            "wrap it in an adapter, such as CallableAdapter"
        )
    if horizon not in (None, forecaster.horizon):
        raise OptionError(f"the forecaster's horizon is {forecaster.horizon}, not {horizon}")
    return forecaster
