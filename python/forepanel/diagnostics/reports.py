"""Coverage reports of a calibrated method."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from forepanel import _core
from forepanel.conformal._arrays import Floats
from forepanel.conformal.fitted import ConformalForecaster
from forepanel.errors import CalibrationError


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    """How some intervals fared. Entries with a NaN bound or truth are left out.

    Attributes
    ----------
    method_name : str
    alpha : float
        The miss rate that the method aims for.
    marginal_coverage : float
        The share of truths within their bounds, ends included.
    coverage_by_horizon, coverage_by_series, coverage_per_cell : array
        Of shapes (horizon,), (series,) and (series, horizon).
    mean_interval_width, mean_winkler_score : float
        Infinite if any interval is.
    n_holdout_samples : int
        The number of windows.
    n_evaluated_cells, n_total_cells, n_unbounded : int
        The entries that were scored, all entries, and the scored ones with an infinite bound.
    method_state : dict
        The state of an online method after the last window.
    intervals, truths, points : array
        What was scored. For a method that consumes quantiles, `points` are the pairs' midpoints.
    series_ids : sequence or None
        The id of each row, if the forecaster knows them.
    """

    method_name: str
    alpha: float
    marginal_coverage: float
    coverage_by_horizon: Floats = field(repr=False)
    coverage_by_series: Floats = field(repr=False)
    coverage_per_cell: Floats = field(repr=False)
    mean_interval_width: float
    mean_winkler_score: float
    n_holdout_samples: int
    n_evaluated_cells: int
    n_total_cells: int
    n_unbounded: int
    method_state: dict[str, Any] = field(repr=False)
    intervals: Floats = field(repr=False)
    truths: Floats = field(repr=False)
    points: Floats = field(repr=False)
    series_ids: Sequence[Any] | None = field(default=None, repr=False)

    def summary(self) -> str:
        """The main figures and the three worst-covered series, as text."""
        by_series = self.coverage_by_series
        ids = range(len(by_series)) if self.series_ids is None else self.series_ids
        worst = [i for i in np.argsort(by_series, kind="stable")[:3] if not np.isnan(by_series[i])]
        lines = {
            "target coverage": f"{1 - self.alpha:.3f}",
            "marginal coverage": f"{self.marginal_coverage:.3f}",
            "coverage by horizon": " ".join(f"{share:.2f}" for share in self.coverage_by_horizon),
            "worst series": ", ".join(f"{ids[i]} ({by_series[i]:.3f})" for i in worst),
            "mean width": f"{self.mean_interval_width:.7g}",
            "mean Winkler score": f"{self.mean_winkler_score:.7g}",
            "evaluated": f"{self.n_evaluated_cells} of {self.n_total_cells} values "
            f"in {self.n_holdout_samples} window{'s' * (self.n_holdout_samples != 1)}",
        }
        if self.n_unbounded:
            lines["unbounded"] = f"{self.n_unbounded} intervals, which count as covered"
        rows = (
            textwrap.fill(f"  {name}: {text}", 100, subsequent_indent="    ")
            for name, text in lines.items()
        )
        return "\n".join([self.method_name, *rows])


def evaluate(
    fitted: ConformalForecaster,
    holdout_histories: Sequence[ArrayLike],
    holdout_truths: ArrayLike,
    update_online: bool = True,
    *,
    X: ArrayLike | None = None,
    step_size: int | None = None,
) -> Report:
    """Forecast from each history in turn, and score the intervals. `fitted` does not change.

    Parameters
    ----------
    fitted : ConformalForecaster
        A calibration with a forecaster.
    holdout_histories : list of arrays of shape (series, time)
        One for each window, oldest first.
    holdout_truths : array of shape (series, windows, horizon)
        What followed each history.
    update_online : bool
        Feed each truth back to an online method, once it would have been known.
    X : array of shape (series, windows, horizon, features), optional
        Passed to the forecaster and to the method.
    step_size : int, optional
        The distance between origins. Default: read from the histories and truths.

    Raises
    ------
    CalibrationError
        If `fitted` is not calibrated, or has no forecaster.
    """
    adapter = _calibrated(fitted)._adapter("evaluate")
    windows = fitted.method_._windows(adapter, holdout_histories, holdout_truths, X, step_size)
    if update_online and fitted.method_.IS_ONLINE:
        fitted = fitted.model_copy()
        intervals = fitted._state.replay(windows)
    else:
        intervals = fitted.interval(windows.predictions, X=windows.features)
    return _report(fitted, "", intervals, windows)


def evaluate_calibration(fitted: ConformalForecaster) -> Report:
    """Score the intervals of the calibration windows themselves.

    An online method is scored on the bounds that it issued on the way. For an offline method the
    result is optimistic, since these very errors set the bounds.
    """
    windows = _calibrated(fitted)._state.windows()
    intervals = fitted.calibration_intervals(windows.predictions, X=windows.features)
    return _report(fitted, " (calibration)", intervals, windows)


def _calibrated(fitted: object) -> ConformalForecaster:
    if not isinstance(fitted, ConformalForecaster):
        raise CalibrationError(
            f"this {type(fitted).__name__} is not calibrated; pass the object that its fit(), "
            "calibrate() or calibrate_cv() returns"
        )
    return fitted


def _report(
    fitted: ConformalForecaster, suffix: str, intervals: Floats, windows: _core.Windows
) -> Report:
    method, forecasts, truths = fitted.method_, windows.predictions, windows.truths.copy()
    return Report(
        method_name=type(method).__name__ + suffix,
        alpha=method.alpha,
        n_holdout_samples=truths.shape[1],
        method_state=fitted._method_state(),
        intervals=intervals,
        truths=truths,
        points=forecasts.mean(axis=-1) if method.CONSUMES_QUANTILES else forecasts.copy(),
        series_ids=None if fitted.forecaster_ is None else fitted.forecaster_.series_ids,
        **_core.measure_coverage(intervals, truths, method.alpha),
    )
