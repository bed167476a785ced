"""`compare`: a ranked board for the backtest tables of any tool."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._options import with_options
from forepanel.errors import AlignmentError, DataError, OptionError
from forepanel.frame import ForecastFrame
from forepanel.scoring.cells import HoldoutCells
from forepanel.scoring.forecast import Absence, CohortForecast
from forepanel.scoring.panel import ForecastPanel, align_panel

if TYPE_CHECKING:
    import narwhals as nw
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel._option_types import PanelOptions
    from forepanel.scoring.layouts import Floats, ModelArrays

_SCORES = (
    *("mase", "absolute_error", "squared_error"),
    *("interval_score", "coverage", "width", "crps", "scaled_crps"),
)

_SAME_CUTOFFS = (
    "backtest every model on the same ones (`forepanel forecast --cutoffs` sets ours), or add the "
    "lacking rows with empty forecasts"
)


@dataclass(frozen=True)
class Entry:
    """One model's forecasts from one table, with their outcomes."""

    model: str
    arrays: ModelArrays
    observed: Floats


class Comparison:
    """The result of `compare`. Its tables are the kind of frame that went in.

    Attributes
    ----------
    panel : ForecastPanel
        The aligned scores, for further tables and tests.
    """

    def __init__(self, panel: ForecastPanel, entries: Sequence[Entry]) -> None:
        self.panel = panel
        self._entries = entries

    @cached_property
    def leaderboard(self) -> Any:
        """The models, best first, with each one's gap to the best and whether that is real."""
        return self.panel._labels.to_frame(_core.ranked_board(self.panel._core), rename=False)

    @property
    def dropped(self) -> Any:
        """Each cell that a model offered but a score lost: ``reason`` and ``missing_from``."""
        return self.panel.dropped

    def plot_differences(self, *, ax: Axes | None = None) -> Figure:
        """Draw how far each model is behind the best, with two standard errors on each side."""
        from forepanel.plots.comparison import plot_differences

        return plot_differences(self.leaderboard, ax)

    def plot_pit(self) -> Figure:
        """Draw where the outcomes fall within each model's draws or intervals. Flat is right."""
        from forepanel.plots.comparison import plot_pit

        return plot_pit(self._entries)

    def __repr__(self) -> str:
        return f"<Comparison: {', '.join(self.panel.models)}; as of {self.panel.as_of}>"


@with_options("PanelOptions", _core.panel_options())
def compare(
    tables: Any,
    *,
    history: Any = None,
    models: Sequence[str] = (),
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    cutoff_col: str | None = None,
    target_col: str | None = None,
    **options: Unpack[PanelOptions],
) -> Comparison:
    """Rank the models of backtest tables on the cells that they share.

    Parameters
    ----------
    tables : DataFrame, or a list or mapping of them
        Each has ``unique_id``, ``ds``, ``cutoff``, ``y`` and forecasts: columns such as ``Model``,
        ``Model-median``, ``Model-lo-90`` and ``Model-hi-90``, or a row for each ``draw``. The keys
        of a mapping name its tables in errors.
    history : DataFrame or ForecastFrame, optional
        The series that the models were trained on. Without it there are no scaled scores. The
        options from `freq` on say how to read it.
    models : sequence of str
        The models to compare. Default: all.
    id_col, time_col, cutoff_col, target_col : str, optional
        The tables' columns, if they have other names. The id may be a list of columns.
    {options}

    Raises
    ------
    DataError
        If a table cannot be read as a backtest.
    AlignmentError
        If the tables cannot be compared, as when their cutoffs or their outcomes differ.
    """
    from forepanel._columns import is_text, listed
    from forepanel._frames import as_frame, to_numbers
    from forepanel.scoring.layouts import find_layout, split_table

    given = {"id_col": id_col, "time_col": time_col, "target_col": target_col}
    with _blaming("the history"):
        history = _read_history(history, given, options)
    entries: list[tuple[Entry, HoldoutCells]] = []
    for name, table in _named(tables).items():
        with _blaming(name):
            frame = as_frame(table)
            texts = [column for column in frame.columns if is_text(frame[column])]
            layout = find_layout(frame.columns, given | {"cutoff_col": cutoff_col}, texts)
            outcomes, found = split_table(frame, layout)
            cells, observed = _cells_of(outcomes, layout.ids, history), to_numbers(outcomes, "y")
            entries += [(Entry(model, arrays, observed), cells) for model, arrays in found.items()]

    known = list(dict.fromkeys(entry.model for entry, _ in entries))
    chosen = [models] if isinstance(models, str) else list(models) or known
    if unknown := [name for name in chosen if name not in known]:
        raise OptionError(f"`models` names {listed(unknown)}; the tables have {listed(known)}")
    entries = [(entry, cells) for entry, cells in entries if entry.model in chosen]
    try:
        return Comparison(align_panel(_scored(entries)), [entry for entry, _ in entries])
    except (AlignmentError, DataError) as error:
        # The core's way out is an argument of `CohortForecast`, which a table does not have.
        cause, _, way_out = str(error).rpartition("; ")
        if error.details.get("reason") == "mixed_as_of":
            error.args = (f"the tables have different cutoffs ({cause}); {_SAME_CUTOFFS}",)
        elif "`where`" in way_out:
            error.args = (f"{cause}; correct or empty that forecast",)
        raise


