"""A small program that writes to an `OutputFolder`, for tests that kill it.

It forks for each job, so that hundreds of deaths cost one start of Python.
"""

import errno
import itertools
import json
import os
import signal
import sys
import traceback
from pathlib import Path

from forepanel.cli.folder import OutputFolder
from forepanel.errors import DataError

MARK = b"run "
OPTIONAL = {"even.csv": MARK, "odd.csv": MARK}
_STEPS = ("open", "mkdir", "rmdir", "unlink", "replace", "link", "symlink", "chmod", "fsync")


def files_of(number):
    """Even and odd runs differ in one file's name."""
    names = ["a.csv", "b.csv", "odd.csv" if number % 2 else "even.csv"]
    return {name: MARK + f"{number} {name}".encode() for name in names}


def count_up(path):
    """Reads the run's number and writes the next run, as an update does."""
    folder = OutputFolder(path, {"a.csv": MARK}, None)
    with folder.locked():
        first = path / "a.csv"
        files = files_of(int(first.read_bytes().split()[1]) + 1 if first.exists() else 0)
        with OutputFolder(path, dict.fromkeys(files, MARK), None).writing(OPTIONAL) as staging:
            for name, content in files.items():
                (staging / name).write_bytes(content)


def _inject(fault, at_step, refused):
    steps = itertools.count()

    def wrap(name, call):
        def step(*args, **keywords):
            if name in refused:
                raise OSError(errno.EPERM, "Operation not permitted")
            if next(steps) == at_step:
                if fault == "full":
                    raise OSError(errno.ENOSPC, "No space left on device")
                os.kill(os.getpid(), signal.Signals[fault])
            return None if name == "fsync" else call(*args, **keywords)

        return step

    for name in _STEPS:
        setattr(os, name, wrap(name, getattr(os, name)))
    return steps


def _work(path, *, cwd=".", times=1, fault=None, at_step=None, refused=()):
    """Exits with 0, with 2 for a clear error, or with 3 if the step to fail never came."""
    os.chdir(cwd)
    steps = _inject(fault, at_step, refused)
    try:
        for _ in range(times):
            count_up(Path(path))
        if not times:
            OutputFolder(Path(path), {}, None)
    except DataError:
        return 2
    return 3 if fault and next(steps) <= at_step else 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            try:
                print(os.getpid(), flush=True)
                os._exit(_work(**json.loads(line)))
            except KeyboardInterrupt:
                os._exit(130)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
