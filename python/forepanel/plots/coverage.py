"""Where and when the intervals of a `Report` miss."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel.conformal._arrays import Floats, as_count
from forepanel.diagnostics import Report, rolling_coverage
from forepanel.errors import OptionError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_coverage_by_series(report: Report, *, ax: Axes | None = None) -> Figure:
    """The coverage of each series, worst first. Above 40 series, a curve that names the worst five.

    Parameters
    ----------
    report : Report
        From `evaluate` or `evaluate_calibration`.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    shares, target = _checked(report).coverage_by_series, 1 - report.alpha
    ids: Any = range(len(shares)) if report.series_ids is None else report.series_ids
    order = np.argsort(shares, kind="stable")  # Series without a truth come last.
    shares, ranks = shares[order], np.arange(len(order))
    title = f"{report.method_name}: coverage by series"
    ax = _style.styled(ax, title, "Coverage", height=_style.rows_height(len(order)))
    if len(order) <= _style.MAX_NAMED:
        colors = [_style.ALERT if share < target - 1e-9 else _style.MAIN for share in shares]
        ax.hlines(ranks, target, shares, colors=colors, linewidth=1.2)
        ax.scatter(shares, ranks, c=colors, zorder=3)
        _style.name_rows(ax, [ids[i] for i in order])
    else:
        ax.fill_betweenx(
            ranks + 1, np.minimum(shares, target), target, color=_style.ALERT, alpha=0.3, lw=0
        )
        ax.plot(shares, ranks + 1, color=_style.MAIN)
        ax.set_ylabel("Series, worst first", color=_style.INK)
        ax.invert_yaxis()
        worst = [f"{shares[k]:.0%}  {_style.short(ids[order[k]])}" for k in range(5)]
        text = "\n".join(["Worst", *worst])
        box = {"facecolor": "white", "edgecolor": _style.FAINT}
        ax.text(0.02, 0.04, text, transform=ax.transAxes, fontsize=9, bbox=box, parse_math=False)
    ax.axvline(target, **_target_line(report))
    _percents(ax.xaxis, target)
    _style.legend(ax)
    return _style.figure_of(ax)


def plot_coverage_by_horizon(report: Report, *, ax: Axes | None = None) -> Figure:
    """The coverage at each step ahead, over a band that holds the middle 80% of the series.

    Parameters
    ----------
    report : Report
        From `evaluate` or `evaluate_calibration`.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    shares = _checked(report).coverage_by_horizon
    ax = _style.styled(ax, f"{report.method_name}: coverage by step", "Steps ahead", "Coverage")
    return _curve(ax, report, np.arange(len(shares)) + 1, shares, report.coverage_per_cell)


def plot_rolling_coverage(
    report: Report, window: int | None = None, *, step: int | None = None, ax: Axes | None = None
) -> Figure:
    """The coverage of the latest windows over time, and the middle 80% of the series.

    Parameters
    ----------
    report : Report
        From `evaluate` or `evaluate_calibration`.
    window : int, optional
        The windows in each average. Default: a fifth of them.
    step : int, optional
        Show this step ahead only, counted from 1. Default: all steps together.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    intervals, truths = _checked(report).intervals, report.truths
    n_series, n_windows, horizon = truths.shape
    window = max(n_windows // 5, 1) if window is None else as_count(window, "window")
    if window > n_windows:
        raise OptionError(f"`window` must be from 1 to the {n_windows} windows, not {window}")
    title = f"{report.method_name}: coverage of the last {window} windows"
    if step is not None:
        if as_count(step, "step") > horizon:
            raise OptionError(f"`step` must be from 1 to the horizon {horizon}, not {step}")
        intervals, truths, horizon = intervals[:, :, step - 1], truths[:, :, step - 1], 1
        title += f", step {step}"
    # With the steps of each window laid end to end, a run of entries spans whole windows.
    flat = intervals.reshape(n_series, -1, 1, 2), truths.reshape(n_series, -1, 1)
    by_series = rolling_coverage(*flat, window * horizon)[:, ::horizon, 0]
    by_window = (
        intervals.swapaxes(0, 1).reshape(1, -1, 1, 2),
        truths.swapaxes(0, 1).reshape(1, -1, 1),
    )
    shares = rolling_coverage(*by_window, window * horizon * n_series)[0, :: horizon * n_series, 0]
    ax = _style.styled(ax, title, "Window", "Coverage")
    return _curve(ax, report, np.arange(window, n_windows + 1), shares, by_series)


def _curve(ax: Axes, report: Report, x: Any, shares: Floats, by_series: Floats) -> Figure:
    from matplotlib.ticker import MaxNLocator

    if len(by_series) > 1:
        band = _quantiles(by_series, [0.1, 0.9])
        label = "Middle 80% of series"
        ax.fill_between(x, band[0], band[1], color=_style.MAIN, alpha=0.15, lw=0, label=label)
    marker = "o" if len(x) <= 40 else ""
    ax.plot(x, shares, color=_style.MAIN, marker=marker, markersize=4, label="All series")
    ax.axhline(1 - report.alpha, **_target_line(report))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _percents(ax.yaxis, 1 - report.alpha)
    _style.legend(ax)
    return _style.figure_of(ax)


def _quantiles(columns: Floats, levels: list[float]) -> Floats:
    """`np.nanquantile` along the first axis, without its Python loop over the columns."""
    ordered = np.sort(columns, axis=0)  # NaN comes last.
    places = np.multiply.outer(levels, np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0))
    below, above = (
        np.take_along_axis(ordered, rounded(places).astype(int), 0)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(below + (above - below) * (places % 1))


def _target_line(report: Report) -> dict[str, Any]:
    label = f"Target {100 * (1 - report.alpha):.4g}%"
    return {"color": _style.INK, "linestyle": "--", "linewidth": 1, "label": label}


def _percents(axis: Any, target: float) -> None:
    """Span a point or more on each side of the target, so that a trifle looks like one."""
    low, high = axis.get_data_interval()
    axis.set_data_interval(min(low, target - 0.01), max(high, target + 0.01))
    axis.axes.autoscale_view()
    axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%" if share < 1 + 1e-9 else "")


def _checked(report: object) -> Report:
    if not isinstance(report, Report):
        raise OptionError(f"expected the Report of evaluate(), not a {type(report).__name__}")
    return report
