"""`forepanel forecast`: the main job, from a file to a folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from forepanel import _core
from forepanel.cli import source
from forepanel.cli.board import show_board
from forepanel.cli.flags import Context, described, given_options, split_list, with_flags
from forepanel.cli.folder import OutputFolder
from forepanel.cli.run_files import run_files, sample_of, show_outcome, write_run
from forepanel.cli.tables import Format
from forepanel.cli.terminal import count_of, progress_bar, show_facts
from forepanel.errors import DataError
from forepanel.run import forecast

if TYPE_CHECKING:
    import polars as pl

    from forepanel._files import Table
    from forepanel.run import Run

_OPTIONS = _core.run_options()


@with_flags(_OPTIONS)
def command(
    context: Context,
    file: Annotated[Path, described("FILE", source.FILE_HELP)],
    *,
    horizon: Annotated[str, described("N", "Steps to forecast.")],
    out: Annotated[Path, described("DIR", "Folder for the results; an earlier run is replaced.")],
    id_col: source.IdCol = None,
    time_col: source.TimeCol = None,
    target_col: source.TargetCol = None,
    known_future: Annotated[
        str, described("A,B", "Columns that are also known for the dates to be forecast.")
    ] = "",
    historical: Annotated[str, described("A,B", "Columns known only up to the last row.")] = "",
    future: Annotated[
        Path | None,
        described(
            "FILE", "Known-future columns, and new ids. Default: the rows with an empty target."
        ),
    ] = None,
    group_cols: Annotated[
        str, described("A,B", "Columns that group the series, such as the store, for totals.csv.")
    ] = "",
    format: Format = "csv",
    layout: source.Layout = None,
    sheet: source.Sheet = None,
    future_sheet: source.FutureSheet = None,
    date_format: source.DateFormat = None,
    decimal: source.Decimal = None,
    encoding: source.Encoding = None,
    alike_ids: source.AlikeIds = None,
    **flags: Any,
) -> None:
    """Backtest several models on a file, rank them, and forecast with intervals.

    Columns, formats, the frequency and the season are inferred unless a flag gives them.
    """
    from forepanel._columns import match_column
    from forepanel._files import Table, read_future, read_table
    from forepanel._files.large import scan_large
    from forepanel.partitioned import Streamed

    options = given_options(_OPTIONS, {"horizon": horizon, **flags})
    groups = split_list(group_cols)
    files = run_files(
        format,
        has_totals=bool(groups or options.get("total_steps")),
        has_backtests=bool(options.get("save_backtests")),
    )
    folder = OutputFolder(out, files, source=file)
    formats: dict[str, Any] = {"encoding": encoding, "date_format": date_format, "decimal": decimal}
    known, past = split_list(known_future), split_list(historical)
    with progress_bar() as report:
        report("reading", 0)
        names = id_col, time_col, target_col, known + past, groups
        if large := None if options.get("aggregate") else scan_large(file, *names):
            table = Table(large[1], large[2], [])
            data: Any = Streamed(
                large[0], next(p for p in (out, *out.absolute().parents) if p.is_dir())
            )
        else:
            table = read_table(
                file,
                id_col=id_col,
                time_col=time_col,
                target_col=target_col,
                numeric=known + past,
                labels=groups,
                layout=layout,
                sheet=sheet,
                alike_ids=alike_ids,
                **formats,
            )
            data = table.frame.drop(table.columns.unused)
        columns = table.columns
        known = [match_column(table.frame.columns, name, "known_future") for name in known]
        ahead = future and read_future(
            future, columns, known, notes=table.notes, sheet=future_sheet, **formats
        )
        if isinstance(fills := options.get("future_fill"), dict):
            spelled = {name.casefold(): name for name in known}
            options["future_fill"] = {spelled.get(k.casefold(), k): v for k, v in fills.items()}
        with _naming_absent_ids(file, table):
            run = forecast(
                data,
                id_col=columns.id,
                time_col=columns.time,
                target_col=columns.target,
                known_future=known,
                historical=[match_column(table.frame.columns, name, "historical") for name in past],
                future=ahead,
                group_cols=[
                    match_column(table.frame.columns, name, "group_cols") for name in groups
                ],
                progress=report,
                **options,
            )
        sample_of(run)._reading = formats | {
            "layout": layout,
            "sheet": sheet,
            "habits": vars(table.habits),
        }
        report("writing", 1)
        notes = write_run(folder, run, table, set(context.names), files)
    _show(sample_of(run), table, notes, f"{', '.join(files)} in {out}")


@contextmanager
def _naming_absent_ids(file: Path, table: Table) -> Iterator[None]:
    """Times that repeat in a file without ids are more likely those of several series."""
    from forepanel._columns import listed

    try:
        yield
    except DataError as error:
        repeat = re.search("duplicate rows[^;]*", str(error))
        if table.columns.ids or not repeat:
            raise
        empty = [name for name in table.columns.unused if not table.frame[name].count()]
        cause = f" (there is nothing in {listed(empty)})" if empty else ""
        raise DataError(
            f"{file}: no column names the series{cause}, so there are {repeat[0]}; give each row "
            "an id, name the column of ids with `id_col`, or add the rows up with `duplicates=sum`"
        ) from None


def _show(run: Run, table: Table, notes: pl.DataFrame, written: str) -> None:
    summary = run.summary
    seasons = " and ".join(map(str, summary["seasons"]))
    steps = count_of(summary["backtest_horizon"], "step")
    facts = [
        ("Data", f"{summary['n_series']:,} series, {summary['n_rows']:,} rows"),
        source.columns_fact(table.columns),
        *_unused(table),
        ("Frequency", summary["frequency"]),
        ("Season", f"{seasons} steps" if seasons else "none (set one with --season-length)"),
        ("Backtest", f"{count_of(summary['n_windows'], 'window')} of {steps}"),
        *(("Chosen", choice) for choice in summary["choices"]),
    ]
    show_facts(facts)
    show_board(run.leaderboard)
    show_outcome(run, notes, written)


def _unused(table: Table) -> list[tuple[str, str]]:
    """The columns with no part, each kind with the flag that would give it one."""
    from forepanel._columns import listed
    from forepanel._files.kinds import stand_in

    by_flag: dict[str, list[str]] = {}
    for name in table.columns.unused:
        dtype = stand_in(table.frame[name].head(1000)).dtype  # Enough for a hint.
        if dtype.is_numeric():
            use = "--known-future, --historical or --target-col"
        else:
            use = "--time-col" if dtype.is_temporal() else "--id-col or --group-cols"
        by_flag.setdefault(use, []).append(name)
    return [("Unused", f"{listed(names)} (use with {use})") for use, names in by_flag.items()]
