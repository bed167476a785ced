"""The engine on one machine: a part at a time, with the rest in a temporary file."""

from __future__ import annotations

import itertools
import operator
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from forepanel._frames import as_frame
from forepanel.partitioned.engine import (
    HEAD_ROWS,
    Item,
    PartTask,
    Progress,
    RowTask,
    Streamed,
    unpack,
)

_BATCH_ROWS = 2_000_000


class _Spill:
    """A file without a name, so that nothing is left behind after a kill."""

    def __init__(self, folder: Path | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()  # Polars reads several lazy tables at once.
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> int:
        """Returns their offset."""
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
        return offset

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class _Stored(NamedTuple):
    part: int
    kind: str
    spill: _Spill
    offset: int
    size: int

    def read(self) -> Item:
        return self.part, self.kind, self.spill.read(self.offset, self.size)


@dataclass
class DiskEngine:
    """See `Engine`. It also reads frames in memory, and gives lazy Polars frames."""

    folder: Path | None = None

    def head(self, data: Any) -> pl.DataFrame:
        return _lazy(data).head(HEAD_ROWS).collect()

    def open(self, data: Any, columns: list[str]) -> pl.LazyFrame:
        return _lazy(data).select(pl.selectors.by_name(columns, require_all=False))

    def scan(self, rows: pl.LazyFrame, task: RowTask) -> list[_Stored]:
        batches = rows.collect_batches(chunk_size=_BATCH_ROWS)
        return self.of(item for batch in batches if len(batch) for item in task(batch))

    def of(self, items: Iterable[Item]) -> list[_Stored]:
        spill = _Spill(self.folder)
        return [_Stored(k, kind, spill, spill.append(data), len(data)) for k, kind, data in items]

    def map(
        self, items: list[_Stored], task: Callable[[Iterable[Item]], Iterable[Item]]
    ) -> list[_Stored]:
        return self.of(task(self.collect(items)))

    def by_part(
        self, items: list[list[_Stored]], n_parts: int, task: PartTask, progress: Progress
    ) -> list[_Stored]:
        def run() -> Iterator[Item]:
            part_of = operator.attrgetter("part")
            for part, own in itertools.groupby(
                sorted(itertools.chain(*items), key=part_of), part_of
            ):
                if progress:
                    progress("Forecasting", part / (n_parts + 1))
                yield from task([stored.read() for stored in own])

        return self.of(run())

    def only(self, items: list[_Stored], *kinds: str) -> list[_Stored]:
        return [stored for stored in items if stored.kind in kinds]

    def keep(self, items: list[_Stored]) -> list[_Stored]:
        return items

    def release(self, items: Any) -> None:
        """They go with their last reference."""

    def collect(self, items: list[_Stored]) -> Iterator[Item]:
        return (stored.read() for stored in items)

    def frame(self, items: list[list[_Stored]], like: pl.DataFrame) -> pl.LazyFrame:
        def tables(
            columns: list[str] | None, predicate: pl.Expr | None, n_rows: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for _part, _kind, data in self.collect([*itertools.chain(*items)]):
                table = unpack(data)[:n_rows]
                n_rows = None if n_rows is None else n_rows - len(table)
                table = table if predicate is None else table.filter(predicate)
                yield table if columns is None else table.select(columns)
                if n_rows == 0:
                    return

        return pl.io.plugins.register_io_source(tables, schema=like.schema)


def _lazy(data: Any) -> pl.LazyFrame:
    if isinstance(data, Streamed):
        return data.rows.lazy()
    return (data if isinstance(data, pl.LazyFrame) else as_frame(data).to_polars()).lazy()
