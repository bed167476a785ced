"""The engine on Spark. It uses only the dataframe API."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from forepanel.partitioned.engine import HEAD_ROWS, Item, PartTask, Progress, RowTask, pack, unpack

_SCHEMA = "part long, kind string, data binary"
_ARROW_SCHEMA = pa.schema({"part": pa.int64(), "kind": pa.string(), "data": pa.binary()})
_BATCH_ROWS = 1_000_000


class SparkEngine:
    """See `Engine`."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session

    def head(self, data: DataFrame) -> pl.DataFrame:
        return _polars(data.limit(HEAD_ROWS).toArrow())

    def open(self, data: DataFrame, columns: list[str]) -> DataFrame:
        """Spark hands rows to Python one by one, so that is done once and the batches are kept."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return _batches((0, "batch", pack(_polars(table))) for table in _joined(batches))

        quoted = [f"`{name.replace('`', '``')}`" for name in columns if name in data.columns]
        return self.keep(data.select(*quoted).mapInArrow(run, _SCHEMA))

    def scan(self, rows: DataFrame, task: RowTask) -> DataFrame:
        return self.map(rows, lambda items: (x for *_, data in items for x in task(unpack(data))))

    def of(self, items: list[Item]) -> DataFrame:
        rows = [dict(zip(_ARROW_SCHEMA.names, item, strict=True)) for item in items]
        return self._session.createDataFrame(pa.Table.from_pylist(rows, _ARROW_SCHEMA), _SCHEMA)

    def map(self, items: DataFrame, task: Callable[[Iterable[Item]], Iterable[Item]]) -> DataFrame:
        return items.mapInArrow(lambda batches: _batches(task(_items(batches))), _SCHEMA)

    def by_part(
        self, items: list[DataFrame], n_parts: int, task: PartTask, progress: Progress
    ) -> DataFrame:
        def run(table: pa.Table) -> pa.Table:
            made = _batches(task(list(_items(table.to_batches()))))
            return pa.Table.from_batches(made, _ARROW_SCHEMA)

        # Spark would coalesce partitions by their size, unless their number is stated.
        spread = _united(items).repartitionByRange(n_parts + 1, "part")
        return spread.groupBy("part").applyInArrow(run, _SCHEMA)

    def only(self, items: DataFrame, *kinds: str) -> DataFrame:
        return items.where(items["kind"].isin(*kinds))

    def keep(self, items: DataFrame) -> DataFrame:
        return items.persist(StorageLevel.DISK_ONLY)

    def release(self, items: DataFrame) -> None:
        items.unpersist()

    def collect(self, items: DataFrame) -> Iterator[Item]:
        return _items(items.toArrow().to_batches())

    def frame(self, items: list[DataFrame], like: pl.DataFrame) -> DataFrame:
        schema = from_arrow_schema(_arrow(like).schema, prefer_timestamp_ntz=True)
        wanted = to_arrow_schema(schema)

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for _, _, data in _items(batches):
                yield from _arrow(unpack(data)).cast(wanted).to_batches()

        return _united(items).mapInArrow(run, schema)


def _united(items: list[DataFrame]) -> DataFrame:
    return functools.reduce(lambda first, second: first.union(second), items)


def _polars(table: pa.Table) -> pl.DataFrame:
    return cast("pl.DataFrame", pl.from_arrow(table))


def _arrow(frame: pl.DataFrame) -> Any:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's batches are small, and each would make an item for every part."""
    held: list[pa.RecordBatch] = []
    n_rows = 0
    for batch in batches:
        held.append(batch)
        if (n_rows := n_rows + batch.num_rows) >= _BATCH_ROWS:
            yield pa.Table.from_batches(held)
            held, n_rows = [], 0
    if n_rows:
        yield pa.Table.from_batches(held)


def _items(batches: Iterable[pa.RecordBatch]) -> Iterator[Item]:
    for batch in batches:
        for part, kind, data in zip(*batch.columns, strict=True):
            yield part.as_py(), kind.as_py(), data.as_py()


def _batches(items: Iterable[Item]) -> Iterator[pa.RecordBatch]:
    for item in items:
        yield pa.record_batch([[value] for value in item], schema=_ARROW_SCHEMA)
