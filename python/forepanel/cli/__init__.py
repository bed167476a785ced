"""The `forepanel` command."""

from __future__ import annotations

import gc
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
    if arguments is None:  # The process is ours, and fresh modules hold no garbage to search for.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from forepanel.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
