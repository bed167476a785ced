"""Axes: round ticks, and places as percentages of a chart's width or height."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forepanel.report import words

_MAX_TICKS = 5
_LARGEST = 1e300  # Spans and round ends stay finite.
_SUFFIXES = ((1e9, "bn"), (1e6, "M"), (1e3, "k"))

# A unit, round numbers of it, and the parts of a time that a label needs.
_CALENDAR = (
    ("s", (1, 5, 15, 30), "h"),
    ("m", (1, 5, 15, 30), "h"),
    ("h", (1, 3, 6, 12), "h"),
    ("D", (1, 2, 3, 7, 14, 21), "dm"),
    ("M", (1, 2, 3, 6), "my"),
    ("Y", tuple(k * 10**power for power in range(6) for k in (1, 2, 5)), "y"),
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: dict[float, str]

    def place(self, values: Any) -> Any:
        """From 0 at the low end to 100 at the high one."""
        inside = np.clip(np.asarray(values).astype(float), self.low, self.high)
        return np.round((inside - self.low) / (self.high - self.low) * 100, 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(float(self.place(value)), label) for value, label in self.labels.items()]


def value_axis(values: Any, *, as_percent: bool = False) -> Axis:
    """An axis that holds the finite values, and ends on round ones."""
    finite = np.clip(np.asarray(values)[np.isfinite(values)], -_LARGEST, _LARGEST)
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if high - low <= max(1e-9 * abs(high), 1 / _LARGEST):
        margin = abs(high) / 10 if abs(high) > 1 / _LARGEST else 1
        low, high = low - (margin if low else 0), high + margin
    step = _round_step((high - low) / _MAX_TICKS)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [k * step for k in range(first, last + 1)]
    size = max(-ticks[0], ticks[-1])
    unit, suffix = next(((u, s) for u, s in _SUFFIXES if 10 * u <= size < 1e13), (1, ""))
    if as_percent:
        unit, suffix = 0.01, "%"
    labels = {t: f"{t / unit:,.10g}{suffix if t or as_percent else ''}" for t in ticks}
    return Axis(ticks[0], ticks[-1], {t: s.replace("-", words.MINUS) for t, s in labels.items()})


def time_axis(times: NDArray[Any]) -> Axis:
    """An axis from the first to the last of some dates or integers."""
    first, last = times.min(), times.max()
    low, high = float(first.astype(float)), float(last.astype(float))
    if low == high:
        margin = max(1, abs(low) / 1e6)
        return Axis(low - margin, low + margin, {low: words.moment(first).removeprefix("step ")})
    if times.dtype.kind != "M":
        step = int(_round_step(max(1, (high - low) / _MAX_TICKS)))
        ticks = range(-(-int(first) // step) * step, int(last) + 1, step)
        return Axis(low, high, {t: f"{t:,}".replace("-", words.MINUS) for t in ticks})
    for unit, steps, parts in _CALENDAR:
        kind = f"datetime64[{unit}]"
        if unit in "smh" and (times == times.astype("datetime64[D]")).all():
            continue
        start = int((first - np.timedelta64(1, "us")).astype(kind).astype(np.int64)) + 1
        end = int(last.astype(kind).astype(np.int64))
        most = _MAX_TICKS - (unit == "M")  # Its labels are the widest.
        if step := next((s for s in steps if end - start < s * most), 0):
            moments = np.arange(-(-start // step) * step, end + 1, step).astype(kind)
            labels = {
                float(t.astype(float)): words.moment(t, parts) or words.moment(t, "dm")
                for t in moments.astype(times.dtype)
            }
            return Axis(low, high, labels)
    return Axis(low, high, {})


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(k * power for k in (1, 2, 5, 10) if k * power >= least * (1 - 1e-9))
