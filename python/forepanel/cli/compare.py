"""`forepanel compare`: a ranked board for the backtest tables of any tool."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from forepanel import _core
from forepanel.cli import source
from forepanel.cli.board import show_board
from forepanel.cli.flags import described, given_options, split_list, with_flags
from forepanel.cli.folder import PLOT_MARK, OutputFolder, save_plot
from forepanel.cli.tables import Format, escaping_notes, in_any_format, in_format, write_tables
from forepanel.cli.terminal import count_of, progress_bar, show_facts
from forepanel.errors import OptionError

if TYPE_CHECKING:
    import polars as pl

    from forepanel.scoring.comparison import Comparison

_OPTIONS = _core.panel_options()

_FILES = {"leaderboard.csv": b"rank,model,", "dropped.csv": b"missing_from"}
_PLOTS = dict.fromkeys(("differences.png", "pit.png"), PLOT_MARK)
_CAUSES = {
    "zero_scale": "the history up to the cutoff never varies",
    "no_scale": "the history up to the cutoff is too short for a scale",
}
_CAUSES_SHOWN = 6


@with_flags(_OPTIONS)
def command(
    files: Annotated[
        list[Path],
        described(
            "FILE...",
            "Tables of unique_id, ds, cutoff, y and columns such as Model, Model-lo-90 and "
            "Model-hi-90, or with a row for each draw.",
        ),
    ],
    *,
    out: Annotated[Path, described("DIR", "Folder for the results; earlier ones are replaced.")],
    history: Annotated[
        Path | None, described("FILE", "The training data, which scaled scores need.")
    ] = None,
    models: Annotated[str, described("A,B", "The models to compare. Default: all.")] = "",
    plots: Annotated[bool, described("", "Also draw differences.png and pit.png.")] = False,
    id_col: source.IdCol = None,
    time_col: source.TimeCol = None,
    cutoff_col: Annotated[str | None, described("NAME", "Column of last training times.")] = None,
    target_col: Annotated[str | None, described("NAME", "Column of outcomes.")] = None,
    format: Format = "csv",
    sheet: source.Sheet = None,
    history_sheet: Annotated[str | None, described("NAME", "The sheet of --history.")] = None,
    date_format: source.DateFormat = None,
    decimal: source.Decimal = None,
    encoding: source.Encoding = None,
    **flags: Any,
) -> None:
    """Rank the models in any tool's backtest tables, and say which differences are real.

    All are scored on the cells that they share. --freq and the flags after it describe --history.
    """
    from forepanel._files.backtests import read_backtests, read_history
    from forepanel.scoring.comparison import compare

    if len(set(files)) < len(files):
        raise OptionError("a file is named twice; give each once")
    for path in [*files, *([history] if history else [])]:
        OutputFolder(out, in_format(_FILES, format), source=path)
    formats = {"encoding": encoding, "date_format": date_format, "decimal": decimal}
    names = {"id_col": id_col, "time_col": time_col, "target_col": target_col}
    with progress_bar() as report:
        report("reading", 0)
        given = names | {"cutoff_col": cutoff_col}
        tables = {str(path): read_backtests(path, given, sheet=sheet, **formats) for path in files}
        past = read_history(history, names, sheet=history_sheet, **formats) if history else None
        report("scoring", 0.5)
        result = compare(
            {name: table.frame for name, table in tables.items()},
            history=past and past.frame,
            models=split_list(models),
            **given_options(_OPTIONS, flags),
        )
        report("writing", 0.9)
        figures = _figures(result) if plots else {}
        results = dict(zip(_FILES, (result.leaderboard, result.dropped), strict=True))
        written = in_format(_FILES, format) | dict.fromkeys(figures, PLOT_MARK)
        with OutputFolder(out, written, source=None).writing(
            _PLOTS | in_any_format(_FILES)
        ) as staging:
            write_tables(results, staging, format)
            for name, figure in figures.items():
                save_plot(figure, staging / name)

    cells = result.panel._core.holdout
    data = f"{count_of(len(result.panel.models), 'model')}, {cells.n_cohorts:,} series"
    show_facts([("Data", f"{data}, {count_of(cells.n_cells, 'cell')}"), ("Cutoffs", cells.as_of())])
    show_board(result.leaderboard)
    sources = tables | ({str(history): past} if past else {})
    notes = [("Note", f"{name}: {text}") for name, t in sources.items() for _, text in t.notes]
    notes += [("Note", text) for _, text in escaping_notes(results.values(), format)]
    wrote = ("Wrote", f"{', '.join(written)} in {out}")
    show_facts(
        [
            *_scaling(result.leaderboard),
            *_dropped(result.dropped, result.panel._labels.id_cols),
            *notes,
            wrote,
        ]
    )


def _figures(result: Comparison) -> dict[str, Any]:
    """The plots for which there is something to draw."""
    import matplotlib as mpl

    mpl.use("agg")
    figures = {}
    if result.leaderboard["score"].count():
        figures["differences.png"] = result.plot_differences()
    if any(name.startswith("coverage_") for name in result.leaderboard.columns):
        figures["pit.png"] = result.plot_pit()
    return figures


def _scaling(board: pl.DataFrame) -> list[tuple[str, str]]:
    status = board["scaled_status"][0]
    if status == "scored":
        return []
    reason = "they need --history" if status == "na: no_history" else "no shared cell has a scale"
    return [("Unscaled", f"no MASE or RMSSE, as {reason}; large series weigh more")]


def _dropped(dropped: pl.DataFrame, ids: Sequence[str]) -> list[tuple[str, str]]:
    """A line for each cause, with the scores that lost as many cells to it."""
    import polars as pl

    from forepanel._columns import listed

    if dropped.is_empty():
        return [("Dropped", "nothing")]
    cause = ["reason", "missing_from"]
    counts = dropped.group_by("score", *cause, maintain_order=True).agg(
        cells=pl.len(), series=pl.struct(name for name in ids if name in dropped).n_unique()
    )
    causes = counts.group_by(*cause, "cells", "series", maintain_order=True).agg("score")
    lines = []
    for reason, lacking, n_cells, n_series, scores in causes.sort(
        "cells", descending=True, maintain_order=True
    ).iter_rows():
        why = _CAUSES.get(reason, f"missing from {lacking}")
        what = f"{count_of(n_cells, 'cell')} of {n_series:,} series"
        lines.append(f"{what}: {why} (scores {listed(scores, 3)})")
    if len(lines) > _CAUSES_SHOWN:
        lines[_CAUSES_SHOWN:] = [f"{len(lines) - _CAUSES_SHOWN:,} more causes in the dropped table"]
    return [("Dropped", line) for line in lines]
