"""The driver's side of a run in parts."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from forepanel import _core
from forepanel._inputs import JobColumns
from forepanel._saving import PARTITIONED
from forepanel.errors import DataError, OptionError, SavedStateError
from forepanel.partitioned import tasks
from forepanel.partitioned.engine import Engine, Item, Items, Progress, Source, engine_for, pack
from forepanel.run import Run

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from forepanel._columns import Columns


@dataclass(frozen=True)
class _Scattered:
    """Rows on their way to their parts."""

    lead: list[Item]
    others: list[Items]
    common_future: pl.DataFrame | None
    held: list[Items]


class PartitionedRun:
    """The result of `forecast` on a Spark or Dask dataframe, or on `Streamed` rows.

    It reads like a `Run`. The tables are that engine's frames, in no particular order, and the
    state stays on the workers.

    Attributes
    ----------
    sample : Run
        The series that the job learned on, in Polars frames, with the leaderboard and the scores of
        the whole panel.
    """

    def __init__(self, sample: Run, engine: Engine, results: Items | None) -> None:
        self.sample = sample
        self._engine = engine
        self._results = results
        self._files: tuple[Path, list[Item]] | None = None

    @classmethod
    def _start(
        cls,
        engine: Engine,
        data: Any,
        future: Any,
        columns: JobColumns,
        options: dict[str, Any],
        progress: Progress,
    ) -> PartitionedRun:
        source = engine.open(data, columns.names)
        survey = _survey(engine, source, columns, options)
        if survey is None:
            raise DataError("the data has no rows")
        rows = _scatter(engine, source, future, columns, survey.routing)
        given = tasks.inputs_of(rows.lead, columns, rows.common_future)
        with columns.labels.errors():
            lead = _core.run_forecast(*given.arguments, survey, options, _stages_only(progress))
        work = tasks.Work(columns, _brief(lead), rows.common_future)
        task = tasks.Guarded(work.start)
        results = engine.by_part(rows.others, survey.routing.n_parts, task, progress)
        run = cls._gathered(Run(lead, columns.labels, columns.unused), engine, results, rows.held)
        if progress:
            progress("Done", 1)
        return run

    @classmethod
    def _gathered(
        cls, lead: Run, engine: Engine, results: Items, inputs: Iterable[Items] = ()
    ) -> PartitionedRun:
        """Run the parts, and add up how they fared."""
        results = engine.keep(results)
        digests = engine.only(results, "digest", "error")
        try:
            digest = _total(_core.Digest, engine, digests)
        finally:
            for items in inputs:
                engine.release(items)
        return cls(lead._with(lead._run.with_parts(digest)), engine, results)

    @cached_property
    def forecast(self) -> Any:
        """The forecast and the bounds of every series, as in `Run.forecast`."""
        return self._table("forecast")

    @cached_property
    def totals(self) -> Any:
        """The sums over groups and over the lead time, as in `Run.totals`."""
        return self._table("totals")

    @cached_property
    def weights(self) -> Any:
        """Each model's weight in each series' median, as in `Run.weights`."""
        return self._table("weights")

    @cached_property
    def notes(self) -> Any:
        """Every fallback, as in `Run.notes`."""
        return self._table("notes")

    @cached_property
    def backtests(self) -> Any:
        """The forecasts of `Run.backtests`, if ``save_backtests=True`` has kept them."""
        if not self.sample._run.has_backtests:
            raise OptionError("a run in parts has backtests only after a fit with `save_backtests`")
        return self._table("backtests")

    @cached_property
    def leaderboard(self) -> Any:
        """The models' backtest scores over all series, as in `Run.leaderboard`."""
        return self._frame(self.sample.leaderboard, [])

    @property
    def summary(self) -> dict[str, Any]:
        """What was inferred and chosen, as in `Run.summary`."""
        return self.sample.summary

    @property
    def columns(self) -> Columns:
        """The id, time and target columns, and those that were not used."""
        return self.sample.columns

    def scores(self, by: Literal["source", "step", "time", "series"] = "source") -> Any:
        """How the forecast and its bounds fared over all series, as in `Run.scores`."""
        return self._table("scores") if by == "series" else self._frame(self.sample.scores(by), [])

    def plot(
        self, series: Any = None, *, max_series: int = 6, history: int | None = None
    ) -> Figure:
        """Draw series of the sample, as in `Run.plot`."""
        return self.sample.plot(series, max_series=max_series, history=history)

    def report(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Make the page of `Run.report`. Its single series and its notes are the sample's."""
        return self.sample.report(path)

    def update(
        self, data: Any, *, future: Any = None, refit: bool = False, progress: Progress = None
    ) -> PartitionedRun:
        """Append actuals, as in `Run.update`. A loaded run works on the engine that holds them."""
        engine = engine_for(data) or (self._engine if self._is_local else None)
        if engine is None or not (self._files or type(engine) is type(self._engine)):
            raise OptionError("the new rows must be the kind of dataframe that the run began with")
        lead, columns = self.sample, self.sample._job_columns
        routing = lead._run.routing
        source = engine.open(data, columns.names)
        survey = _survey(engine, source, columns, {"horizon": 1})
        rows = _scatter(engine, source, future, columns, routing)
        given = tasks.inputs_of(rows.lead, columns, rows.common_future, lead)
        with columns.labels.errors():
            moved = lead._run.update(*given.arguments, survey, False, _stages_only(progress))
        work = tasks.Work(columns, _brief(moved), rows.common_future)
        items = [self._states(engine), *rows.others]
        run = self._gathered(
            lead._with(moved),
            engine,
            engine.by_part(items, routing.n_parts, tasks.Guarded(work.update), progress),
            rows.held,
        )
        is_fresh = lead.summary.get("update", {}).get("was_refitted", True)
        if not run.summary["update"]["has_news"] and (not refit or is_fresh):
            return self
        if not refit:
            return run
        fresh = run.sample._run.refitted()
        task = partial(tasks.Work(columns, _brief(fresh)).refit, work.brief)
        results = engine.map(run._states(engine), tasks.Guarded(task))
        return self._gathered(lead._with(fresh), engine, results)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a folder with ``run.fpl`` and a file for each part; `forepanel.load` reads it.

        Each worker writes its own parts, so all must see the folder under this path. An earlier
        run in it stays whole until the new one is.
        """
        folder = Path(path).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        engine = self._engine
        task = tasks.Guarded(partial(tasks.write_states, folder, secrets.token_hex(4)))
        written = tasks.raise_first(engine.collect(engine.map(self._states(engine), task)))
        names = {str(number): name.decode() for number, _, name in sorted(written)}
        saved = self.sample._to_saved()
        saved.kind, saved.labels = PARTITIONED, {**saved.labels, "parts": names}
        saved.write(folder / "run.fpl")
        if self._files and self._files[0] == folder:
            self._files = folder, written
        for old in folder.glob(tasks.PART_FILES):
            if old.name not in names.values():
                old.unlink()

    @classmethod
    def _open(cls, saved: _core.Saved, folder: Path) -> PartitionedRun:
        from forepanel.partitioned.on_disk import DiskEngine

        names = (saved.labels or {}).get("parts")
        if not isinstance(names, dict) or not all(number.isdecimal() for number in names):
            raise SavedStateError("the list of the run's parts is damaged")
        saved.kind = "run"
        run = cls(Run._from_saved(saved), DiskEngine(), None)
        run._files = (
            folder.absolute(),
            [(int(k), "file", str(v).encode()) for k, v in names.items()],
        )
        return run

    @property
    def _is_local(self) -> bool:
        from forepanel.partitioned.on_disk import DiskEngine

        return isinstance(self._engine, DiskEngine)

    def _states(self, engine: Engine) -> Items:
        if self._files is None:
            return engine.only(self._results, "state")
        folder, files = self._files
        return engine.map(engine.of(files), partial(tasks.read_states, folder))

    def _table(self, name: str) -> Any:
        engine = self._engine
        if self._results is not None and name in tasks.READY_TABLES:
            tables = engine.only(self._results, name)
        else:
            work = tasks.Work(self.sample._job_columns, _brief(self.sample._run))
            tables = engine.map(self._states(engine), partial(work.tables, name))
        return self._frame(tasks.TABLES[name](self.sample), [tables])

    def _frame(self, own: pl.DataFrame, others: list[Items]) -> Any:
        items = self._engine.of([(tasks.LEAD, "table", pack(own))])
        return self._engine.frame([items, *others], own.clear())

    def _repr_html_(self) -> str:
        return self.sample._repr_html_()

    def __repr__(self) -> str:
        return repr(self.sample).replace("<Run", "<PartitionedRun")


def start(
    engine: Engine,
    data: Any,
    future: Any,
    find_columns: Callable[[pl.DataFrame], JobColumns],
    options: dict[str, Any],
    progress: Progress,
) -> PartitionedRun:
    """The main job on an engine. `find_columns` infers the columns from the first rows."""
    head = engine.head(data)
    columns = find_columns(head)
    if columns.labels.id_col is None:
        raise DataError("the first rows show no column of ids; name it with `id_col`")
    time = head.schema[columns.labels.time_col]
    if not (time.is_temporal() or time.is_numeric()):
        raise DataError(
            f"column {columns.labels.time_col!r} holds text, whose format no single partition can "
            "settle; convert it to dates first"
        )
    # Categories, and whether groups are numbers, could differ from part to part.
    labels = replace(columns.labels, backend="polars", id_is_categorical=False, group_types=())
    labels = replace(labels, id_parts=tuple((type_, False) for type_, _ in labels.id_parts))
    columns = replace(columns, labels=labels)
    return PartitionedRun._start(engine, data, future, columns, options, progress)


def _brief(lead: _core.Run) -> bytes:
    return bytes(_core.Brief(lead).save().to_bytes())


def _stages_only(progress: Progress) -> Progress:
    return progress and (lambda stage, _: progress(stage if stage != "Done" else "Forecasting", 0))


def _total(kind: Any, engine: Engine, items: Items) -> Any:
    """The sum of surveys or digests, taken on the workers first; None if there are none."""
    sums = tasks.raise_first(
        engine.collect(engine.map(items, partial(tasks.merged, kind.__name__)))
    )
    total = next(tasks.merged(kind.__name__, sums), None)
    return total and kind.load(_core.Saved.from_bytes(total[2]))


def _survey(engine: Engine, source: Source, columns: JobColumns, options: dict[str, Any]) -> Any:
    look = tasks.Guarded(tasks.Look(columns, options))
    return _total(_core.Survey, engine, engine.scan(source, look))


def _scatter(
    engine: Engine, source: Source, future: Any, columns: JobColumns, routing: _core.Routing
) -> _Scattered:
    """Split the rows by part, and fetch those of the sample."""
    from forepanel._frames import as_frame

    def split(kind: str) -> tasks.Guarded:
        return tasks.Guarded(tasks.Split(columns, routing, kind))

    sources, batches = [source], [engine.scan(source, split("rows"))]
    common = None
    if holder := engine_for(future):
        if type(holder) is not type(engine):
            raise OptionError("`future` must be the same kind of dataframe, or a small table")
        if lacking := [name for name in columns.labels.id_cols if name not in future.columns]:
            raise DataError(f"`future` has no column {lacking[0]!r}; add it, or pass a small table")
        sources.append(engine.open(future, columns.names))
        batches.append(engine.scan(sources[-1], split("future")))
    elif future is not None:
        common = as_frame(future).to_polars()
        if set(columns.labels.id_cols) <= set(common.columns):
            batches.append(engine.of(list(split("future")(common))))
            common = None
    batches = [engine.keep(items) for items in batches]
    lead = [
        item
        for items in batches
        for item in engine.collect(engine.only(items, "lead rows", "lead future", "error"))
    ]
    others = [engine.only(items, "rows", "future") for items in batches]
    return _Scattered(tasks.raise_first(lead), others, common, [*batches, *sources])
