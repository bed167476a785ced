"""Which series have values when."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from forepanel.conformal._arrays import as_floats
from forepanel.errors import OptionError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel.panel import PanelIndex


def plot_occupancy(
    values: ArrayLike, index: PanelIndex | None = None, *, ax: Axes | None = None
) -> Figure:
    """Shade what is present in a history matrix, or the windows that a backtest supplied.

    Above 40 series the rows are unnamed, and sorted by their first value.

    Parameters
    ----------
    values : array of shape (series, time) or (series, windows, horizon)
        NaN marks what is absent. A window is present if all its steps are.
    index : PanelIndex, optional
        Names the rows, and dates the columns of a matrix.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import MaxNLocator

    array = as_floats(values, "values")
    if array.ndim not in (2, 3) or array.size == 0:
        raise OptionError(
            f"`values` must have shape (series, time) or (series, windows, horizon), "
            f"not {array.shape}"
        )
    if index is not None and len(index.series_ids) != len(array):
        raise OptionError(f"the index has {len(index.series_ids)} series, not {len(array)}")
    present: Any = ~np.isnan(array).reshape(*array.shape[:2], -1).any(axis=2)
    n_series, width = present.shape
    title = f"{n_series:,} series, {present.mean():.0%} present"
    label = "Time" if array.ndim == 2 else "Window"
    ax = _style.styled(ax, title, label, height=_style.rows_height(n_series) - 0.4)
    if n_series > _style.MAX_NAMED:
        firsts = np.where(present.any(axis=1), present.argmax(axis=1), width)
        present = present[np.lexsort((-present.sum(axis=1), firsts))]
    colors = LinearSegmentedColormap.from_list("occupancy", [_style.FAINT, _style.MAIN])
    extent = (-0.5, width - 0.5, n_series - 0.5, -0.5)
    shares = _shrunk(_shrunk(present, 0), 1)
    ax.imshow(shares, colors, aspect="auto", interpolation="nearest", extent=extent, vmin=0, vmax=1)
    ax.grid(False)
    if n_series <= _style.MAX_NAMED:
        _style.name_rows(ax, range(n_series) if index is None else index.series_ids)
        ax.hlines(np.arange(1, n_series) - 0.5, *extent[:2], colors="white", linewidth=2)
    else:
        ax.set_ylabel("Series, oldest first", color=_style.INK)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    stamps = index.timestamps if index is not None and array.ndim == 2 else None
    if stamps is not None and len(stamps) == width and not isinstance(stamps[0], tuple):
        columns = np.unique(np.linspace(0, width - 1, 5).round().astype(int))
        ax.set_xticks(columns, _time_labels([stamps[i] for i in columns]), parse_math=False)
    return _style.figure_of(ax)


def _shrunk(cells: Any, axis: int, most: int = 1000) -> Any:
    """Averages over blocks, so that the picture of a large panel stays small."""
    edges = np.unique(np.linspace(0, cells.shape[axis], most + 1).astype(int))
    sums = np.add.reduceat(cells, edges[:-1], axis=axis, dtype=np.float32)
    return sums / np.expand_dims(np.diff(edges), 1 - axis)


def _time_labels(times: list[Any]) -> list[str]:
    if isinstance(times[0], np.datetime64):
        times = [time.astype("datetime64[s]").item() for time in times]
    if not hasattr(times[0], "hour"):
        return [_style.short(time) for time in times]
    has_clock = any(time.hour or time.minute for time in times)
    return [time.strftime("%Y-%m-%d\n%H:%M" if has_clock else "%Y-%m-%d") for time in times]
