"""What the adapters of the Nixtla libraries share: histories, refits and backtests."""

from __future__ import annotations

import importlib
import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel.adapters.base import (
    ForecasterAdapter,
    SupportsCrossValidation,
    SupportsCrossValidationQuantiles,
    SupportsQuantiles,
    SupportsRefit,
)
from forepanel.conformal._arrays import Floats, as_count
from forepanel.errors import DataError, OptionError, SeriesError, UnsupportedCapability

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories, TrainingRows

Result = TypeVar("Result")

MAX_ERAS = 4
"""The most fits of a shared model that one cutoff of a backtest costs."""


class NixtlaAdapter(ForecasterAdapter, SupportsRefit, SupportsCrossValidation):
    """One model of a fitted library object, which is never changed. Rows are the sorted ids."""

    _is_shared: ClassVar[bool] = True  # One model learns from all series.
    _reads_past_features = True
    _model: Any
    exog_features: tuple[str, ...] = ()

    def __init__(
        self,
        train_df: Any,
        horizon: int,
        freq: str | int,
        model_name: str,
        columns: tuple[str, str, str],
    ) -> None:
        self.freq, self.model_name = freq, model_name
        self.id_col, self.time_col, self.target_col = columns
        self._train_on(train_df)
        super().__init__(horizon=horizon, n_series=len(self._rows.ids))

    @abstractmethod
    def _fit(self, histories: Histories) -> Any:
        """A new model like the wrapped one, which knows only these rows."""

    @abstractmethod
    def _forecast(self, model: Any, histories: Histories, levels: Sequence[float]) -> Floats:
        """(series, horizon, levels); without levels, the point is the one entry of that axis."""

    @property
    def train(self) -> Floats:
        return self._rows.matrix

    def predict(self, history: ArrayLike, *, X: ArrayLike | None = None) -> Floats:
        return self._predict(history, X, ()).swapaxes(1, 2)

    def refit(self, history: ArrayLike) -> None:
        histories = self._rows.locate(self._history(history), None)
        self._require_past_features(histories, is_fit=bool(self.exog_features))
        self._model = self._fit(histories)
        self._train_on(histories.past.to_native())

    def cross_validate(
        self, n_windows: int, step_size: int = 1, refit: bool | int = False, aligned: bool = False
    ) -> tuple[Floats, Floats]:
        predictions, truths = self._backtest(n_windows, step_size, refit, aligned, ())
        return predictions[..., 0], truths

    def _train_on(self, train_df: Any) -> None:
        from forepanel.adapters._rows import TrainingRows

        columns = self.id_col, self.time_col, self.target_col
        self._rows: TrainingRows = TrainingRows(train_df, self.freq, *columns)
        self._rows.matrix.flags.writeable = False
        self.series_ids = self._rows.ids

    def _declare_features(self, given: Sequence[str] | None, used: Sequence[str]) -> None:
        names = [given] if isinstance(given, str) else used if given is None else given
        self._rows.require_columns(self._rows.frame, names)
        if sorted(names) != sorted(used):
            raise OptionError(
                f"`exog_features` must name exactly the model's features {list(used)}, "
                f"not {list(names)}"
            )
        self.exog_features = tuple(names)

    def _require_past_features(self, histories: Histories, is_fit: bool = False) -> None:
        if (is_fit or self._reads_past_features) and not histories.lie_within_training():
            raise DataError(
                f"{self.model_name} reads past features, and the history reaches outside the rows "
                "of `train_df`; make an adapter of the longer frame and assign it to `forecaster_`"
            )

    def _predict(self, history: ArrayLike, X: ArrayLike | None, levels: Sequence[float]) -> Floats:
        features, names = self._features(X, 1), list(self.exog_features)
        if features is not None and names and features.shape[-1] != len(names):
            raise OptionError(f"`X` must hold the features {names}, not {features.shape[-1]}")
        histories = self._rows.locate(self._history(history), features if names else None)
        self._require_past_features(histories)
        if names and features is None and not histories.lie_within_training(self.horizon):
            raise OptionError(f"{self.model_name} needs the coming values of {names}; pass `X`")
        return self._forecast(self._model, histories, levels)

    def _backtest(
        self,
        n_windows: int,
        step_size: int,
        refit: bool | int,
        aligned: bool,
        levels: Sequence[float],
    ) -> tuple[Floats, Floats]:
        # The libraries' own backtests fail on a young series, and refit the user's object.
        rows, width = self._rows, self.train.shape[1]
        counts = as_count(n_windows, "n_windows"), as_count(step_size, "step_size")
        every = int(refit) if isinstance(refit, bool) else as_count(refit, "refit")
        widths = np.array(_core.cutoff_widths(self.train, self.horizon, *counts))
        lengths = rows.lengths[:, np.newaxis] - (width - widths)  # (series, window)
        cutoffs = rows.times[rows.starts[:, np.newaxis] + np.maximum(lengths, 1) - 1]
        truths = self.train[:, widths[:, np.newaxis] + np.arange(self.horizon)]
        forecasts = np.full((*truths.shape, max(len(levels), 1)), np.nan)
        failures: list[Exception] = []
        for era in self._eras():
            model = None
            for window, supplied in enumerate(lengths.T):
                histories = rows.cut(np.where(era, supplied, 0))
                if len(histories.series) == 0:
                    continue
                if model is None or (every and window % every == 0):
                    known = self._known_at(cutoffs[histories.series, window].min(), supplied)
                    model, _ = _on_the_longest(self._fit, known, failures)
                if model is not None:
                    forecast = partial(self._forecast_window, model, levels=levels)
                    values, served = _on_the_longest(forecast, histories, failures)
                    if values is not None:
                        forecasts[served.series, window] = values
        is_absent = ~np.isfinite(forecasts).all(axis=(2, 3))
        self._report_failures(is_absent, lengths > 0, failures)
        forecasts[is_absent] = truths[is_absent] = np.nan
        if aligned:
            return _by_cutoff(forecasts, cutoffs, is_absent), _by_cutoff(truths, cutoffs, is_absent)
        return forecasts, truths

    def _forecast_window(self, model: Any, histories: Histories, levels: Sequence[float]) -> Floats:
        """`_forecast` for a backtest, where NaN may stand for a series that failed."""
        return self._forecast(model, histories, levels)

    def _eras(self) -> list[NDArray[np.bool_]]:
        """Masks of the series that share a fit, split at the widest gaps between their ends."""
        rows = self._rows
        if not (self._is_shared and rows.is_dated):
            return [np.ones(self.n_series, bool)]
        ends = rows.times[rows.starts + rows.lengths - 1]
        distinct = np.unique(ends)
        splits = np.sort(
            distinct[1:][np.argsort(-np.diff(distinct), kind="stable")[: MAX_ERAS - 1]]
        )
        era = np.searchsorted(splits, ends, side="right")
        return [era == i for i in range(len(splits) + 1)]

    def _known_at(self, cutoff: int, supplied: NDArray[np.int64]) -> Histories:
        """What a fit may see. Integer times are each series' own clock, and are not compared."""
        rows = self._rows
        if self._is_shared and rows.is_dated:
            supplied = np.add.reduceat(rows.times <= cutoff, rows.starts, dtype=np.int64)
        return rows.cut(supplied)

    def _report_failures(
        self, is_absent: NDArray[np.bool_], has_rows: NDArray[np.bool_], failures: list[Exception]
    ) -> None:
        cause = failures[-1] if failures else None
        reason = "its forecast was not finite" if cause is None else repr(cause)
        if is_absent.all():
            raise SeriesError(f"{self.model_name} failed in every window: {reason}") from cause
        # Leading windows that are too short for the model are no more news than absent ones.
        has_started = np.logical_or.accumulate(~is_absent, axis=1)
        is_hurt = (is_absent & has_started).any(axis=1) | (has_rows[:, -1] & is_absent[:, -1])
        if ids := [str(self._rows.ids[i]) for i in np.flatnonzero(is_hurt)]:
            names = ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")
            warnings.warn(
                f"the backtest left out windows of series {names}: {reason}", stacklevel=5
            )


