"""Runs one call in a peer's environment, as `python peer_process.py REQUEST REPLY`."""

import io
import pickle
import sys
from pathlib import Path

import numpy as np


class _Writer(pickle.Pickler):
    """Writes arrays in the .npy format, which every NumPy version reads, unlike their pickles."""

    def persistent_id(self, obj):
        if not isinstance(obj, (np.ndarray, np.generic)) or obj.dtype.hasobject:
            return None
        buffer = io.BytesIO()
        np.save(buffer, obj)
        return buffer.getvalue(), isinstance(obj, np.generic)


class _Reader(pickle.Unpickler):
    def persistent_load(self, pid):
        data, is_scalar = pid
        array = np.load(io.BytesIO(data))
        return array[()] if is_scalar else array


def write(path, value):
    with Path(path).open("wb") as file:
        _Writer(file, protocol=4).dump(value)


def read(path):
    with Path(path).open("rb") as file:
        return _Reader(file).load()


if __name__ == "__main__":
    source, function, args, kwargs = read(sys.argv[1])
    scope = {"__name__": "__main__", "np": np, **({} if function else kwargs)}
    exec(compile(source, "<peer>", "exec"), scope)
    write(sys.argv[2], scope[function](*args, **kwargs) if function else scope.get("result"))
