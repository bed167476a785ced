"""What a conformal method asks of a forecaster."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel.conformal._arrays import Floats, as_count, as_features, as_floats, shaped
from forepanel.errors import ForepanelError, OptionError


class ForecasterAdapter(ABC):
    """A forecaster of arrays. Implement `predict`, and inherit from each capability it has.

    Parameters
    ----------
    horizon : int
        The steps of each forecast.
    n_series : int
        The rows of each history.

    Attributes
    ----------
    series_ids : sequence or None
        The id of each row, with which errors name the series.
    """

    series_ids: Sequence[Any] | None = None

    def __init__(self, *, horizon: int, n_series: int) -> None:
        self.horizon = as_count(horizon, "horizon")
        self.n_series = as_count(n_series, "n_series")

    @property
    def train(self) -> Floats | None:
        """The training data (series, time), padded on the left with NaN; None if not known."""
        return None

    def supports(self, capability: type) -> bool:
        """Whether this forecaster has a capability, such as `SupportsQuantiles`."""
        return isinstance(self, capability)

    @abstractmethod
    def predict(self, history: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        """Forecast (series, 1, horizon) from a history (series, time) that NaN pads on the left.

        `X` holds the features of the coming steps: (series, 1, horizon, features).
        """

    def predict_batch(
        self, histories: Sequence[ArrayLike], *, X: ArrayLike | None = None
    ) -> Floats:
        """Forecast (series, windows, horizon) from several histories; `X` has a window for each."""
        features = self._features(X, len(histories))
        forecasts = [
            self.predict(history, X=None if features is None else features[:, i : i + 1])
            for i, history in enumerate(histories)
        ]
        shape = (self.n_series, 1, self.horizon)
        return np.concatenate([shaped(each, shape, "predict") for each in forecasts], axis=1)

    def _auto_step(self, n_windows: int) -> int:
        train = self.train
        return 1 if train is None else int(_core.auto_step(train, self.horizon, n_windows))

    def _features(self, X: ArrayLike | None, n_windows: int) -> Floats | None:
        if n_windows == 0:
            raise OptionError("at least one history is needed")
        if (features := as_features(X)) is None:
            return None
        return shaped(features, (self.n_series, n_windows, self.horizon, features.shape[-1]), "X")

    def _history(self, history: ArrayLike) -> Floats:
        matrix = as_floats(history, "history")
        if matrix.ndim != 2 or len(matrix) != self.n_series:
            raise OptionError(
                f"a history must have shape ({self.n_series}, time), not {matrix.shape}"
            )
        ids = () if self.series_ids is None else self.series_ids
        with naming(ids):
            _core.check_history(matrix, ids)
        return matrix

    def _checked(
        self, histories: Sequence[ArrayLike], X: ArrayLike | None
    ) -> tuple[list[Floats], Floats | None]:
        matrices = [self._history(history) for history in histories]
        return matrices, self._features(X, len(matrices))


@contextmanager
def naming(ids: Sequence[Any]) -> Iterator[None]:
    """Give the series of an error their own ids."""
    try:
        yield
    except ForepanelError as error:
        error.series = tuple(ids[i] for i in error.series_indices) if len(ids) else ()
        raise


class SupportsRefit(ABC):
    """The forecaster can be trained again."""

    @abstractmethod
    def refit(self, history: ArrayLike) -> None:
        """Train on a history (series, time), in place."""


class SupportsQuantiles(ABC):
    """The forecaster gives quantiles."""

    @abstractmethod
    def predict_quantiles(self, history: ArrayLike, quantiles: Sequence[float]) -> Floats:
        """Forecast (series, quantiles, horizon). `X` is passed only if the caller gives one."""


class SupportsBootstrap(ABC):
    """The forecaster can forecast from resampled training data. No built-in method needs it."""

    @abstractmethod
    def bootstrap_predict(self, history: ArrayLike, n_bootstraps: int, seed: int = 0) -> Floats:
        """Forecast (series, n_bootstraps, horizon)."""


class SupportsCrossValidation(ABC):
    """The forecaster can backtest itself on its training data."""

    @abstractmethod
    def cross_validate(
        self, n_windows: int, step_size: int = 1, refit: bool | int = False, aligned: bool = False
    ) -> tuple[Floats, Floats]:
        """Predictions and truths (series, windows, horizon), with NaN for absent windows."""


class SupportsCrossValidationQuantiles(ABC):
    """The forecaster can backtest its quantiles."""

    @abstractmethod
    def cross_validate_quantiles(
        self,
        n_windows: int,
        step_size: int,
        quantiles: Sequence[float],
        refit: bool | int = False,
        aligned: bool = False,
    ) -> tuple[Floats, Floats]:
        """Quantiles (series, windows, horizon, quantiles) and truths (series, windows, horizon)."""
