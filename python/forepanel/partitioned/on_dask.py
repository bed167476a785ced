"""The engine on Dask, with whichever scheduler is the default."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import dask
import dask.bag as db
import dask.dataframe as dd
import polars as pl

from forepanel.partitioned.engine import HEAD_ROWS, Item, PartTask, Progress, RowTask, unpack


class DaskEngine:
    """See `Engine`."""

    def head(self, data: Any) -> pl.DataFrame:
        for partition in data.partitions:
            if len(rows := partition.head(HEAD_ROWS, compute=False).compute()):
                return _polars(rows)
        return _polars(data._meta)

    def open(self, data: Any, columns: list[str]) -> Any:
        return data[[name for name in columns if name in data.columns]]

    def scan(self, rows: Any, task: RowTask) -> db.Bag:
        shared = _node(task)
        return db.from_delayed([dask.delayed(_scan)(batch, shared) for batch in rows.to_delayed()])

    def of(self, items: list[Item]) -> db.Bag:
        return db.from_delayed([_node([item]) for item in items] or [_node([])])

    def map(self, items: db.Bag, task: Callable[[Iterable[Item]], Iterable[Item]]) -> db.Bag:
        return items.map_partitions(_map, _node(task))

    def by_part(
        self, items: list[db.Bag], n_parts: int, task: PartTask, progress: Progress
    ) -> db.Bag:
        # The shuffle keeps the number of partitions, and each should hold about one part.
        united = db.concat(items)
        if (lacking := 2 * n_parts - united.npartitions) > 0:
            united = db.concat([united, db.from_delayed([_node([]) for _ in range(lacking)])])
        groups = united.groupby(operator.itemgetter(0), shuffle="tasks")
        return groups.map_partitions(_map_groups, _node(task))

    def only(self, items: db.Bag, *kinds: str) -> db.Bag:
        return items.map_partitions(_only, kinds=kinds)

    def keep(self, items: db.Bag) -> db.Bag:
        return items.persist(**_scheduler())

    def release(self, items: Any) -> None:
        """They go with their last reference."""

    def collect(self, items: db.Bag) -> Iterator[Item]:
        yield from items.compute(**_scheduler())

    def frame(self, items: list[db.Bag], like: pl.DataFrame) -> Any:
        tables = [
            dask.delayed(_table)(batch, like)
            for batch in db.concat(items).to_delayed(optimize_graph=False)
        ]
        return dd.from_delayed(tables, meta=like.to_pandas(), verify_meta=False)


def _scheduler() -> dict[str, str]:
    """Without a cluster a bag would start processes, but the work needs no more than threads."""
    return {} if dask.base.get_scheduler() else {"scheduler": "threads"}


def _node(value: Any) -> Any:
    """One node of the graph, so that a large value is sent once for each worker."""
    return dask.delayed(value, traverse=False, pure=False)


def _polars(rows: Any) -> pl.DataFrame:
    return pl.from_pandas(rows, include_index=rows.index.name not in (None, *rows.columns))


def _scan(rows: Any, task: RowTask) -> list[Item]:
    return list(task(_polars(rows))) if len(rows) else []


def _map(items: Iterable[Item], task: Callable[[Iterable[Item]], Iterable[Item]]) -> list[Item]:
    return list(task(items))


def _map_groups(groups: Iterable[tuple[int, list[Item]]], task: PartTask) -> list[Item]:
    return [item for _, items in groups for item in task(items)]


def _only(items: Iterable[Item], kinds: tuple[str, ...]) -> list[Item]:
    return [item for item in items if item[1] in kinds]


def _table(items: Iterable[Item], like: pl.DataFrame) -> Any:
    return pl.concat([like, *(unpack(data) for _, _, data in items)]).to_pandas()
