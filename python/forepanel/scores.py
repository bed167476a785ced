"""Scoring rules on plain arrays. Arguments broadcast, lower is better, and NaN gives NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core

__all__ = ["crps", "mase_scale", "pinball", "scaled_error", "squared_error"]

Scores = NDArray[np.float64] | np.float64


def crps(observed: ArrayLike, draws: ArrayLike, *, axis: int = -1, fair: bool = False) -> Scores:
    """The continuous ranked probability score of draws.

    Parameters
    ----------
    observed : array_like
        The outcomes; they broadcast against the other axes of `draws`.
    draws : array_like
        In any order. A float64 matrix is read in place. An infinite draw gives NaN.
    axis : int
        The axis of `draws` that runs over the draws.
    fair : bool
        Use the estimator that is unbiased for independent draws (Ferro 2014), with which
        different numbers of draws compare.
    """
    outcomes = np.asarray(observed, np.float64)
    samples = np.moveaxis(np.require(draws, np.float64, "A"), axis, -1)
    shape = np.broadcast_shapes(outcomes.shape, samples.shape[:-1])
    matrix = _rows(np.broadcast_to(samples, (*shape, samples.shape[-1])))
    return _shaped(_core.crps(np.broadcast_to(outcomes, shape).ravel(), matrix, fair), shape)


def pinball(observed: ArrayLike, quantile: ArrayLike, level: ArrayLike) -> Scores:
    """The loss ``(y - q) * (level - (y < q))`` of the quantile q at a level between 0 and 1."""
    return _elementwise(_core.pinball, observed, quantile, level)


def squared_error(observed: ArrayLike, forecast: ArrayLike) -> Scores:
    """The squared error, which the mean minimises."""
    return _elementwise(_core.squared_error, observed, forecast)


def scaled_error(observed: ArrayLike, forecast: ArrayLike, scale: ArrayLike) -> Scores:
    """The absolute error over `scale`, such as `mase_scale`; NaN where that is zero."""
    return _elementwise(_core.scaled_error, observed, forecast, scale)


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
    series = np.moveaxis(np.asarray(history, np.float64), axis, -1)
    scales = _core.mase_scale(np.ascontiguousarray(_rows(series)), season_length)
    return _shaped(scales, series.shape[:-1])


def _rows(array: NDArray[np.float64]) -> NDArray[np.float64]:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _shaped(flat: NDArray[np.float64], shape: tuple[int, ...]) -> Scores:
    return flat.reshape(shape) if shape else np.float64(flat[0])


def _elementwise(rule: Callable[..., Any], *arguments: ArrayLike) -> Scores:
    arrays = np.broadcast_arrays(*(np.asarray(argument, np.float64) for argument in arguments))
    return _shaped(rule(*(array.ravel() for array in arrays)), arrays[0].shape)
