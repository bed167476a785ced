"""What the workers run. Every task is a picklable, pure function from rows or items to items."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forepanel import _core, errors
from forepanel._inputs import Inputs, JobColumns, to_inputs
from forepanel.partitioned.engine import Item, pack, unpack
from forepanel.run import Run

if TYPE_CHECKING:
    import polars as pl

LEAD = 0
"""The part that holds the sample. The driver works on it."""

PART_FILES = "part-?????-????????.fpl"

TABLES: dict[str, Callable[[Run], Any]] = {
    "forecast": lambda run: run.forecast,
    "totals": lambda run: run.totals,
    "weights": lambda run: run.weights,
    "notes": lambda run: run.notes,
    "scores": lambda run: run.scores("series"),
    "backtests": lambda run: run.backtests,
}
READY_TABLES = ("forecast", "notes", "totals", "backtests")
"""Those that are made along with a state. The others are made from it on demand."""


@dataclass(frozen=True)
class Guarded:
    """Turns a task's error into an item, so that the driver can raise it as it was."""

    task: Callable[[Any], Iterable[Item]]

    def __call__(self, work: Any) -> Iterator[Item]:
        try:
            yield from self.task(work)
        except errors.ForepanelError as error:
            yield LEAD, "error", pickle.dumps(error)


def raise_first(items: Iterable[Item]) -> list[Item]:
    """The items, unless some are errors. The one that is raised lists the series of its kind."""
    items = list(items)
    faults = sorted((pickle.loads(data) for _, kind, data in items if kind == "error"), key=str)
    if not faults:
        return items
    first = faults[0]
    first.series = tuple(one for own in faults if type(own) is type(first) for one in own.series)
    first.series_indices = ()  # They were positions in a part.
    raise first


@dataclass(frozen=True)
class Look:
    """Surveys a batch of rows."""

    columns: JobColumns
    options: dict[str, Any]

    def __call__(self, batch: pl.DataFrame) -> Iterator[Item]:
        table = self.columns.convert(batch)
        yield LEAD, "survey", _core.Survey(table.rows, self.options).save().to_bytes()


def merged(kind: str, items: Iterable[Item]) -> Iterator[Item]:
    """One `Survey` or `Digest` in place of many. Errors pass through."""
    total = None
    for item in items:
        if item[1] == "error":
            yield item
            continue
        term = getattr(_core, kind).load(_core.Saved.from_bytes(item[2]))
        if total is None:
            total = term
        else:
            total.add(term)
    if total is not None:
        yield LEAD, "sum", total.save().to_bytes()


@dataclass(frozen=True)
class Split:
    """Sends each row of a batch to its series' part."""

    columns: JobColumns
    routing: _core.Routing
    kind: str

    def __call__(self, batch: pl.DataFrame) -> Iterator[Item]:
        import numpy as np

        from forepanel._frames import as_frame, to_ids

        labels = self.columns.labels
        ids, series, types = to_ids(as_frame(batch), labels.id_cols)
        found = replace(labels, **types).id_types
        if found != labels.id_types and labels.holding(ids).id_types != labels.id_types:
            raise errors.DataError(
                f"the run's ids are {' and '.join(labels.id_types)}, which cannot hold some of the "
                f"further {' and '.join(found)} ids; all parts of a run share one type, so give "
                "all rows the same"
            )
        owners = self.routing.parts_of(ids)[series]
        ordered = batch[np.argsort(owners, kind="stable")]
        sizes = np.bincount(owners)
        starts = np.cumsum(sizes) - sizes
        for part in np.flatnonzero(sizes).tolist():
            kind = f"lead {self.kind}" if part == LEAD else self.kind
            yield part, kind, pack(ordered.slice(starts[part], sizes[part]))


def inputs_of(
    items: Iterable[Item],
    columns: JobColumns,
    common: pl.DataFrame | None,
    known: Run | None = None,
) -> Inputs:
    """The rows of one part. `common` holds future rows that lack some id column."""
    import polars as pl

    frames = defaultdict(list)
    for _, kind, data in items:
        if (kind := kind.removeprefix("lead ")) in ("rows", "future"):
            frames[kind].append(unpack(data))
    whole = {kind: pl.concat(own, how="vertical_relaxed") for kind, own in frames.items()}
    ids = known._run.history.origins().ids if known else []
    return to_inputs(columns, whole.get("rows"), whole.get("future", common), ids)


@dataclass(frozen=True)
class Work:
    """Forecasts a part, or moves it on, with what the sample has taught."""

    columns: JobColumns
    brief: bytes
    common_future: pl.DataFrame | None = None

    def start(self, items: list[Item]) -> Iterator[Item]:
        """Backtest and forecast the rows of a part."""
        given = inputs_of(items, self.columns, self.common_future)
        with self.columns.labels.errors():
            yield from self._results(items[0][0], self._brief().follow(*given.arguments))

    def update(self, items: list[Item]) -> Iterator[Item]:
        """Append the rows of a part to its state, if it has one yet."""
        brief = self._brief()
        state = next((data for _, kind, data in items if kind == "state"), None)
        part = (
            brief.resume(_core.Saved.from_bytes(state)) if state else brief.follow(None, None, None)
        )
        given = inputs_of(items, self.columns, self.common_future, Run(part, self.columns.labels))
        with self.columns.labels.errors():
            yield from self._results(items[0][0], part.update(*given.arguments, None, False, None))

    def refit(self, before: bytes, items: Iterable[Item]) -> Iterator[Item]:
        """Run the job again on states that the brief `before` has served."""
        old, new = _core.Brief.load(_core.Saved.from_bytes(before)), self._brief()
        for number, _, state in items:
            part = old.resume(_core.Saved.from_bytes(state))
            yield from self._results(number, new.refit(part))

    def tables(self, name: str, items: Iterable[Item]) -> Iterator[Item]:
        """One table of each state."""
        brief = self._brief()
        for number, _, state in items:
            yield from self._table(name, number, brief.resume(_core.Saved.from_bytes(state)))

    def _brief(self) -> _core.Brief:
        return _core.Brief.load(_core.Saved.from_bytes(self.brief))

    def _results(self, number: int, part: _core.Run) -> Iterator[Item]:
        yield number, "digest", _core.Digest(part).save().to_bytes()
        for name in READY_TABLES:
            yield from self._table(name, number, part)
        yield number, "state", part.save().to_bytes()

    def _table(self, name: str, number: int, part: _core.Run) -> Iterator[Item]:
        if name == "backtests" and not part.has_backtests:
            return
        if len(table := TABLES[name](Run(part, self.columns.labels))):
            yield number, name, pack(table)


def write_states(folder: Path, token: str, items: Iterable[Item]) -> Iterator[Item]:
    """Save states, and name their files."""
    for number, _, state in items:
        name = f"part-{number:05}-{token}.fpl"
        _core.write_atomically(folder / name, state)
        yield number, "file", name.encode()


def read_states(folder: Path, items: Iterable[Item]) -> Iterator[Item]:
    """The states in the files that `write_states` named."""
    for number, _, name in items:
        path = folder / Path(name.decode()).name
        try:
            yield number, "state", path.read_bytes()
        except OSError as error:
            raise errors.FileError(
                f"cannot read {path}: {error.strerror}; every worker must see the run's folder"
            ) from None
