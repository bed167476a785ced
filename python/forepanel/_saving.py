"""Saving, loading and pickling, which all use the core's one format."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from forepanel import _core
from forepanel.errors import SavedStateError

PARTITIONED = "partitioned run"
"""The kind of a file whose run goes on in the files beside it."""

_KINDS: dict[str, type[Saveable]] = {}


class Saveable:
    """An object that the core saves. A subclass that sets `_saved_kind` loads that kind."""

    _saved_kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "_saved_kind" in vars(cls):
            _KINDS[cls._saved_kind] = cls

    def _to_saved(self) -> _core.Saved:
        raise NotImplementedError

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> Saveable:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this object to a file, atomically. `forepanel.load` reads it back."""
        self._to_saved().write(path)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return from_bytes, (self._to_saved().to_bytes(),)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved run, forecaster, calibration, forecast panel, triangle or reserving fit.

    Loading runs no code from the file. A folder stands for the ``run.fpl`` in it.

    Raises
    ------
    SavedStateError
        If the file is damaged, foreign or from a newer release.
    """
    file = Path(path, "run.fpl") if Path(path).is_dir() else Path(path)
    try:
        saved = _core.Saved.read(file)
        if saved.kind != PARTITIONED:
            return _restore(saved)
        from forepanel.partitioned import PartitionedRun

        return PartitionedRun._open(saved, file.parent)
    except SavedStateError as error:
        error.args = (f"{file}: {error}",)
        raise


def from_bytes(data: bytes) -> Saveable:
    """Unpickle; pickles name this function."""
    return _restore(_core.Saved.from_bytes(data))


def _restore(saved: _core.Saved) -> Saveable:
    # Classes enrol as they are imported. A run needs no other, which spares `update` their import.
    import_module("forepanel.run" if saved.kind == "run" else "forepanel._api")
    if saved.kind not in _KINDS:
        raise SavedStateError(f"this forepanel cannot load a {saved.kind}; upgrade forepanel")
    if not isinstance(saved.labels, dict | None):
        raise SavedStateError("the saved column names are damaged")
    return _KINDS[saved.kind]._from_saved(saved)
