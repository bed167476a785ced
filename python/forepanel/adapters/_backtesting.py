"""What the built-in adapters share: each public call in terms of one forecast and one backtest."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

from numpy.typing import ArrayLike

from forepanel.adapters.base import (
    ForecasterAdapter,
    SupportsCrossValidation,
    SupportsCrossValidationQuantiles,
    SupportsQuantiles,
)
from forepanel.conformal._arrays import Floats, as_count
from forepanel.errors import OptionError


class Plan(NamedTuple):
    """The checked arguments of a backtest."""

    n_windows: int
    step_size: int
    refit_every: int  # 0 fits only at the first cutoff.
    aligned: bool

    @classmethod
    def of(cls, n_windows: int, step_size: int, refit: bool | int, aligned: bool) -> Self:
        counts = as_count(n_windows, "n_windows"), as_count(step_size, "step_size")
        every = int(refit) if isinstance(refit, bool) else as_count(refit, "refit")
        return cls(*counts, every, bool(aligned))


class PointAdapter(ForecasterAdapter, SupportsCrossValidation):
    """Forecasts and backtests points. Without `levels`, results have no axis for them."""

    @abstractmethod
    def _predict(self, history: Floats, X: Floats | None, levels: list[float]) -> Floats:
        """(series, horizon, levels)"""

    @abstractmethod
    def _backtest(self, plan: Plan, levels: list[float]) -> tuple[Floats, Floats]:
        """Forecasts (series, windows, horizon, levels) and truths (series, windows, horizon)."""

    def predict(self, history: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        return self._predict(self._history(history), self._features(X, 1), [])[:, None]

    def cross_validate(
        self, n_windows: int, step_size: int = 1, refit: bool | int = False, aligned: bool = False
    ) -> tuple[Floats, Floats]:
        return self._backtest(Plan.of(n_windows, step_size, refit, aligned), [])


class QuantileAdapter(PointAdapter, SupportsQuantiles, SupportsCrossValidationQuantiles):
    """Forecasts and backtests quantiles too, if its model has them."""

    @abstractmethod
    def _has_quantiles(self) -> bool: ...

    def supports(self, capability: type) -> bool:
        if capability in (SupportsQuantiles, SupportsCrossValidationQuantiles):
            return self._has_quantiles()
        return super().supports(capability)

    def predict_quantiles(
        self, history: ArrayLike, quantiles: Sequence[float], *, X: ArrayLike | None = None
    ) -> Floats:
        levels = self._levels(quantiles)
        return self._predict(self._history(history), self._features(X, 1), levels).swapaxes(1, 2)

    def cross_validate_quantiles(
        self,
        n_windows: int,
        step_size: int,
        quantiles: Sequence[float],
        refit: bool | int = False,
        aligned: bool = False,
    ) -> tuple[Floats, Floats]:
        plan = Plan.of(n_windows, step_size, refit, aligned)
        return self._backtest(plan, self._levels(quantiles))

    def _levels(self, quantiles: Sequence[float]) -> list[float]:
        if len(quantiles) == 0:
            raise OptionError("`quantiles` must hold at least one level")
        return [float(level) for level in quantiles]
