"""What all calibrated methods share: intervals, feedback, copies and saving."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel._saving import Saveable
from forepanel.adapters.base import ForecasterAdapter
from forepanel.adapters.model import ModelAdapter
from forepanel.conformal._arrays import Floats, as_features, as_floats, shaped
from forepanel.conformal.method import METHODS, ConformalMethod
from forepanel.conformal.scores import ScoreFunction
from forepanel.errors import CalibrationError, OptionError


@dataclass(frozen=True, eq=False)
class CalibrationResult:
    """How a calibration went.

    Attributes
    ----------
    n_calibration_samples : array of shape (series,)
        The windows of each series' poorest step.
    diagnostics : dict
        ``path`` (unless fitted on arrays), ``step_size``, ``independent_windows`` and what the
        method adds.
    """

    n_calibration_samples: NDArray[np.int64]
    diagnostics: dict[str, Any]


@dataclass(frozen=True, eq=False)
class PredictionResult:
    """A forecast with its interval.

    Attributes
    ----------
    point : array of shape (series, 1, horizon)
    interval : array of shape (series, 1, horizon, 2)
        Lower, then upper.
    alpha : float
        The miss rate that the interval aims for.
    """

    point: Floats
    interval: Floats
    alpha: float


class ConformalForecaster(Saveable):
    """A calibrated method, as its ``fit``, ``calibrate`` and ``calibrate_cv`` return it.

    `save` keeps a built-in forecaster but no other, since loading runs no code: assign
    `forecaster_` again after loading. Pickling keeps any forecaster that can be pickled.

    Attributes
    ----------
    method_ : ConformalMethod
        The options.
    forecaster_ : ForecasterAdapter or None
        What `predict` calls; None after ``fit``.
    """

    _saved_kind = "conformal"

    def __init__(
        self,
        method: ConformalMethod[Any],
        state: _core.Calibrated,
        forecaster: ForecasterAdapter | None,
        path: str | None,
    ) -> None:
        self.method_ = method
        self.forecaster_ = forecaster
        self._state = state
        self._path = path

    @property
    def score_fn_(self) -> ScoreFunction:
        """The score in use."""
        return ScoreFunction.from_kind(self.method_._method.score()["kind"])

    @property
    def predictions_calibration_(self) -> Floats:
        """The forecasts of the calibration windows, read-only."""
        return cast(Floats, self._state.windows().predictions)

    @property
    def truths_calibration_(self) -> Floats:
        """The truths of the calibration windows, read-only."""
        return cast(Floats, self._state.windows().truths)

    @property
    def n_calibration_samples_(self) -> NDArray[np.int64]:
        """The calibration windows that each series has at its poorest step."""
        return cast("NDArray[np.int64]", self._state.n_samples())

    @property
    def pooled_(self) -> NDArray[np.bool_]:
        """Which series borrowed the errors of others under ``on_insufficient="pool"``."""
        return np.asarray(self._state.pooled(), dtype=bool)

    @property
    def calibration_(self) -> CalibrationResult:
        """The counts and diagnostics of the calibration."""
        return CalibrationResult(self.n_calibration_samples_, self._diagnostics())

    def interval(self, predictions: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        """Put bounds (series, n, horizon, 2) around forecasts (series, n, horizon)."""
        forecasts = as_floats(predictions, "predictions")
        return cast(Floats, self._state.interval(forecasts, as_features(X)))

    def predict(
        self, history: ArrayLike | None = None, *, X: ArrayLike | None = None
    ) -> PredictionResult:
        """Forecast and put bounds around the forecast.

        Parameters
        ----------
        history : array of shape (series, time), optional
            Padded on the left with NaN. Default: the forecaster's training data.
        X : array of shape (series, 1, horizon, features), optional
            Passed to the forecaster and to the method.

        Raises
        ------
        CalibrationError
            If there is no forecaster.
        """
        adapter = self._adapter("predict")
        if history is None and (history := adapter.train) is None:
            raise OptionError("this forecaster does not know its training data; pass `history`")
        histories, features = adapter._checked([history], X)
        shape = (adapter.n_series, 1, adapter.horizon)
        point = forecast = shaped(adapter.predict(histories[0], X=features), shape, "predict")
        if self.method_.CONSUMES_QUANTILES:
            forecast = self.method_._forecast(adapter, histories, features)
        return PredictionResult(point, self.interval(forecast, X=features), self.method_.alpha)

    def update(
        self, prediction: ArrayLike, truth: ArrayLike, *, X: ArrayLike | None = None
    ) -> None:
        """Learn from one fully observed window (series, 1, horizon), in place.

        Origins must be at least one horizon apart; for closer ones use `issue` and `observe`.
        A NaN truth leaves its cell alone, and an offline method does not change at all.
        """
        arrays = as_floats(prediction, "prediction"), as_floats(truth, "truth"), as_features(X)
        self._state.update(_core.Windows(*arrays))

    def issue(self, prediction: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        """Like `interval` for the one window that starts now, which `observe` will then settle.

        Issuing again before the next `observe` replaces the forecast.
        """
        return cast(Floats, self._state.issue(as_floats(prediction, "prediction"), as_features(X)))

    def observe(self, y: ArrayLike) -> None:
        """Take the next values (series, k), and learn from every issued step that is now due."""
        self._state.observe(as_floats(y, "y"))

    def recalibrate(
        self,
        target_histories: Sequence[ArrayLike],
        target_truths: ArrayLike,
        *,
        X: ArrayLike | None = None,
    ) -> Self:
        """Calibrate afresh on other windows, with the same method and forecaster."""
        adapter = self._adapter("recalibrate")
        arguments = target_histories, target_truths, X, None, "recalibrate"
        return cast(Self, self.method_._calibrate(adapter, *arguments))

    def calibration_intervals(
        self, predictions: ArrayLike, *, X: ArrayLike | None = None
    ) -> Floats:
        """The bounds of the calibration windows: for an online method, those issued on the way."""
        forecasts = as_floats(predictions, "predictions")
        return cast(Floats, self._state.calibration_intervals(forecasts, as_features(X)))

    def model_copy(self, *, deep: bool = True) -> Self:
        """A snapshot whose state is independent, whatever `deep` is. The forecaster is shared."""
        snapshot = object.__new__(type(self))
        vars(snapshot).update(vars(self), _state=self._state.copy())
        return snapshot

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this object to a file, atomically. `forepanel.load` reads it back."""
        for name in self.method_._callbacks:
            raise OptionError(
                f"`{name}` is Python code, which a saved file never holds; use pickle instead"
            )
        super().save(path)

    def _adapter(self, call: str) -> ForecasterAdapter:
        if self.forecaster_ is None:
            raise CalibrationError(
                f"{call}() needs a forecaster, and this object has none; calibrate it with "
                "calibrate() or calibrate_cv(), set `forecaster_`, or pass forecasts to interval()"
            )
        return self.forecaster_

    def _diagnostics(self) -> dict[str, Any]:
        path = {} if self._path is None else {"path": self._path}
        return {**path, **self._state.diagnostics()}

    def _method_state(self) -> dict[str, Any]:
        """What a report shows of an online method's state."""
        return {}

    def _to_saved(self) -> _core.Saved:
        saved = self._state.save()
        is_built_in = type(self.forecaster_) is ModelAdapter
        forecaster = cast(ModelAdapter, self.forecaster_)._save_to(saved) if is_built_in else None
        saved.labels = {"path": self._path, "forecaster": forecaster}
        return saved

    @classmethod
    def _from_saved(
        cls, saved: _core.Saved, method: ConformalMethod[Any] | None = None
    ) -> ConformalForecaster:
        state = _core.Calibrated.load(saved, None if method is None else method._method)
        if method is None:
            method = object.__new__(METHODS[state.method().name])
            vars(method).update(_method=state.method(), _callbacks={})
        labels = saved.labels or {}
        forecaster = labels.get("forecaster")
        adapter = None if forecaster is None else ModelAdapter._load_from(saved, forecaster)
        fitted = method._fitted_class(method, state, adapter, labels.get("path"))
        fitted._restore(saved)
        return fitted

    def _restore(self, saved: _core.Saved) -> None:
        """Read what a subclass added in `_to_saved`."""

    def __copy__(self) -> Self:
        return self.model_copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        snapshot = self.model_copy()
        snapshot.forecaster_ = copy.deepcopy(self.forecaster_, memo)
        return snapshot

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        foreign = None if type(self.forecaster_) is ModelAdapter else self.forecaster_
        method = self.method_ if self.method_._callbacks else None
        return _unpickle, (self._to_saved().to_bytes(), foreign, method)

    def __repr__(self) -> str:
        n_series = len(self.n_calibration_samples_)
        return f"<{type(self).__name__}: {self.method_!r} on {n_series} series>"


class OnlineForecaster(ConformalForecaster):
    """A calibrated method that goes on learning from `update`, or from `issue` and `observe`."""

    @property
    def scores_(self) -> Floats:
        """The scores (series, windows, horizon) of the calibration and of all later windows."""
        return cast(Floats, self._state.scores())

    @property
    def n_observations_(self) -> int:
        """The calibration windows, plus those that have since been fed back in full."""
        return int(self._state.n_observations())

    @property
    def n_pending_(self) -> int:
        """The issued forecasts that still wait for a truth."""
        return int(self._state.n_pending())

    def _attribute(self, name: str) -> Floats:
        return cast(Floats, self._state.attribute(name))


def _unpickle(
    data: bytes, forecaster: ForecasterAdapter | None, method: ConformalMethod[Any] | None
) -> ConformalForecaster:
    fitted = ConformalForecaster._from_saved(_core.Saved.from_bytes(data), method)
    if forecaster is not None:
        fitted.forecaster_ = forecaster
    return fitted
