"""The geometry of the report's charts. A shape has a bounded number of points."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forepanel.report.axes import Axis, time_axis, value_axis
from forepanel.report.facts import ScoresAlong, at_level

if TYPE_CHECKING:
    from forepanel._excerpts import Excerpt

_MAX_STRETCHES = 300
_LONG_GAP = 5  # In usual steps: a weekend is no gap.


@dataclass
class Chart:
    """Shapes are a style and an SVG path, in a square of side 100 whose y points up."""

    x: Axis
    y: Axis
    shapes: list[tuple[str, str]] = field(default_factory=list)

    def line(self, style: str, x: NDArray[Any], y: NDArray[Any]) -> None:
        """A long line keeps the least and the greatest value of each stretch, so spikes stay."""
        known = np.isfinite(y)
        x, y = x[known], y[known]
        if len(y) > 2 * _MAX_STRETCHES:
            starts = _starts(len(y), _MAX_STRETCHES)
            parts = zip(starts, np.split(y, starts[1:]), strict=True)
            ends = [start + k for start, part in parts for k in (part.argmin(), part.argmax())]
            kept = sorted({0, *ends, len(y) - 1})
            x, y = x[kept], y[kept]
        steps = np.diff(x.astype(float))
        cuts: Any = []
        if steps.size:
            cuts = np.flatnonzero(steps > _LONG_GAP * np.sort(steps)[len(steps) * 3 // 4]) + 1
        pieces = zip(np.split(x, cuts), np.split(y, cuts), strict=True)
        path = "".join(f"M{self._points(*piece)}h0" for piece in pieces if len(piece[0]))
        self.shapes.append((f"line {style}{' dot' if len(y) == 1 else ''}", path))

    def band(self, style: str, x: NDArray[Any], lower: NDArray[Any], upper: NDArray[Any]) -> None:
        """A long band keeps the outer edge of each stretch."""
        if len(x) == 1:
            path = f"M{self._points(np.repeat(x, 2), np.append(lower, upper))}"
            self.shapes.append((f"bar {style}", path))
            return
        starts = _starts(len(x), _MAX_STRETCHES)
        lower, upper = np.minimum.reduceat(lower, starts), np.maximum.reduceat(upper, starts)
        x = np.append(x[starts[:-1]], x[-1])
        outline = self._points(np.append(x, x[::-1]), np.append(lower, upper[::-1]))
        self.shapes.append((f"band {style}", f"M{outline}Z"))

    def level(self, style: str, y: float) -> None:
        self.shapes.append((f"line aim {style}", f"M0 {self.y.place(y):g}H100"))

    def shade_from(self, x: Any) -> None:
        self.shapes.append(("shade", f"M{self.x.place(x):g} 0H100V100H{self.x.place(x):g}Z"))

    def _points(self, x: NDArray[Any], y: NDArray[Any]) -> str:
        pairs = zip(self.x.place(x).tolist(), self.y.place(y).tolist(), strict=True)
        return " ".join(f"{across:g},{up:g}" for across, up in pairs)


def fan(excerpt: Excerpt, levels: list[float]) -> Chart:
    """A series' history, then its forecast within its ranges."""
    past, future = excerpt.past, excerpt.future
    bounds = [[at_level(future, f"forecast-{end}-", x) for end in ("lo", "hi")] for x in levels]
    values = [past["target"], future["forecast"], *(end for pair in bounds for end in pair)]
    chart = Chart(
        time_axis(np.append(past["time"], future["time"])), value_axis(np.concatenate(values))
    )
    chart.shade_from(past["time"][-1] if len(past["time"]) else future["time"][0])
    for k, (lower, upper) in reversed(list(enumerate(bounds))):
        chart.band(f"range{k}", future["time"], lower, upper)
    chart.line("past", past["time"], past["target"])
    chart.line("ahead", future["time"], future["forecast"])
    return chart


def coverage(scores: ScoresAlong, levels: list[float]) -> Chart:
    """The share of actuals within each range, against its target."""
    lines = {
        f"level{k} {source}": (c[scores.key], at_level(c, "coverage_", level))
        for source, c in scores.pooled.items()
        for k, level in enumerate(levels)
    }
    chart = _chart(lines, [max(0, levels[0] / 100 - 0.1), 1], scores)
    for k, level in enumerate(levels):
        chart.level(f"level{k}", level / 100)
    return chart


def bias(scores: ScoresAlong) -> Chart:
    """How far the sum of the forecasts was above that of the actuals.

    The axis ends at 100%, or one collapse in demand would flatten all the rest.
    """
    lines = {f"level0 {source}": (c[scores.key], c["bias"]) for source, c in scores.pooled.items()}
    chart = _chart(lines, [-0.05, 0.05], scores)
    chart.level("past", 0)
    return chart


def _chart(
    lines: dict[str, tuple[NDArray[Any], NDArray[Any]]],
    at_least: list[float],
    scores: ScoresAlong,
) -> Chart:
    across = np.concatenate([columns[scores.key] for columns in scores.each.values()])
    values = np.concatenate([at_least, *(y for _, y in lines.values())])
    chart = Chart(time_axis(across), value_axis(np.clip(values, -1, 1), as_percent=True))
    if scores.key == "time" and "issued" in scores.each:
        chart.shade_from(scores.each["issued"]["time"].min())
    for style, (x, y) in lines.items():
        chart.line(style, x, y)
    return chart


def _starts(length: int, most: int) -> NDArray[np.int64]:
    """Where each of at most `most` even stretches begins."""
    count = min(length, most)
    return np.arange(count) * length // count