class NixtlaQuantileAdapter(NixtlaAdapter, SupportsQuantiles, SupportsCrossValidationQuantiles):
    """A `NixtlaAdapter` whose model may give quantiles."""

    _has_quantiles: bool

    def supports(self, capability: type) -> bool:
        if capability in (SupportsQuantiles, SupportsCrossValidationQuantiles):
            return self._has_quantiles
        return super().supports(capability)

    def predict_quantiles(
        self, history: ArrayLike, quantiles: Sequence[float], *, X: ArrayLike | None = None
    ) -> Floats:
        return self._predict(history, X, self._levels(quantiles)).swapaxes(1, 2)

    def cross_validate_quantiles(
        self,
        n_windows: int,
        step_size: int,
        quantiles: Sequence[float],
        refit: bool | int = False,
        aligned: bool = False,
    ) -> tuple[Floats, Floats]:
        return self._backtest(n_windows, step_size, refit, aligned, self._levels(quantiles))

    def _levels(self, quantiles: Sequence[float]) -> list[float]:
        if not self._has_quantiles:
            raise UnsupportedCapability(f"{self.model_name} gives no quantiles")
        levels = [float(level) for level in quantiles]
        if not levels or not all(0 < level < 1 for level in levels):
            raise OptionError(f"`quantiles` must lie strictly between 0 and 1, not {levels}")
        return levels


def require_fitted(given: Any, library: str, kind: str, is_fitted: Callable[[], bool]) -> None:
    """Import a library, and check that `given` is a fitted object of its main class."""
    try:
        module = importlib.import_module(library)
    except ImportError as error:
        raise UnsupportedCapability(f"this adapter needs: pip install {library}") from error
    if not isinstance(given, getattr(module, kind)):
        raise OptionError(f"expected a {kind} object, not a {type(given).__name__}")
    if not is_fitted():
        raise OptionError(f"this {kind} object is not fitted; call its fit() first")


def find_model(model_name: str, names: Sequence[str]) -> int:
    """The position of a model among those of a library object."""
    if model_name not in names:
        raise OptionError(f"`model_name` must be one of {list(names)}, not {model_name!r}")
    return list(names).index(model_name)


def require_same(library: str, **pairs: tuple[Any, Any]) -> None:
    """Each pair holds what the adapter was given and what the library object was fitted with."""
    for name, (given, fitted) in pairs.items():
        if given != fitted:
            raise OptionError(f"`{name}` is {given!r}, but {library} was fitted with {fitted!r}")


def _on_the_longest(
    task: Callable[[Histories], Result], histories: Histories, failures: list[Exception]
) -> tuple[Result | None, Histories]:
    """Run `task` on as many series as it accepts, dropping the shortest first.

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


def _by_cutoff(cube: Floats, cutoffs: NDArray[np.int64], is_absent: NDArray[np.bool_]) -> Floats:
    """Give each distinct cutoff its own window."""
    series, windows = np.nonzero(~is_absent)
    distinct, columns = np.unique(cutoffs[series, windows], return_inverse=True)
    spread = np.full((len(cube), len(distinct), *cube.shape[2:]), np.nan)
    spread[series, columns] = cube[series, windows]
    return spread
