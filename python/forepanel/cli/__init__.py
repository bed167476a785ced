"""The `forepanel` command."""

from __future__ import annotations

import atexit
import gc
import os
from collections.abc import Sequence

__all__ = ["main"]

_INTERRUPTED = 130  # As a shell reports Ctrl-C.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    arguments : sequence of str, optional
        What follows the command's name. Default: the process's arguments.

    Returns
    -------
    int
        The exit status: 0, 2 for bad input, or 130 after Ctrl-C.
    """
    if arguments is None:
        _tune_process()
    try:
        from forepanel.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _tune_process() -> None:
    """Settings for a process that runs one command and ends."""
    # Fresh modules hold no garbage to search for, and at the end the system takes it all.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # The core does the algebra. NumPy's own threads would only spin after its import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
