"""A plain function as a forecaster."""

from __future__ import annotations

import inspect
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel.adapters._backtesting import Plan, PointAdapter
from forepanel.adapters.base import SupportsCrossValidation
from forepanel.conformal._arrays import Floats, shaped
from forepanel.errors import OptionError, UnsupportedCapability


class CallableAdapter(PointAdapter):
    """Forecasts with a function.

    Parameters
    ----------
    predict_fn : callable
        From a history (series, time), which it must not change, to forecasts (series, horizon).
        If it has a parameter ``X``, it receives the features (series, 1, horizon, features).
    horizon : int
        The steps of each forecast.
    n_series : int
        The rows of each history.
    train : array of shape (series, time), optional
        Enables backtests. At cutoffs before a young series' start its row is all NaN, and what
        the function returns for it is discarded.
    """

    def __init__(
        self,
        predict_fn: Callable[..., ArrayLike],
        horizon: int,
        n_series: int,
        train: ArrayLike | None = None,
    ) -> None:
        super().__init__(horizon=horizon, n_series=n_series)
        if not callable(predict_fn):
            raise OptionError(f"`predict_fn` must be a function, not {predict_fn!r}")
        self.predict_fn = predict_fn
        self._train = None if train is None else self._history(train).copy()
        try:
            self._takes_features = "X" in inspect.signature(predict_fn).parameters
        except ValueError:  # Some compiled functions have no signature.
            self._takes_features = False

    @property
    def train(self) -> Floats | None:
        return self._train

    def supports(self, capability: type) -> bool:
        if capability is SupportsCrossValidation:
            return self._train is not None
        return super().supports(capability)

    def _backtest(self, plan: Plan, levels: list[float]) -> tuple[Floats, Floats]:
        # A function has nothing to refit, and the rows of a matrix end together.
        if (train := self._train) is None:
            raise UnsupportedCapability("backtests need the `train` of this CallableAdapter")
        widths = _core.cutoff_widths(train, self.horizon, plan.n_windows, plan.step_size)
        predictions = np.stack([self._predict(train[:, :n], None, levels) for n in widths], axis=1)
        truths = np.stack([train[:, width : width + self.horizon] for width in widths], axis=1)
        absent = np.isnan(train[:, np.subtract(widths, 1)])
        predictions[absent] = truths[absent] = np.nan
        return predictions, truths

    def _predict(self, history: Floats, X: Floats | None, levels: list[float]) -> Floats:
        history = history.view()
        history.flags.writeable = False  # Windows share their memory.
        result = self.predict_fn(history, **({"X": X} if self._takes_features else {}))
        return shaped(result, (self.n_series, self.horizon), "predict_fn(history)").copy()
