"""Coverage, widths and scores of intervals.

Every function takes intervals (series, windows, horizon, 2) and truths (series, windows, horizon).
A truth on a bound is covered. Entries with a NaN are left out, and a mean over nothing is NaN.
"""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel.conformal._arrays import Floats, as_count, as_floats
from forepanel.errors import OptionError


def marginal_coverage(interval: ArrayLike, truth: ArrayLike) -> float:
    """The share of all truths that lie within their bounds."""
    return float(_measure(interval, truth)["marginal_coverage"])


def coverage_by_series(interval: ArrayLike, truth: ArrayLike) -> Floats:
    """The coverage of each series: (series,)."""
    return cast(Floats, _measure(interval, truth)["coverage_by_series"])


def coverage_by_horizon(interval: ArrayLike, truth: ArrayLike) -> Floats:
    """The coverage at each step ahead: (horizon,)."""
    return cast(Floats, _measure(interval, truth)["coverage_by_horizon"])


def coverage_per_cell(interval: ArrayLike, truth: ArrayLike) -> Floats:
    """The coverage of each series at each step: (series, horizon)."""
    return cast(Floats, _measure(interval, truth)["coverage_per_cell"])


def rolling_coverage(interval: ArrayLike, truth: ArrayLike, window: int) -> Floats:
    """The coverage of each run of `window` windows: (series, windows - window + 1, horizon)."""
    return cast(Floats, _core.rolling_coverage(*_pair(interval, truth), as_count(window, "window")))


def coverage_by_group(
    interval: ArrayLike, truth: ArrayLike, groups: ArrayLike
) -> dict[str, NDArray[Any]]:
    """The coverage and mean width of the entries that share a label.

    Parameters
    ----------
    interval, truth : array
    groups : array
        A label of any sortable type for each truth, such as its weekday.

    Returns
    -------
    dict
        ``groups`` (sorted), ``coverage_per_group``, ``mean_width_per_group`` and ``n_per_group``.
    """
    bounds, values = _pair(interval, truth)
    labels = np.asarray(groups)
    if labels.shape != values.shape:
        raise OptionError(f"`groups` must have shape {values.shape}, not {labels.shape}")
    distinct, numbers = _numbered(labels.ravel())
    coverage, width, count, _ = _core.coverage_by_group(bounds, values, numbers, len(distinct))
    order = np.argsort(distinct)
    return {
        "groups": distinct[order],
        "coverage_per_group": coverage[order],
        "mean_width_per_group": width[order],
        "n_per_group": count[order],
    }


def coverage_by_magnitude_bin(
    interval: ArrayLike,
    truth: ArrayLike,
    n_bins: int = 10,
    by: Literal["truth", "midpoint"] = "truth",
) -> dict[str, NDArray[Any]]:
    """The coverage and mean width of small and large values.

    Parameters
    ----------
    interval, truth : array
    n_bins : int
        Bins of equal count, at least 2. A value on an edge goes up, so ties can leave bins empty.
    by : {"truth", "midpoint"}
        What is binned, in absolute value. Extreme truths are misses more often even when the
        intervals are right; the midpoint has no such bias.

    Returns
    -------
    dict
        ``bin_edges``, ``coverage_per_bin``, ``mean_width_per_bin`` and ``n_per_bin``.
    """
    columns = _core.coverage_by_magnitude(
        *_pair(interval, truth), as_count(n_bins, "n_bins"), str(by)
    )
    names = "coverage_per_bin", "mean_width_per_bin", "n_per_bin", "bin_edges"
    return dict(zip(names, columns, strict=True))


def mean_interval_width(interval: ArrayLike) -> Floats:
    """The mean width over the windows that have both bounds: (series, horizon)."""
    return cast(Floats, _core.mean_widths(as_floats(interval, "interval")))


def winkler_score(interval: ArrayLike, truth: ArrayLike, alpha: float) -> Floats:
    """Each width plus 2 / `alpha` times the distance by which the truth lies outside."""
    return cast(Floats, _core.winkler_scores(*_pair(interval, truth), _number(alpha, "alpha")))


def pinball_loss(prediction: ArrayLike, truth: ArrayLike, quantile: float) -> Floats:
    """The loss of each prediction (series, windows, horizon) of the given quantile."""
    arrays = as_floats(prediction, "prediction"), as_floats(truth, "truth")
    return cast(Floats, _core.pinball_losses(*arrays, _number(quantile, "quantile")))


def coverage_width_summary(interval: ArrayLike, truth: ArrayLike, alpha: float) -> dict[str, float]:
    """``marginal_coverage``, ``target_coverage``, ``mean_width`` and ``mean_winkler``."""
    measured = _measure(interval, truth, _number(alpha, "alpha"))
    return {
        "marginal_coverage": measured["marginal_coverage"],
        "target_coverage": 1 - float(alpha),
        "mean_width": measured["mean_interval_width"],
        "mean_winkler": measured["mean_winkler_score"],
    }


def _pair(interval: ArrayLike, truth: ArrayLike) -> tuple[Floats, Floats]:
    return as_floats(interval, "interval"), as_floats(truth, "truth")


def _measure(interval: ArrayLike, truth: ArrayLike, alpha: float | None = None) -> dict[str, Any]:
    return cast("dict[str, Any]", _core.measure_coverage(*_pair(interval, truth), alpha))


def _number(value: Any, name: str) -> float:
    if not isinstance(value, (float, Real)):
        raise OptionError(f"`{name}` must be a number, not {value!r}")
    return float(value)


def _numbered(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """The distinct labels, in any order, and each label's position among them."""
    if labels.dtype.kind not in "biumMSU":  # Equal labels may differ in their bytes.
        try:
            distinct, positions = np.unique(labels, return_inverse=True)
        except TypeError as error:
            raise OptionError("`groups` must hold labels of one type, none missing") from error
        return distinct, positions.astype(np.uint32)
    numbers = np.empty(len(labels), np.uint32)
    return labels[_core.number_labels(labels.view(np.uint8), labels.itemsize, numbers)], numbers
