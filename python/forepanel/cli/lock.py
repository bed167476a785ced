"""A lock on a folder, which the system releases however its holder ends."""

from __future__ import annotations

import errno
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from forepanel.cli.terminal import printable

_NAME = ".forepanel-lock"
_SECONDS_BETWEEN_TRIES = 0.05
_held: set[tuple[int, Path]] = set()


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Wait until nobody else holds the folder. A thread that holds it may enter again.

    A missing folder is created, and removed again if it stays empty.
    """
    path = folder.resolve() / _NAME
    holder = (threading.get_ident(), path)
    if holder in _held:
        yield
        return
    created = [p for p in path.parents if not p.exists()]
    try:
        descriptor = _acquire(path, folder)
        _held.add(holder)
        try:
            yield
        finally:
            _held.remove(holder)
            _release(path, descriptor)
    finally:
        for parent in created:
            with suppress(OSError):
                parent.rmdir()


def _acquire(path: Path, folder: Path) -> int:
    told = False
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = _open(path)
        try:
            while not _try_lock(descriptor):
                if not told:
                    waiting = f"waiting for another command to finish with {folder}"
                    print(printable(waiting), file=sys.stderr, flush=True)
                    told = True
                time.sleep(_SECONDS_BETWEEN_TRIES)
            # The last holder removed its file, and a lock on that one would exclude nobody.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _open(path: Path) -> int:
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)  # NFS locks need the right to write.
    except PermissionError:
        if not path.exists():
            raise
        return os.open(path, os.O_RDONLY)  # Another user's.


if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _release(path: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Refused while a waiter has it open.
            path.unlink()

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:  # Some cluster file systems have no locks at all.
            if error.errno not in (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK):
                raise
        return True

    def _release(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)
