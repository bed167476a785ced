"""Histories and fan charts of a run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _excerpts
from forepanel.conformal._arrays import as_count
from forepanel.errors import OptionError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel.run import Run

MAX_CHARTS = 60


def plot_run(run: Run, series: Any, max_series: int, history: int | None) -> Figure:
    """See `Run.plot`."""
    history = _excerpts.steps_shown(run) if history is None else as_count(history, "history")
    if series is None:
        chosen = _excerpts.largest(run, as_count(max_series, "max_series"), history)
    else:
        chosen = _positions(series, run._labels.native_ids(run._run.history.origins().ids))
    if not 0 < len(chosen) <= MAX_CHARTS:
        raise OptionError(f"a plot holds 1 to {MAX_CHARTS} series, not {len(chosen)}")

    n_columns = 1 if len(chosen) <= 2 else 2 if len(chosen) <= 12 else 3
    n_rows = -(-len(chosen) // n_columns)
    figure = _style.new_figure(max(8, 5.5 * n_columns), 0.6 + 2.5 * n_rows)
    for place, excerpt in enumerate(_excerpts.excerpts(run, chosen, history)):
        ax = figure.add_subplot(n_rows, n_columns, place + 1)
        label = "" if place % n_columns else run._labels.target_col
        _style.styled(ax, _style.short(excerpt.id, 56), y=label)
        _fan(ax, excerpt.past, excerpt.future)
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    return figure


def _positions(series: Any, ids: list[Any]) -> list[int]:
    is_one = not isinstance(series, Iterable) or isinstance(series, str)
    wanted = [series] if is_one or (isinstance(series, tuple) and series in ids) else list(series)
    position = {name: i for i, name in enumerate(ids)}
    if unknown := [name for name in wanted if name not in position]:
        raise OptionError(f"there is no series {unknown[0]!r}; the ids look like {ids[0]!r}")
    return [position[name] for name in wanted]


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