def _named(tables: Any) -> Mapping[str, Any]:
    if isinstance(tables, list | tuple):
        return {f"table {k + 1}": table for k, table in enumerate(tables)}
    return tables if isinstance(tables, Mapping) else {"the table": tables}


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        error.args = (f"{source}: {error}",)
        raise


def _read_history(
    history: Any, given: Mapping[str, Any], options: PanelOptions
) -> ForecastFrame | None:
    from forepanel._columns import infer_columns, those_present
    from forepanel._frames import as_frame

    if history is None or isinstance(history, ForecastFrame):
        for name in options:
            if history is None:
                raise OptionError(f"`{name}` says how to read the history; give it with `history`")
            raise OptionError(f"a ForecastFrame has settled `{name}`; set it there")
        return history
    frame = as_frame(history)
    # The history is often the user's own export, with other names than a backtest table.
    found = infer_columns(frame, **those_present(given, frame.columns))
    return ForecastFrame.from_frame(
        frame, series_id_col=found.id, timestamp_col=found.time, target_col=found.target, **options
    )


def _cells_of(
    outcomes: nw.DataFrame[Any], ids: Sequence[str], history: ForecastFrame | None
) -> HoldoutCells:
    import narwhals as nw

    own = () if history is None else history._labels.id_cols
    if not ids and history is not None and len(history.series_ids) > 1:
        raise DataError("there is no column 'unique_id'; name the series' one with `id_col`")
    if ids and own and len(ids) != len(own):
        raise DataError(
            f"the series are named by {', '.join(ids)}, but by {', '.join(own)} in the history; "
            "give both the same id columns"
        )
    is_unnamed = history is not None and not own
    if not ids or (is_unnamed and len(outcomes.select(nw.col(*ids)).unique()) == 1):
        only = "y" if history is None else history._panel.origins().ids[0]
        outcomes, ids = outcomes.with_columns(unique_id=nw.lit(only)), ["unique_id"]
    cells = HoldoutCells(outcomes, history=history, id_col=own if set(own) == set(ids) else ids)
    if history is not None:
        _core.scale_young_windows(cells._core, history._panel)
    return cells


def _scored(entries: Sequence[tuple[Entry, HoldoutCells]]) -> Iterator[CohortForecast]:
    """Score all models with the same options, so that they can meet."""
    level_sets = {tuple(sorted(entry.arrays.lower)) for entry, _ in entries} - {()}
    counts = {len(entry.arrays.draws) for entry, _ in entries if entry.arrays.draws is not None}
    shared: dict[str, Any] = {
        "scores": [*_SCORES, "wis"] if len(level_sets) <= 1 else _SCORES,
        "fair": len(counts) > 1,
    }
    coverages = sorted({level for levels in level_sets for level in levels})
    for entry, cells in entries:
        arrays = entry.arrays
        if arrays.draws is not None:
            is_drawn = _present([arrays.draws[0]])
            yield CohortForecast(
                entry.model,
                cells,
                draws=arrays.draws,
                where=is_drawn,
                coverages=coverages,
                **shared,
            )
        else:
            yield from _scored_columns(entry, cells, shared)


def _scored_columns(
    entry: Entry, cells: HoldoutCells, shared: dict[str, Any]
) -> Iterator[CohortForecast]:
    """A row that lacks a bound keeps its point forecast, as a part of its own."""
    arrays = entry.arrays
    points = {"mean": arrays.mean, "median": arrays.median}
    columns = [column for column in points.values() if column is not None]
    bounds = [*arrays.lower.values(), *arrays.upper.values()]
    intervals = {level: (lower, arrays.upper[level]) for level, lower in arrays.lower.items()}
    is_whole = _present(columns + bounds)
    given: dict[str, Any] = points | shared
    yield CohortForecast(entry.model, cells, intervals=intervals or None, where=is_whole, **given)
    if columns and bounds and (is_bare := _present(columns) & ~is_whole).any():
        yield CohortForecast(
            entry.model,
            cells,
            where=is_bare,
            coverages=sorted(intervals),
            intervals_absence=Absence("not_offered", "the bounds are empty"),
            **given,
        )


def _present(columns: Sequence[Floats]) -> NDArray[np.bool_]:
    is_present: NDArray[np.bool_] = np.logical_and.reduce([~np.isnan(c) for c in columns])
    return is_present
