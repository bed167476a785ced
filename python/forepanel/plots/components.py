"""One series of a neural forecaster, and the components of its medians."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel._breakdown import Breakdown
from forepanel.conformal._arrays import Floats, as_count
from forepanel.errors import OptionError
from forepanel.plots import _style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_REGRESSORS = 6
"""More share one panel."""


@dataclass(frozen=True)
class _Stretch:
    """The history or the forecast of one series."""

    times: list[Any]
    actual: Floats | None
    median: Floats
    band: tuple[Floats, Floats]
    parts: dict[str, Floats]


def draw_components(
    past: Breakdown | None, ahead: Breakdown | None, series_id: Any, history: int | None
) -> Figure:
    """What `plot_components` returns. At least one breakdown is given."""
    source = past or ahead
    assert source is not None
    ids = source.table[0][3]
    name = ids[0] if series_id is None else str(series_id)
    if name not in ids:
        raise OptionError(f"the model has no series {name}; see `series_ids_`")
    stretches = []
    count = None if history is None else as_count(history, "history")
    if ahead is not None:
        stretches.append((_stretch(ahead, ids.index(name), None), "Forecast", _style.ALERT))
        count = count or 10 * len(stretches[0][0].times)
    if past is not None:
        stretches.insert(0, (_stretch(past, ids.index(name), count), "One-step fit", _style.MAIN))

    titles = [
        title
        for title in stretches[0][0].parts
        if title == "Trend" or any(stretch.parts[title].any() for stretch, *_ in stretches)
    ]
    figure = _style.new_figure(8, 2.8 + 1.15 * len(titles))
    top, *axes = figure.subplots(
        1 + len(titles), sharex=True, height_ratios=[2] + [1] * len(titles)
    )
    _style.styled(top, _style.short(name), y=source.labels.target_col)
    for stretch, label, color in stretches:
        line: dict[str, Any] = {"color": color, "linewidth": 1.1}
        line["marker"] = "." if len(stretch.times) == 1 else ""
        if stretch.actual is None:
            top.fill_between(stretch.times, *stretch.band, color=color, alpha=0.2, linewidth=0)
        else:
            top.plot(stretch.times, stretch.actual, ".", color=_style.INK, ms=2.5, label="Actual")
        top.plot(stretch.times, stretch.median, label=label, **line)
        for ax, title in zip(axes, titles, strict=True):
            _style.styled(ax, title).plot(stretch.times, stretch.parts[title], **line)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    if not isinstance(stretches[0][0].times[0], int):
        _style.date_axis(axes[-1])
    return figure


def _stretch(breakdown: Breakdown, series: int, count: int | None) -> _Stretch:
    rows = np.flatnonzero(breakdown.table[0][2] == series)[-(count or 0) :]
    columns = {name: values[rows] for name, _, values, _ in breakdown.table}
    quantiles = list(columns.values())[-len(breakdown.levels) :]
    n_regressors = sum(_group(name) is None for name, _ in breakdown.terms)
    parts = {"Trend": columns["trend"]}
    for name, is_multiplicative in breakdown.terms:
        title = _group(name) or (
            "Regressors" if n_regressors > _MAX_REGRESSORS else f"Regressor: {name}"
        )
        values = columns[f"{'multiplicative' if is_multiplicative else 'additive'}:{name}"]
        parts[title] = parts.get(title, 0) + values
    parts["Own lags"] = columns["ar_component"]
    parts["Lagged regressors"] = columns["lagged_regressor_component"]
    times = breakdown.moments(columns["time"])
    band = quantiles[0], quantiles[-1]
    return _Stretch(times, columns.get("actual"), columns["prediction"], band, parts)


def _group(term: str) -> str | None:
    """The panel that a seasonal term or an event shares with its like."""
    kind, _, rest = term.partition(":")
    if kind == "seasonality" and rest:
        return f"Seasonality: {rest.rsplit(':', 2)[0]}"
    return "Events and holidays" if kind == "event" and rest else None
