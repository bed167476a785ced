"""What `forecast` and `update` write to a run's folder, and say about it."""

from __future__ import annotations

from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from forepanel._saving import load
from forepanel.cli.flags import respell
from forepanel.cli.tables import Kind, escaping_notes, in_any_format, in_format, write_tables
from forepanel.cli.terminal import show_facts
from forepanel.errors import ForepanelError
from forepanel.partitioned import PartitionedRun
from forepanel.partitioned.tasks import PART_FILES

if TYPE_CHECKING:
    import polars as pl

    from forepanel._files import Table
    from forepanel.cli.folder import OutputFolder
    from forepanel.run import Run

_FILES = {
    "forecast.csv": b"forecast-median",
    "leaderboard.csv": b"scaled_crps",
    "scores.csv": b"n_cells,mase,bias",
    "notes.csv": b"code,message",
    "report.html": b'<meta name="generator" content="forepanel">',
    "run.fpl": b"\x89FPL",
}
_EXTRA_FILES = {"totals.csv": b"steps,n_series,forecast", "backtests.csv": b"-median"}
_NOTE_KINDS_SHOWN = 5


def run_files(kind: Kind, *, has_totals: bool, has_backtests: bool) -> dict[str, bytes]:
    """The name of each file, and the bytes that tell it from a user's own."""
    wanted = {"totals.csv": has_totals, "backtests.csv": has_backtests}
    extra = {name: mark for name, mark in _EXTRA_FILES.items() if wanted[name]}
    return in_format(_FILES | extra, kind)


def sample_of(run: Run | PartitionedRun) -> Run:
    """What is held in memory of a run: all of it, or its sample with the scores of the whole."""
    return run.sample if isinstance(run, PartitionedRun) else run


def write_run(
    folder: OutputFolder,
    run: Run | PartitionedRun,
    table: Table,
    flags: set[str],
    files: Container[str],
    kept: Container[str] = (),
) -> pl.DataFrame:
    """Write the run's files, and return its notes together with those on the files.

    Other files of an earlier run are removed, but for those to be `kept`.
    """
    import polars as pl

    from forepanel.report import render

    kind: Kind = "csv" if "forecast.csv" in files else "parquet"
    sample, on_series = sample_of(run), run.notes.lazy().collect()
    tables = {
        "forecast": run.forecast,
        "leaderboard": sample.leaderboard,
        "scores": sample.scores("time"),
    }
    if f"totals.{kind}" in files:
        tables["totals"] = run.totals
    if f"backtests.{kind}" in files:
        tables["backtests"] = run.backtests
    own = table.notes + escaping_notes([*tables.values(), on_series], kind)
    on_files = pl.DataFrame(own, schema={"code": pl.String, "message": pl.String}, orient="row")
    notes = pl.concat([on_series.clear(), on_files, on_series], how="diagonal")
    as_flags = {text: respell(text, flags) for text in notes["message"].unique()}
    notes = notes.with_columns(pl.col("message").replace(as_flags))

    with folder.locked(), folder.writing(_earlier_files(folder.path, kept)) as staging:
        with ThreadPoolExecutor(1) as pool:  # The page is Python's work, and the rest is not.
            page = pool.submit(render, sample, own, lambda text: respell(text, flags))
            run.save(staging / "run.fpl" if run is sample else staging)
            write_tables(tables | {"notes": notes}, staging, kind)
        (staging / "report.html").write_bytes(page.result().encode())
    return notes


def _earlier_files(folder: Path, kept: Container[str]) -> dict[str, bytes]:
    """What the earlier run may have written, but for those to be `kept`."""
    earlier = {name: mark for name, mark in (_FILES | _EXTRA_FILES).items() if name not in kept}
    # Other tools' backtests look like ours, so only the earlier run can tell whose they are.
    if any(folder.glob("backtests.*")) and not _saved_backtests(folder / "run.fpl"):
        earlier.pop("backtests.csv", None)
    parts = {path.name: _FILES["run.fpl"] for path in folder.glob(PART_FILES)}
    return in_any_format(earlier) | parts


def _saved_backtests(path: Path) -> bool:
    try:
        return bool(load(path).summary["save_backtests"])
    except (ForepanelError, OSError, AttributeError):
        return False


def show_outcome(run: Run, notes: pl.DataFrame, written: str) -> None:
    """Print the weights, the coverage, the first notes and what was written."""
    weights = sorted(run.summary["weights"].items(), key=lambda item: -item[1])
    blend = ", ".join(f"{weight:.0%} {name}" for name, weight in weights if weight >= 0.005)
    show_facts([("Forecast", blend), *_coverage(run), *_note_kinds(notes), ("Wrote", written)])


def _coverage(run: Run) -> list[tuple[str, str]]:
    """How often the bounds held, in the backtests and since they were issued."""
    lines = []
    for row in run.scores().iter_rows(named=True):
        shares = [
            f"{share:.0%} for {name.removeprefix('coverage_')}%"
            for name, share in row.items()
            if name.startswith("coverage_")
        ]
        when = "in the backtests" if row["source"] == "backtest" else "since they were issued"
        lines += [("Covered", f"{', '.join(shares)} {when}")] if shares else []
    return lines


def _note_kinds(notes: pl.DataFrame) -> list[tuple[str, str]]:
    """The first note of each kind."""
    kinds = notes.partition_by("code", maintain_order=True)
    lines = []
    for kind in kinds[:_NOTE_KINDS_SHOWN]:
        *series, _, message = kind.row(0)
        whose = "" if series[0] is None else f"{'/'.join(map(str, series))!r}: "
        more = f" ({len(kind) - 1:,} more of this kind)" if len(kind) > 1 else ""
        lines.append(("Note", whose + message + more))
    if hidden := sum(map(len, kinds[_NOTE_KINDS_SHOWN:])):
        lines.append(("Note", f"{hidden:,} more in the notes table"))
    return lines
