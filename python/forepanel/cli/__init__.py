"""The `forepanel` command."""

from __future__ import annotations

from collections.abc import Sequence

__all__ = ["main"]

_INTERRUPTED = 130  # As a shell reports Ctrl-C.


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
    try:
        from forepanel.cli.app import run

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
