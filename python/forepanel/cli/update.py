"""`forepanel update`: new actuals into a run's folder."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from forepanel._saving import load
from forepanel.cli import source
from forepanel.cli.flags import Context, described
from forepanel.cli.folder import OutputFolder
from forepanel.cli.run_files import run_files, sample_of, show_outcome, write_run
from forepanel.cli.terminal import count_of, progress_bar, show_facts
from forepanel.errors import DataError
from forepanel.partitioned import PartitionedRun
from forepanel.run import Run

if TYPE_CHECKING:
    from collections.abc import Callable

    from forepanel._files import Table


def command(
    context: Context,
    run: Annotated[Path, described("DIR", "The folder that `forecast` wrote.")],
    file: Annotated[Path, described("FILE", "New actuals; they may overlap the old ones.")],
    *,
    future: Annotated[
        Path | None, described("FILE", "Further values of the known-future columns, and new ids.")
    ] = None,
    refit: Annotated[bool, described("", "Run the whole job again on all rows.")] = False,
    layout: source.Layout = None,
    sheet: source.Sheet = None,
    future_sheet: source.FutureSheet = None,
    date_format: source.DateFormat = None,
    decimal: source.Decimal = None,
    encoding: source.Encoding = None,
    alike_ids: source.AlikeIds = None,
) -> None:
    """Append actuals to a run, score what it issued, and forecast again in its folder.

    The run's columns, formats and options still hold. It is safe to repeat.
    """
    given = {"encoding": encoding, "date_format": date_format, "decimal": decimal}
    given |= {"layout": layout, "sheet": sheet, "alike_ids": alike_ids}
    with OutputFolder(run, {}, file, "DIR").locked(), progress_bar() as report:
        if not (run / "run.fpl").is_file():  # Only now: the lock has finished a killed write.
            raise DataError(
                f"{run} holds no run.fpl; give the folder that `forepanel forecast` wrote"
            )
        report("reading", 0)
        before = _load(run)
        formats = sample_of(before)._reading | {
            name: value for name, value in given.items() if value
        }
        table, after = _update(
            before, file, future, future_sheet, formats, refit=refit, report=report
        )
        if after is not before:
            report("writing", 1)
            summary = after.summary
            files = run_files(
                "parquet" if (run / "leaderboard.parquet").exists() else "csv",
                has_totals=bool(summary["group_cols"] or summary["total_steps"]),
                has_backtests=refit and summary["save_backtests"],
            )
            folder = OutputFolder(run, files, file, "DIR")
            kept = () if refit else ("backtests.csv",)  # They still match the leaderboard.
            notes = write_run(folder, after, table, set(context.names), files, kept)
    if after is before:
        show_facts([("Update", f"nothing in {file} is new, so {run} is unchanged")])
        return
    show_facts(_facts(sample_of(after)))
    show_outcome(sample_of(after), notes, f"{', '.join(files)} in {run}")


def _load(folder: Path) -> Run | PartitionedRun:
    """The run with Polars frames, whatever kind it was saved with."""
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load, folder)
        import polars  # noqa: F401  # Takes about as long, and the core needs no interpreter.

    run: object = loading.result()
    if isinstance(run, PartitionedRun):
        from forepanel.partitioned.on_disk import DiskEngine

        run._engine = DiskEngine(folder)
    elif isinstance(run, Run):
        run._labels = replace(run._labels, backend="polars")
    else:
        raise DataError(f"{folder} holds no run; give the folder that `forepanel forecast` wrote")
    return run


def _update(
    run: Run | PartitionedRun,
    file: Path,
    future: Path | None,
    future_sheet: str | None,
    formats: dict[str, Any],
    *,
    refit: bool,
    report: Callable[[str, float], None],
) -> tuple[Table, Run | PartitionedRun]:
    from forepanel._files import read_future
    from forepanel._files.cells import Habits
    from forepanel._files.sequel import as_in_run, read_sequel, with_known_ids

    sample = sample_of(run)
    summary, labels, formats = sample.summary, sample._labels, dict(formats)
    habits = replace(Habits(**formats.pop("habits", {})), zone=labels.time_zone)
    known = [name for name, role in summary["covariates"].items() if role == "known_future"]
    table = read_sequel(
        file, labels, list(summary["covariates"]), summary["group_cols"], habits, **formats
    )
    # Among some of the ids, another spelling could be a series of its own.
    ids, ahead = sample._run.history.origins().ids if run is sample else [], None
    rows = with_known_ids(table.frame, labels, ids, table)
    if future:
        spelling = {name: formats.get(name) for name in ("encoding", "date_format", "decimal")}
        plan = read_future(
            future,
            sample.columns,
            known,
            notes=table.notes,
            sheet=future_sheet,
            earlier=table.habits,
            **spelling,
        )
        ahead = with_known_ids(as_in_run(plan, labels, future), labels, ids, table)
    after = run.update(rows, future=ahead, refit=refit, progress=report)
    sample_of(after)._reading = sample._reading | {"habits": vars(table.habits)}
    return table, after


def _facts(run: Run) -> list[tuple[str, str]]:
    summary = run.summary
    update = summary["update"]
    unit = "complete period" if "aggregated" in run.notes["code"] else "row"
    changes = [count_of(update["n_new_rows"], f"new {unit}")]
    if update["n_new_series"]:
        changes.append(f"{update['n_new_series']:,} new series")
    if update["n_restated_series"]:
        rows = count_of(update["n_restated_rows"], "row")
        changes.append(f"{rows} restated in {update['n_restated_series']:,} series")
    return [
        ("Update", ", ".join(changes)),
        ("Data", f"{summary['n_series']:,} series up to {summary['last_time']}"),
        ("Models", "fitted again" if update["was_refitted"] else "moved on without a refit"),
    ]
