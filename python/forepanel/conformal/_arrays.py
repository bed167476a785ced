"""Turns what users pass into the arrays that the core reads."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel.errors import OptionError

Floats: TypeAlias = NDArray[np.floating[Any]]

_DOUBLE = np.dtype(np.float64)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """A contiguous array, copied only if need be: float32 stays, other numbers become float64."""
    if (
        type(values) is np.ndarray
        and values.dtype is _DOUBLE
        and values.ndim
        and values.flags.carray
    ):
        return values  # The general path costs as much as the work on a small array.
    try:
        array = np.asanyarray(values)
        if array.ndim == 0 or array.dtype.kind not in "biufO":
            raise TypeError
        dtype = np.float32 if array.dtype == np.float32 else np.float64
        if hasattr(array, "mask"):
            array = np.ma.filled(array.astype(dtype), np.nan)
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    except (TypeError, ValueError) as error:
        raise OptionError(f"`{name}` must be an array of numbers") from error


def as_features(X: ArrayLike | None) -> Floats | None:
    """`as_floats` for the optional features."""
    return None if X is None else as_floats(X, "X")


def as_count(value: Any, name: str) -> int:
    """A positive integer that the core can hold."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 0 < value < 2**31:
        raise OptionError(f"`{name}` must be a positive integer, not {value!r}")
    return operator.index(value)


def shaped(values: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    """`as_floats` for an array whose shape is known, such as a forecaster's result."""
    array = as_floats(values, name)
    if array.shape != shape:
        raise OptionError(f"`{name}` must have shape {shape}, not {array.shape}")
    return array
