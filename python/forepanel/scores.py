"""Scoring rules on plain arrays. Arguments broadcast, and NaN gives NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core

__all__ = [
    "absolute_error",
    "coverage",
    "crps",
    "ess_kish",
    "interval_score",
    "logmeanexp",
    "mase",
    "mase_scale",
    "pinball",
    "pit",
    "rmsse",
    "rmsse_scale",
    "scaled_error",
    "squared_error",
    "weighted_interval_score",
    "width",
]

Scores = NDArray[np.float64] | np.float64


def crps(observed: ArrayLike, draws: ArrayLike, *, axis: int = -1, fair: bool = False) -> Scores:
    """The continuous ranked probability score of draws.

    Parameters
    ----------
    observed : array_like
        The outcomes; they broadcast against the other axes of `draws`.
    draws : array_like
        In any order. Float32 and float64 are read in place. An infinite draw gives NaN.
    axis : int
        The axis of `draws` that runs over the draws.
    fair : bool
        Use the estimator that is unbiased for independent draws (Ferro 2014), with which
        different numbers of draws compare.
    """
    shape, (outcomes,), (samples,) = _aligned([observed], [_floats(draws)], axis)
    return _shaped(_core.rules.crps(outcomes, _cells(samples), bool(fair)), shape)


def pit(
    observed: ArrayLike, draws: ArrayLike, *, axis: int = -1, jitter: ArrayLike = 0.5
) -> Scores:
    """The probability integral transform: the outcome's rank among the draws, from 0 to 1.

    Parameters
    ----------
    observed, draws, axis
        As for `crps`.
    jitter : array_like
        Where the outcome stands among the draws that equal it, from 0 to 1. With uniform random
        numbers, the values of a calibrated forecast are exactly uniform, also for counts.
    """
    shape, (outcomes, places), (samples,) = _aligned([observed, jitter], [_floats(draws)], axis)
    return _shaped(_core.rules.pit(outcomes, _cells(samples), places), shape)


def logmeanexp(log_density: ArrayLike, *, axis: int = -1) -> Scores:
    """The log of the mean density along `axis`: a cell's ELPD, of which more is better.

    It is ``-inf`` where every log density is.
    """
    shape, _, (values,) = _aligned([], [_floats(log_density)], axis)
    return _shaped(_core.rules.logmeanexp(_cells(values)), shape)


def ess_kish(log_density: ArrayLike, *, axis: int = -1) -> Scores:
    """The effective number of draws behind `logmeanexp`; 0 where every log density is ``-inf``."""
    shape, _, (values,) = _aligned([], [_floats(log_density)], axis)
    return _shaped(_core.rules.ess_kish(_cells(values)), shape)


def absolute_error(observed: ArrayLike, forecast: ArrayLike) -> Scores:
    """The absolute error, which the median minimises."""
    return _elementwise(_core.rules.absolute_error, observed, forecast)


def pinball(observed: ArrayLike, quantile: ArrayLike, level: ArrayLike) -> Scores:
    """The loss ``(y - q) * (level - (y < q))`` of the quantile q at a level between 0 and 1."""
    return _at_rate(_core.rules.pinball, level, observed, quantile)


def squared_error(observed: ArrayLike, forecast: ArrayLike) -> Scores:
    """The squared error, which the mean minimises."""
    return _elementwise(_core.rules.squared_error, observed, forecast)


def scaled_error(observed: ArrayLike, forecast: ArrayLike, scale: ArrayLike) -> Scores:
    """The absolute error over `scale`, such as `mase_scale`; NaN where that is zero."""
    return _elementwise(_core.rules.scaled_error, observed, forecast, scale)


def mase_scale(history: ArrayLike, season_length: int = 1, *, axis: int = -1) -> Scores:
    """The in-sample error of the seasonal naive forecast (Hyndman and Koehler 2006).

    Parameters
    ----------
    history : array_like
        Training values. Pairs with a NaN are skipped; a series with no other pair gives NaN.
    season_length : int
        The distance between the two values of a pair.
    axis : int
        The axis of `history` that runs over time.
    """
    shape, _, (series,) = _aligned([], [history], axis)
    return _shaped(_core.rules.mase_scale(_rows(series), season_length), shape)


def rmsse_scale(history: ArrayLike, season_length: int = 1, *, axis: int = -1) -> Scores:
    """Like `mase_scale`, but the root of the mean squared error."""
    shape, _, (series,) = _aligned([], [history], axis)
    return _shaped(_core.rules.rmsse_scale(_rows(series), season_length), shape)


def mase(observed: ArrayLike, forecast: ArrayLike, scale: ArrayLike, *, axis: int = -1) -> Scores:
    """The mean absolute error along `axis`, over each series' `mase_scale`; NaN if that is 0."""
    shape, (scales,), series = _aligned([scale], [observed, forecast], axis)
    return _shaped(_core.rules.mase(*map(_rows, series), scales), shape)


