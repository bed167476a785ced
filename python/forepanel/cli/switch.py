"""Replaces several files of a folder in one step, without touching the folder's other files.

The new files are written to `.forepanel-work/new`, and the old ones are linked into `old` beside
it. Each name in the folder then becomes a symbolic link through `current`, which points at `old`,
so nothing seems to change. One rename points `current` at `new`. At last the links give way to the
files themselves. Unlike an exchange of folders, this works in the working directory and on a
mount point.

Where there are no symbolic links, all old files move to `old` before any new one moves in, and
renaming `new` to `current` is the step that decides. Files may then be missing for a moment, but
never belong to two runs.

The caller holds the folder's lock.
"""

from __future__ import annotations

import errno
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_WORK = ".forepanel-work"


def begin(folder: Path) -> Path:
    """Make the empty folder for the new files."""
    new = folder / _WORK / "new"
    new.mkdir(parents=True)
    return new


def commit(folder: Path, obsolete: Collection[str]) -> None:
    """Show the new files, and no longer the `obsolete` ones. `settle` must follow."""
    work = folder / _WORK
    new, old = work / "new", work / "old"
    written = sorted(path.name for path in new.iterdir())
    names = [*written, *obsolete]
    existing = [name for name in names if (folder / name).exists()]
    for name in written:
        _sync(new / name)
        if name in existing:
            with suppress(PermissionError):  # Not every file system has modes.
                shutil.copymode(folder / name, new / name)
    old.mkdir()

    if _start_links(work):
        for name in existing:
            _keep(folder / name, old / name)
        _sync(new, old, work, folder)
        for name in names:
            _point(folder / name, _through_current(name), work)
        _sync(folder)
        _point(work / "current", Path(new.name), work)
    else:
        for name in existing:
            (folder / name).replace(old / name)
        _sync(new, old, work, folder)
        new.replace(work / "current")


def settle(folder: Path) -> None:
    """Finish a switch that was decided, or undo one that was not. It can be cut short and rerun."""
    work = folder / _WORK
    if not work.exists():
        return
    old, current = work / "old", work / "current"
    _sync(work)  # The decision reaches the disk before anything that follows from it.
    if current.is_symlink():
        chosen = work / current.readlink().name
    else:
        chosen = current if current.exists() else old
    for file in sorted(chosen.glob("*")):
        path = folder / file.name
        if _is_our_link(path) or not path.exists():
            file.replace(path)
    for path in list(folder.iterdir()):
        if _is_our_link(path):
            path.unlink()
    _sync(folder)
    if old.exists():  # First, or without `current` it would pass for the chosen one.
        shutil.rmtree(old)
        _sync(work)
    shutil.rmtree(work)


def _start_links(work: Path) -> bool:
    """Point `current` at `old`, or return False if links will not do here."""
    if sys.platform == "win32":  # It cannot rename one link to a folder over another.
        return False
    try:
        (work / "current").symlink_to("old")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


def _keep(path: Path, copy: Path) -> None:
    if path.is_symlink():  # The user's own.
        copy.symlink_to(path.resolve())
        return
    try:
        copy.hardlink_to(path)
    except OSError:
        shutil.copy2(path, copy)
        _sync(copy)


def _point(path: Path, target: Path, work: Path) -> None:
    draft = work / "link"
    draft.symlink_to(target)
    draft.replace(path)


def _through_current(name: str) -> Path:
    return Path(_WORK, "current", name)


def _is_our_link(path: Path) -> bool:
    return path.is_symlink() and path.readlink() == _through_current(path.name)


def _sync(*paths: Path) -> None:
    """Wait until these files, or these folders' lists of files, are on the disk."""
    windows = sys.platform == "win32"
    for path in paths:
        if windows and path.is_dir():
            continue
        descriptor = os.open(path, os.O_RDWR if windows else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # It cannot be asked here.
                raise
        finally:
            os.close(descriptor)
