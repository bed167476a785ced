"""The metal back end: dense layers in MLX. The core imports this when it first asks for it."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# MLX's graphs are not safe from several threads.
_LOCK = threading.Lock()


def _import_mlx() -> Any:
    # Some GPUs otherwise round the factors of a float32 product to 10 bits.
    os.environ.setdefault("MLX_ENABLE_TF32", "0")
    import mlx.core

    return mlx.core


def device(mx: Any) -> Any:
    """The Metal GPU, or None. Tests put MLX's CPU in its place."""
    return mx.gpu if mx.metal.is_available() else None


def why_not() -> str | None:
    """Why metal cannot run here and how to get it, or None if it can."""
    try:
        mx = _import_mlx()
    except ImportError as error:
        return f"{error}; on a Mac with Apple silicon, run: pip install 'forepanel[metal]'"
    if device(mx) is None:
        return "MLX finds no Metal GPU; it needs a Mac with Apple silicon"
    identity = Network([(0, [np.eye(65, 64, dtype=np.float32)])], kept=0)
    probe = np.full((64, 64), 1 + 2.0**-20, dtype=np.float32)
    if not np.array_equal(identity(probe), probe):
        return "MLX multiplies at reduced precision; set MLX_ENABLE_TF32=0 before it is first used"
    return None


class Network:
    """The core's branches, each a first input and (inputs + 1, outputs) layers, on the device."""

    def __init__(self, branches: Sequence[tuple[int, list[NDArray[np.float32]]]], kept: int):
        self._mx = mx = _import_mlx()
        self._device = device(mx)
        self._kept = kept
        with _LOCK:
            self._branches = [
                (first, [(mx.array(layer[:-1]), mx.array(layer[-1])) for layer in layers])
                for first, layers in branches
            ]

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each row, the network's outputs, then the first `kept` of its last branch."""
        mx = self._mx
        with _LOCK, mx.stream(self._device):
            rows = mx.array(inputs)
            terms = [self._run(rows, *branch) for branch in self._branches]
            total = terms[0]
            for term in terms[1:]:
                total = total + mx.pad(term, [(0, 0), (0, total.shape[1] - term.shape[1])])
            results = mx.concatenate([total, terms[-1][:, : self._kept]], axis=1)
            mx.eval(results)
            return np.array(results, order="C")

    def _run(self, rows: Any, first: int, layers: list[tuple[Any, Any]]) -> Any:
        values = rows[:, first : first + layers[0][0].shape[0]]
        for weights, bias in layers[:-1]:
            values = self._mx.maximum(values @ weights + bias, 0)
        weights, bias = layers[-1]
        return values @ weights + bias
