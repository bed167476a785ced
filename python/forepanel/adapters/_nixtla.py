"""What the adapters of the Nixtla libraries share: histories, refits and backtests."""

from __future__ import annotations

import importlib
import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel.adapters._backtesting import Plan, PointAdapter, QuantileAdapter
from forepanel.adapters.base import SupportsRefit
from forepanel.conformal._arrays import Floats
from forepanel.errors import DataError, OptionError, SeriesError, UnsupportedCapability

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories, TrainingRows
    from forepanel.panel import Integers


class NixtlaAdapter(PointAdapter, SupportsRefit):
    """One model of a fitted library object, which is never changed. Rows are the sorted ids."""

    _reads_past_features = True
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
    def _refit(self, histories: Histories) -> None:
        """Learn from these rows alone."""

    @abstractmethod
    def _forecast(self, histories: Histories, levels: list[float]) -> Floats:
        """(series, horizon, levels); without levels, the point is the one entry of that axis."""

    @abstractmethod
    def _fill_windows(
        self, forecasts: Floats, lengths: Integers, refit_every: int, levels: list[float]
    ) -> Exception | None:
        """Fill `forecasts` (series, window, horizon, levels) from the first `lengths` rows.

        `lengths` is (series, window), and 0 before a series' start. Where the model fails, the
        forecasts stay NaN, and one such error is returned.
        """

    @property
    def train(self) -> Floats:
        return self._rows.matrix

    def refit(self, history: ArrayLike) -> None:
        histories = self._rows.locate(self._history(history), None)
        self._require_past_features(histories, is_fit=bool(self.exog_features))
        self._refit(histories)
        self._train_on(histories.past().to_native())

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

    def _predict(self, history: Floats, X: Floats | None, levels: list[float]) -> Floats:
        names = list(self.exog_features)
        if X is not None and names and X.shape[-1] != len(names):
            raise OptionError(f"`X` must hold the features {names}, not {X.shape[-1]}")
        histories = self._rows.locate(history, X if names else None)
        self._require_past_features(histories)
        if names and X is None and not histories.lie_within_training(self.horizon):
            raise OptionError(f"{self.model_name} needs the coming values of {names}; pass `X`")
        forecasts = self._forecast(histories, levels)
        return forecasts if levels else forecasts[..., 0]

    def _backtest(self, plan: Plan, levels: list[float]) -> tuple[Floats, Floats]:
        # The libraries' own backtests fail on a young series, and refit the user's object.
        rows, train = self._rows, self.train
        widths = np.array(_core.cutoff_widths(train, self.horizon, plan.n_windows, plan.step_size))
        lengths = np.maximum(rows.lengths[:, np.newaxis] - (train.shape[1] - widths), 0)
        truths = train[:, widths[:, np.newaxis] + np.arange(self.horizon)]
        forecasts = np.full((*truths.shape, max(len(levels), 1)), np.nan)
        failure = self._fill_windows(forecasts, lengths, plan.refit_every, levels)
        is_absent = ~np.isfinite(forecasts).all(axis=(2, 3))
        self._report_failures(is_absent, lengths > 0, failure)
        forecasts[is_absent] = truths[is_absent] = np.nan
        if plan.aligned:
            cutoffs = rows.times[rows.starts[:, np.newaxis] + lengths - 1]
            forecasts, truths = (_by_cutoff(c, cutoffs, is_absent) for c in (forecasts, truths))
        return forecasts if levels else forecasts[..., 0], truths

    def _report_failures(
        self, is_absent: NDArray[np.bool_], has_rows: NDArray[np.bool_], cause: Exception | None
    ) -> None:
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


class NixtlaQuantileAdapter(NixtlaAdapter, QuantileAdapter):
    """A `NixtlaAdapter` whose model may give quantiles."""

    def _levels(self, quantiles: Sequence[float]) -> list[float]:
        if not self._has_quantiles():
            raise UnsupportedCapability(f"{self.model_name} gives no quantiles")
        levels = super()._levels(quantiles)
        if not all(0 < level < 1 for level in levels):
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


def require_same(library: str, name: str, given: Any, fitted: Any) -> None:
    """Check an argument of an adapter against what the library object was fitted with."""
    if given != fitted:
        raise OptionError(f"`{name}` is {given!r}, but {library} was fitted with {fitted!r}")


def _by_cutoff(cube: Floats, cutoffs: Integers, is_absent: NDArray[np.bool_]) -> Floats:
    """Give each distinct cutoff its own window."""
    series, windows = np.nonzero(~is_absent)
    distinct, columns = np.unique(cutoffs[series, windows], return_inverse=True)
    spread = np.full((len(cube), len(distinct), *cube.shape[2:]), np.nan)
    spread[series, columns] = cube[series, windows]
    return spread
