"""Backtests of a library's model that learns from all series at once."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from forepanel.adapters._nixtla import NixtlaAdapter, require_same
from forepanel.conformal._arrays import Floats

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories
    from forepanel.panel import Integers

Result = TypeVar("Result")

MAX_ERAS = 4
"""The most fits of a shared model that one cutoff of a backtest costs."""

MAX_BATCH_VALUES = 4_000_000
"""Bounds the memory of the histories that are forecast in one call."""


class SharedModelAdapter(NixtlaAdapter):
    """A fit serves a cutoff only if it saw no row dated after it."""

    _model: Any
    _takes_many_windows = False
    """Whether `_forecast_with` takes several histories of one series."""

    @abstractmethod
    def _fit(self, histories: Histories) -> Any:
        """A new model like the wrapped one, which knows only these rows."""

    @abstractmethod
    def _forecast_with(self, model: Any, histories: Histories, levels: list[float]) -> Floats:
        """`_forecast` by the wrapped model, or by one from `_fit`."""

    def _require_columns_of(self, library: str, fitted: Any) -> None:
        for name in ("freq", "id_col", "time_col", "target_col"):
            require_same(library, name, getattr(self, name), getattr(fitted, name))

    def _refit(self, histories: Histories) -> None:
        self._model = self._fit(histories)

    def _forecast(self, histories: Histories, levels: list[float]) -> Floats:
        return self._forecast_with(self._model, histories, levels)

    def _fill_windows(
        self, forecasts: Floats, lengths: Integers, refit_every: int, levels: list[float]
    ) -> Exception | None:
        n_windows = lengths.shape[1]
        failures: list[Exception] = []
        for era in self._eras():
            own = np.where(era[:, np.newaxis], lengths, 0)
            for first in range(0, n_windows, refit_every or n_windows):
                windows = range(first, min(first + (refit_every or n_windows), n_windows))
                for window in windows:  # Until one is long enough to fit on.
                    known = self._known_at(own[:, window], lengths[:, window])
                    model, _ = _on_the_longest(self._fit, known, failures)
                    if model is not None:
                        forecast = partial(self._forecast_with, model, levels=levels)
                        served = np.s_[:, window : windows.stop]
                        self._serve(forecast, own[served], forecasts[served], failures)
                        break
        return failures[-1] if failures else None

    def _serve(
        self,
        forecast: Callable[[Histories], Floats],
        lengths: Integers,
        forecasts: Floats,
        failures: list[Exception],
    ) -> None:
        """Fill `forecasts` for the windows of `lengths`, which share a fit."""
        n_windows = lengths.shape[1]
        batch = max(MAX_BATCH_VALUES // int(lengths[:, -1].sum()), 1)
        waiting = lengths.copy()
        # What a batch leaves is tried window by window, so that one bad window costs no other.
        for size in (batch, 1) if self._takes_many_windows and batch > 1 else (1,):
            for first in range(0, n_windows, size):
                histories = self._rows.cut(waiting[:, first : first + size])
                values, served = _on_the_longest(forecast, histories, failures)
                if values is not None:
                    forecasts[served.series, first + served.windows] = values
                    waiting[served.series, first + served.windows] = 0

    def _eras(self) -> list[NDArray[np.bool_]]:
        """Masks of the series that share a fit, split at the widest gaps between their ends."""
        rows = self._rows
        if not rows.is_dated:
            return [np.ones(self.n_series, bool)]
        ends = rows.times[rows.starts + rows.lengths - 1]
        distinct = np.unique(ends)
        splits = np.sort(
            distinct[1:][np.argsort(-np.diff(distinct), kind="stable")[: MAX_ERAS - 1]]
        )
        era = np.searchsorted(splits, ends, side="right")
        return [era == i for i in range(len(splits) + 1)]

    def _known_at(self, served: Integers, lengths: Integers) -> Histories:
        """What a fit may see that serves histories of the lengths `served`, where they are not 0.

        Integer times are each series' own clock, so there every series gives its `lengths` rows.
        """
        rows = self._rows
        if not served.any():
            lengths = served
        elif rows.is_dated:
            cutoff = rows.times[(rows.starts + served - 1)[served > 0]].min()
            lengths = np.add.reduceat(rows.times <= cutoff, rows.starts, dtype=np.int64)
        return rows.cut(lengths[:, np.newaxis])


def _on_the_longest(
    task: Callable[[Histories], Result], histories: Histories, failures: list[Exception]
) -> tuple[Result | None, Histories]:
    """Run `task` on as many histories as it accepts, dropping the shortest first.

    No library says how many rows a model needs, so after a failure this bisects on the length.
    """
    floors = np.unique(histories.lengths)
    best: tuple[Result | None, Histories] = None, histories
    low, high, at = 0, len(floors), 0
    while low < high:
        some = histories.select(histories.lengths >= floors[at])
        try:
            best, high = (task(some), some), at
        except Exception as error:
            failures[:], low = [error], at + 1
        at = (low + high) // 2
    return best
