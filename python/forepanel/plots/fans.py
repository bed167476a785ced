"""Histories and fan charts of a run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forepanel.conformal._arrays import as_count
from forepanel.errors import OptionError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel._labels import CoreTable, Labels
    from forepanel.run import Run

MAX_CHARTS = 60


def plot_run(run: Run, series: Any, max_series: int, history: int | None) -> Figure:
    """See `Run.plot`."""
    panel, labels = run._run.history, run._labels
    past_table, future_table = panel.to_table(), run._run.forecast()
    ids = labels.native_ids(past_table[0][3])
    if history is None:
        history = max(5 * run.summary["horizon"], 3 * panel.calendar.season_length, 30)
    history = as_count(history, "history")
    owners, values = past_table[0][2], past_table[2][2]
    ends = np.cumsum(np.bincount(owners, minlength=len(ids)))
    is_shown = np.arange(len(owners)) >= ends[owners] - history
    if series is None:
        sizes = np.bincount(owners, np.where(is_shown, np.abs(np.nan_to_num(values)), 0), len(ids))
        chosen = np.argsort(-sizes, kind="stable")[: as_count(max_series, "max_series")].tolist()
    else:
        chosen = _positions(series, ids)
    if not 0 < len(chosen) <= MAX_CHARTS:
        raise OptionError(f"a plot holds 1 to {MAX_CHARTS} series, not {len(chosen)}")

    n_columns = 1 if len(chosen) <= 2 else 2 if len(chosen) <= 12 else 3
    n_rows = -(-len(chosen) // n_columns)
    figure = _style.new_figure(max(8, 5.5 * n_columns), 0.6 + 2.5 * n_rows)
    for place, i in enumerate(chosen):
        ax = figure.add_subplot(n_rows, n_columns, place + 1)
        _style.styled(
            ax, _style.short(ids[i], 56), y="" if place % n_columns else labels.target_col
        )
        is_future = future_table[0][2] == future_table[0][3].index(past_table[0][3][i])
        past = _columns(past_table[:3], is_shown & (owners == i), labels, panel.calendar.is_utc)
        _fan(ax, past, _columns(future_table, is_future, labels, panel.calendar.is_utc))
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    return figure


def _positions(series: Any, ids: list[Any]) -> list[int]:
    wanted = (
        list(series) if isinstance(series, Iterable) and not isinstance(series, str) else [series]
    )
    position = {name: i for i, name in enumerate(ids)}
    if unknown := [name for name in wanted if name not in position]:
        raise OptionError(f"there is no series {unknown[0]!r}; the ids look like {ids[0]!r}")
    return [position[name] for name in wanted]


def _columns(
    table: CoreTable, rows: NDArray[np.bool_], labels: Labels, is_utc: bool
) -> dict[str, NDArray[Any]]:
    """Some rows of a core table, with times as the user's clock shows them."""
    columns = {name: values[rows] for name, _, values, _ in table}
    if "Int" not in labels.time_type:
        times = labels._times(columns["time"], True) if is_utc and labels.time_zone else None
        columns["time"] = (
            columns["time"].view("datetime64[us]")
            if times is None
            else times.dt.replace_time_zone(None).to_numpy()
        )
    return columns


def _fan(ax: Axes, past: dict[str, NDArray[Any]], future: dict[str, NDArray[Any]]) -> None:
    times = future["time"]
    marker = "." if len(past["time"]) < 3 or np.isnan(past["target"]).any() else ""
    ax.plot(past["time"], past["target"], color=_style.INK, lw=1, marker=marker, label="History")
    marker = "o" if len(times) == 1 else ""
    ax.plot(times, future["forecast"], color=_style.MAIN, lw=1.5, marker=marker, label="Forecast")
    levels = [name.removeprefix("forecast-lo-") for name in future if "-lo-" in name]
    for depth, level in enumerate(sorted(levels, key=float)):
        lower, upper = future[f"forecast-lo-{level}"], future[f"forecast-hi-{level}"]
        style: dict[str, Any] = {
            "color": _style.MAIN,
            "alpha": 0.3 / (depth + 1),
            "label": f"{level}%",
        }
        if len(times) == 1:
            ax.vlines(times, lower, upper, lw=8, **style)
        else:
            ax.fill_between(times, lower, upper, lw=0, **style)
    if times.dtype.kind == "M":
        _style.date_axis(ax)