def rmsse(observed: ArrayLike, forecast: ArrayLike, scale: ArrayLike, *, axis: int = -1) -> Scores:
    """The root mean squared error along `axis`, over each series' `rmsse_scale`; NaN if 0."""
    shape, (scales,), series = _aligned([scale], [observed, forecast], axis)
    return _shaped(_core.rules.rmsse(*map(_rows, series), scales), shape)


def interval_score(
    observed: ArrayLike, lower: ArrayLike, upper: ArrayLike, alpha: ArrayLike
) -> Scores:
    """The width of a central ``1 - alpha`` interval plus ``2 / alpha`` times the miss."""
    return _at_rate(_core.rules.interval_score, alpha, observed, lower, upper)


def coverage(observed: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Scores:
    """1 where the outcome lies within the bounds or on one, else 0."""
    return _elementwise(_core.rules.coverage, observed, lower, upper)


def width(lower: ArrayLike, upper: ArrayLike) -> Scores:
    """The distance between the bounds."""
    return _elementwise(_core.rules.width, lower, upper)


def weighted_interval_score(
    observed: ArrayLike,
    median: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    alpha: ArrayLike,
    *,
    axis: int = -1,
) -> Scores:
    """The score of a median and several central intervals (Bracher et al. 2021).

    Parameters
    ----------
    observed, median : array_like
        They broadcast against the other axes of the bounds.
    lower, upper : array_like
        The bounds of each interval.
    alpha : array_like
        One value for each interval, such as 0.1 for one that should cover 90%.
    axis : int
        The axis of the bounds that runs over the intervals.
    """
    shape, points, bounds = _aligned([observed, median], [lower, upper], axis)
    alphas = np.asarray(alpha, np.float64).ravel()
    return _shaped(_core.rules.weighted_interval_score(*points, *map(_rows, bounds), alphas), shape)


def _floats(values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    return np.require(array, np.float32 if array.dtype == np.float32 else np.float64, "A")


def _aligned(
    per_cell: list[ArrayLike], along: list[ArrayLike], axis: int
) -> tuple[tuple[int, ...], list[NDArray[np.float64]], list[NDArray[Any]]]:
    """The shape of the cells, `per_cell` made flat, and views of `along` with `axis` last."""
    numbers = [np.asarray(values, np.float64) for values in per_cell]
    runs = list(np.broadcast_arrays(*along))
    if axis != -1 or runs[0].ndim == 0:
        runs = [np.moveaxis(run, axis, -1) for run in runs]
    shape = runs[0].shape[:-1]
    # NumPy takes longer to broadcast to the same shape than the core takes for a few cells.
    if any(array.shape != shape for array in numbers):
        shape = np.broadcast_shapes(shape, *(array.shape for array in numbers))
        numbers = [np.broadcast_to(array, shape) for array in numbers]
        runs = [np.broadcast_to(run, (*shape, run.shape[-1])) for run in runs]
    return shape, [array.ravel() for array in numbers], runs


def _cells(draws: NDArray[Any]) -> NDArray[Any]:
    return _matrix(draws) if draws.flags.c_contiguous else np.atleast_2d(draws)


def _rows(array: NDArray[Any]) -> NDArray[np.float64]:
    return _matrix(np.ascontiguousarray(array, np.float64))


def _matrix(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _shaped(flat: NDArray[np.float64], shape: tuple[int, ...]) -> Scores:
    return flat.reshape(shape) if shape else np.float64(flat[0])


def _elementwise(rule: Callable[..., Any], *arguments: ArrayLike) -> Scores:
    arrays = np.broadcast_arrays(*(np.asarray(argument, np.float64) for argument in arguments))
    return _shaped(rule(*(array.ravel() for array in arrays)), arrays[0].shape)


def _at_rate(rule: Callable[..., Any], rate: ArrayLike, *arguments: ArrayLike) -> Scores:
    """A rule whose last argument is `rate`. A single one is not copied to every cell."""
    if np.ndim(rate):
        return _elementwise(rule, *arguments, rate)
    return _elementwise(lambda *arrays: rule(*arrays, np.array([rate], np.float64)), *arguments)
