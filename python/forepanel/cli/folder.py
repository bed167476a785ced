"""A command's output folder: its files are replaced together or not at all."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from forepanel.cli import switch
from forepanel.cli.lock import folder_lock
from forepanel.errors import DataError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_MARK = b"Software\0forepanel"
_PARQUET_TAIL = 1 << 20


def save_plot(figure: Figure, path: Path) -> None:
    """Write a PNG that carries `PLOT_MARK`, so that a later run knows it from the user's own."""
    figure.savefig(path, dpi=150, metadata={"Software": "forepanel"})


class OutputFolder:
    """Checks at once that the files can be written, and changes none of them until `writing`.

    `marks` maps each file's name to bytes that its first lines hold. A file of that name
    without them is the user's own, and is not replaced. Messages name `option` as the way out.
    """

    def __init__(
        self, path: Path, marks: Mapping[str, bytes], source: Path | None, option: str = "out"
    ) -> None:
        self.path, self._marks, self._source = path, marks, source
        self._option = option
        with self.locked(), self._explained():
            self._check()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands out of the folder, and clear up after one that was killed.

        Hold it from before reading a file until after writing what follows from it. It nests.
        """
        with ExitStack() as held:
            with self._explained():
                if self.path.exists() and not self.path.is_dir():
                    raise DataError(f"{self.path} is a file; give `{self._option}` a folder")
                held.enter_context(folder_lock(self.path))
                switch.settle(self.path)
            yield

    @contextmanager
    def writing(self, optional: Mapping[str, bytes] | None = None) -> Iterator[Path]:
        """Yield an empty folder to write every file to, then put them all in place at once.

        `optional` has the marks of files that only some runs write. Those that an earlier run
        wrote and this one does not are removed in the same step.
        """
        with self.locked(), self._explained():
            try:
                yield switch.begin(self.path)
                self._check()
                with _uninterrupted():
                    switch.commit(self.path, self._obsolete(optional or {}))
            finally:
                with _uninterrupted(), suppress(OSError):  # Or the next command will.
                    switch.settle(self.path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Polars and the core give the system's words only inside their own messages.
            words = error.strerror or str(error).rpartition(": ")[2]
            cause = words.partition(" (os error")[0].lower()
            raise DataError(
                f"cannot write to {self.path}: {cause}; choose another folder with `{self._option}`"
            ) from None

    def _check(self) -> None:
        for name, mark in self._marks.items():
            self._require_ours(self.path / name, mark)

    def _require_ours(self, path: Path, mark: bytes) -> None:
        if not path.exists():
            return
        if self._is_source(path):
            raise DataError(
                f"{path} is the input and would be overwritten; change `{self._option}`"
            )
        if _is_marked(path, mark):
            return
        raise DataError(
            f"{path} is not from an earlier run and would be overwritten; move it or change "
            f"`{self._option}`"
        )

    def _is_source(self, path: Path) -> bool:
        return bool(self._source and os.path.exists(self._source) and path.samefile(self._source))  # noqa: PTH110

    def _obsolete(self, optional: Mapping[str, bytes]) -> list[str]:
        if not any((self.path / name).exists() for name in (*self._marks, *_twins(self._marks))):
            return []  # No run was here, so whatever looks like one's file is the user's copy.
        paths = {name: self.path / name for name in optional if name not in self._marks}
        return [
            name
            for name, path in paths.items()
            if _is_marked(path, optional[name]) and not self._is_source(path)
        ]


def _twins(names: Iterable[str]) -> list[str]:
    """The names that tables have in either format."""
    stems = [Path(name).stem for name in names if name.endswith((".csv", ".parquet"))]
    return [stem + suffix for stem in stems for suffix in (".csv", ".parquet")]


def _is_marked(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if path.suffix == ".parquet":  # Its metadata is at the end.
            file.seek(max(0, path.stat().st_size - _PARQUET_TAIL))
            return mark in file.read()
        if mark == PLOT_MARK:
            return mark in file.read(256)
        return mark in b"".join(file.readline(4096) for _ in mark.splitlines())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill until the block ends."""
    held: list[int] = []
    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, lambda caught, _: held.append(caught))
                    restore.callback(signal.signal, number, before)
            yield
    finally:
        if held:
            signal.raise_signal(held[0])
