"""`Forecast`: the distribution that every model returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """A mean and a median for each series and step, and what else the model knows.

    Series are in the order of their sorted ids. Asking for something that the forecast lacks
    raises `UnsupportedCapability` with the reason.
    """

    _forecast: _core.Forecast

    @property
    def mean(self) -> NDArray[np.float64]:
        """The expected values, (series, step)."""
        return np.asarray(self._forecast.mean())

    @property
    def median(self) -> NDArray[np.float64]:
        """The medians, (series, step)."""
        return np.asarray(self._forecast.median())

    def quantiles(self, levels: Sequence[float]) -> NDArray[np.float64]:
        """The quantiles at levels in (0, 1), as (series, step, level)."""
        return np.asarray(self._forecast.quantiles(list(levels)))

    def draws(self, count: int, seed: int = 0) -> NDArray[np.float64]:
        """Simulated outcomes, (series, step, draw).

        They are joint paths unless ``why_not("joint_draws")`` gives a reason.
        """
        return np.asarray(self._forecast.draws(count, seed))

    def log_density(self, outcomes: ArrayLike) -> NDArray[np.float64]:
        """The log density of each outcome, (series, step)."""
        return np.asarray(self._forecast.log_density(np.ascontiguousarray(outcomes, np.float64)))

    def why_not(self, offer: Literal["quantiles", "joint_draws", "density"]) -> str | None:
        """Why the forecast lacks `offer`, or None if it has it."""
        reason: str | None = self._forecast.why_not(_core.Offer[offer])
        return reason

    def __repr__(self) -> str:
        n_series, horizon = self.mean.shape
        return f"<Forecast: {n_series} series, {horizon} steps>"
