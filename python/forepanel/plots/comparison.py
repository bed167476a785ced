"""Pictures of a comparison: the gaps between models, and each one's calibration."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel import scores
from forepanel.errors import DataError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel.scoring.comparison import Entry
    from forepanel.scoring.layouts import Floats

_VERDICTS = {
    "best": (_style.INK, "D", "Best"),
    "tie": (_style.INK, "o", "Tied"),
    "within_noise": (_style.MAIN, "o", "Could be luck"),
    "cannot_tell": ("#999999", "o", "Cannot tell"),
    "worse_in_period": (_style.ALERT, "o", "Worse in this period"),
    "worse": (_style.ALERT, "s", "Really worse"),
}
_PIT_BINS = 10
_PIT_COLUMNS = 3


def plot_differences(board: Any, ax: Axes | None = None) -> Figure:
    """A row for each ranked model of a leaderboard."""
    import narwhals as nw

    ranked = nw.from_native(board, eager_only=True).filter(nw.col("verdict") != "unranked")
    if ranked.is_empty():
        raise DataError("no model has point forecasts, so there are no differences to draw")
    label = "Score minus that of the best, with two standard errors"
    ax = _style.styled(
        ax, "Gap to the best model", label, height=_style.rows_height(len(ranked)) + 0.6
    )
    ax.axvline(0, color=_style.INK, linewidth=0.8)
    behind, se = (ranked[name].to_numpy().astype(float) for name in ("behind", "se"))
    for verdict, (color, marker, name) in _VERDICTS.items():
        if (rows := np.flatnonzero(ranked["verdict"].to_numpy() == verdict)).size:
            ax.hlines(rows, (behind - 2 * se)[rows], (behind + 2 * se)[rows], colors=color)
            ax.plot(behind[rows], rows, marker, color=color, label=name)
    _style.name_rows(ax, ranked["model"].to_list())
    _style.legend(ax)
    return _style.figure_of(ax)


def plot_pit(entries: Sequence[Entry]) -> Figure:
    """A histogram for each model that has draws or intervals, over all the cells that it offers."""
    from matplotlib.ticker import PercentFormatter

    parts: dict[str, list[tuple[Floats, Floats]]] = {}
    for entry in entries:
        if entry.arrays.draws is not None or entry.arrays.lower:
            parts.setdefault(entry.model, []).append(_pit(entry))
    if not parts:
        raise DataError("no model has draws or intervals, so there is no PIT to draw")
    n_columns = min(len(parts), _PIT_COLUMNS)
    n_rows = -(-len(parts) // n_columns)
    figure = _style.new_figure(max(3.2 * n_columns, 5), 2.4 * n_rows + 0.4)
    for k, (model, own) in enumerate(sorted(parts.items())):
        ax = figure.add_subplot(n_rows, n_columns, k + 1, sharey=figure.axes[0] if k else None)
        _style.styled(ax, _style.short(model), y="" if k % n_columns else "Observed / expected")
        edges = own[0][1]
        counts, _ = np.histogram(np.concatenate([values for values, _ in own]), edges)
        heights = counts / max(counts.sum(), 1) / np.diff(edges)
        ax.bar(edges[:-1], heights, np.diff(edges), align="edge", color=_style.MAIN, ec="white")
        ax.axhline(1, color=_style.ALERT, linewidth=1.2, linestyle="--")
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(False, axis="x")
    figure.supxlabel("Outcome's percentile in the forecast (PIT)", fontsize=10, color=_style.INK)
    return figure


def _pit(entry: Entry) -> tuple[Floats, Floats]:
    """The outcomes' percentiles, and the bins that can resolve them. Ties are broken at random."""
    arrays, observed = entry.arrays, entry.observed
    jitter = np.random.default_rng(0).random(len(observed))
    if arrays.draws is not None:
        values = np.asarray(scores.pit(observed, arrays.draws, axis=0, jitter=jitter))
        return values[~np.isnan(values)], np.linspace(0, 1, _PIT_BINS + 1)
    bounds = {0.5 - level / 200: column for level, column in arrays.lower.items()}
    bounds |= {0.5 + level / 200: column for level, column in arrays.upper.items()}
    if arrays.median is not None:
        bounds[0.5] = arrays.median
    edges = np.array([0, *sorted(bounds), 1])
    quantiles = np.array(list(bounds.values()))
    low, high = edges[(quantiles < observed).sum(0)], edges[(quantiles <= observed).sum(0) + 1]
    return (low + jitter * (high - low))[~np.isnan(quantiles.sum(0) + observed)], edges
