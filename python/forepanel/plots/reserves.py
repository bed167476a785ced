"""How losses develop, and how uncertain the reserve is."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from forepanel.reserving.fits import ReserveFit

_MAX_LISTED = 16
_MARKED = (75.0, 95.0, 99.5)


def plot_development(fit: ReserveFit, *, ax: Axes | None = None) -> Figure:
    """Draw each origin's cumulative losses by age: known ones solid, expected ones dashed.

    Parameters
    ----------
    fit : ReserveFit
        One cohort's fit.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    from matplotlib import colormaps

    ax = _style.styled(
        ax, _title(fit, "known and expected"), "Age in months", f"Cumulative {fit.field}", 4.4
    )
    known, projected, lags = fit.losses, fit.projected, np.array(fit.dev_lags)
    colours = colormaps["viridis"](np.linspace(0, 0.88, len(known)))
    every = -(-len(known) // _MAX_LISTED)
    for k, (origin, colour) in enumerate(zip(fit.origins, colours, strict=True)):
        label = origin if (len(known) - 1 - k) % every == 0 else None
        ax.plot(lags, known[k], "o-", color=colour, markersize=3, linewidth=1.4, label=label)
        latest = np.flatnonzero(~np.isnan(known[k])).max(initial=0)
        ahead = (np.arange(len(lags)) >= latest) & ~np.isnan(projected[k])
        ax.plot(lags[ahead], projected[k, ahead], "--", color=colour, linewidth=1)
    ax.set_xticks(lags[:: -(-len(lags) // _MAX_LISTED)])
    ax.yaxis.set_major_formatter("{x:,.10g}")
    ax.legend(title="Origin", loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return _style.figure_of(ax)


def plot_distribution(fit: ReserveFit, *, ax: Axes | None = None) -> Figure:
    """Draw the simulated total reserve, with its estimate and upper percentiles.

    The axis leaves out the most extreme 0.1% of the draws on each side.

    Parameters
    ----------
    fit : ReserveFit
        One cohort's fit, by a model that has draws.
    ax : Axes, optional
        Where to draw. Default: a new figure.
    """
    totals = fit.totals
    reserves = fit.predict()[:, -1] - totals["latest"]
    low, *marks, high = np.percentile(reserves, [0.1, *_MARKED, 99.9])
    ax = _style.styled(ax, _title(fit, "total reserve"), "Reserve", "Share of draws")
    shares = np.full(len(reserves), 1 / len(reserves))
    ax.hist(reserves, 60, range=(low, high), weights=shares, color=_style.MAIN, alpha=0.55)
    decimals = 0 if high - low > 100 else 2
    estimate = totals["reserve"]
    ax.axvline(estimate, color=_style.INK, label=f"Estimate {estimate:,.{decimals}f}")
    for level, mark, dashes in zip(_MARKED, marks, (":", "--", "-"), strict=True):
        label = f"{level:g}%: {mark:,.{decimals}f}"
        ax.axvline(mark, color=_style.ALERT, linestyle=dashes, linewidth=1.2, label=label)
    ax.locator_params(axis="x", nbins=6)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    _style.legend(ax)
    return _style.figure_of(ax)


def _title(fit: ReserveFit, what: str) -> str:
    name = _style.short(" / ".join(map(str, fit.cohort.values())))
    return f"{name}{': ' if name else ''}{fit.model} at {fit.valuation_date}, {what}"
