"""A command's output folder: its files are replaced together or not at all."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from forepanel.errors import DataError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_MARK = b"Software\0forepanel"


def save_plot(figure: Figure, path: Path) -> None:
    """Write a PNG that carries `PLOT_MARK`, so that a later run knows it from the user's own."""
    figure.savefig(path, dpi=150, metadata={"Software": "forepanel"})


class OutputFolder:
    """Checks at once that the files can be written, and changes nothing until `writing`.

    `marks` maps each file's name to bytes that its first lines hold. A file of that name
    without them is the user's own, and is not replaced. Messages name `option` as the way out.
    """

    def __init__(
        self, path: Path, marks: Mapping[str, bytes], source: Path | None, option: str = "out"
    ) -> None:
        self._path, self._marks, self._source = path, marks, source
        self._option = option
        with self._staging():
            pass

    @contextmanager
    def writing(self, plots: Iterable[str] = ()) -> Iterator[Path]:
        """Yield an empty folder to write every file to, then move them all into place.

        Those of `plots` that an earlier run drew and this one does not are removed.
        """
        with self._staging() as staging:
            yield staging
            for name in self._marks:
                with (staging / name).open("rb+") as file:
                    os.fsync(file.fileno())
            with _uninterrupted():
                self._swap(staging, plots)

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        created: list[Path] = []
        try:
            created = [p for p in (self._path, *self._path.parents) if not p.exists()]
            if not created and not self._path.is_dir():
                raise DataError(f"{self._path} is a file; give `{self._option}` a folder")
            self._path.mkdir(parents=True, exist_ok=True)
            for name, mark in self._marks.items():
                self._require_ours(self._path / name, mark)
            with tempfile.TemporaryDirectory(prefix=".forepanel-", dir=self._path) as staging:
                yield Path(staging)
        except OSError as error:
            raise DataError(
                f"cannot write to {self._path}: {(error.strerror or str(error)).lower()}; choose "
                f"another folder with `{self._option}`"
            ) from None
        finally:
            for folder in created:
                with suppress(OSError):
                    folder.rmdir()  # Only if it is still empty.

    def _require_ours(self, path: Path, mark: bytes) -> None:
        if not path.exists():
            return
        if self._source and os.path.exists(self._source) and path.samefile(self._source):  # noqa: PTH110
            raise DataError(
                f"{path} is the input and would be overwritten; change `{self._option}`"
            )
        if _is_marked(path, mark):
            return
        raise DataError(
            f"{path} is not from an earlier run and would be overwritten; move it or change "
            f"`{self._option}`"
        )

    def _swap(self, staging: Path, plots: Iterable[str]) -> None:
        with ExitStack() as undo:
            for name in plots:
                path = self._path / name
                if name not in self._marks and _is_marked(path, PLOT_MARK):
                    undo.callback(path.replace(staging / f"{name}.old").replace, path)
            for name in self._marks:
                path = self._path / name
                if path.exists():
                    (staging / name).chmod(path.stat().st_mode)
                    undo.callback(path.replace(staging / f"{name}.old").replace, path)
                undo.callback((staging / name).replace(path).unlink)
            undo.pop_all()


def _is_marked(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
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
