"""What the job asks of Spark, Dask or the local disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    import polars as pl

Item: TypeAlias = tuple[int, str, bytes]
"""The number of a part, what the bytes are, and the bytes."""

Items: TypeAlias = Any
"""An engine's own collection of items. It stays on the workers."""

Source: TypeAlias = Any
"""An engine's own form of rows that may be scanned more than once."""

RowTask: TypeAlias = Callable[["pl.DataFrame"], Iterable[Item]]
PartTask: TypeAlias = Callable[[list[Item]], Iterable[Item]]
Progress: TypeAlias = Callable[[str, float], None] | None

HEAD_ROWS = 20_000


class Engine(Protocol):
    """Tasks are pure functions, so an engine may run them again after losing a worker."""

    def head(self, data: Any) -> pl.DataFrame:
        """The first `HEAD_ROWS` rows or fewer."""

    def open(self, data: Any, columns: list[str]) -> Source:
        """The rows with those of `columns` that the data has. `release` frees them."""

    def scan(self, rows: Source, task: RowTask) -> Items:
        """Run `task` on each batch of rows."""

    def of(self, items: list[Item]) -> Items:
        """Hand out items from the driver."""

    def map(self, items: Items, task: Callable[[Iterable[Item]], Iterable[Item]]) -> Items:
        """Run `task` on each batch of items, where they are."""

    def by_part(
        self, items: list[Items], n_parts: int, task: PartTask, progress: Progress
    ) -> Items:
        """Run `task` on all the items of each part. A cluster shows its own progress."""

    def only(self, items: Items, *kinds: str) -> Items:
        """Those of some kinds."""

    def keep(self, items: Items) -> Items:
        """Compute them once, for several uses."""

    def release(self, items: Items | Source) -> None:
        """Free what `keep` or `open` holds. They can still be computed again."""

    def collect(self, items: Items) -> Iterator[Item]:
        """Bring them to the driver, in any order."""

    def frame(self, items: list[Items], like: pl.DataFrame) -> Any:
        """The engine's kind of frame, from `pack`ed tables with the columns of `like`."""


@dataclass(frozen=True)
class Streamed:
    """Rows that one machine reads in batches, and forecasts a part at a time.

    Attributes
    ----------
    rows : polars.LazyFrame
        Such as ``polars.scan_parquet(path)``.
    folder : path, optional
        Where the parts wait, in files without a name. Default: the system's temporary folder.
    """

    rows: pl.LazyFrame
    folder: Path | None = None

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self.rows.collect_schema().names()


def engine_for(data: Any) -> Engine | None:
    """The engine that holds `data`; None for a frame in memory."""
    if isinstance(data, Streamed):
        from forepanel.partitioned.on_disk import DiskEngine

        return DiskEngine(data.folder)
    library = type(data).__module__.partition(".")[0]
    if library == "pyspark":
        from forepanel.partitioned.on_spark import SparkEngine

        return SparkEngine(data.sparkSession)
    if library == "dask":
        from forepanel.partitioned.on_dask import DaskEngine

        return DaskEngine()
    return None


def pack(frame: pl.DataFrame) -> bytes:
    """A table as Arrow's IPC bytes."""
    return frame.write_ipc(None, compression="lz4").getvalue()


def unpack(data: bytes) -> pl.DataFrame:
    """The table of `pack`."""
    import polars as pl

    return pl.read_ipc(data)
