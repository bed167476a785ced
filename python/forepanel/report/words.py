"""Numbers, names and times as a reader would write them. Each has a bounded length."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from forepanel.plots._style import short

NOTHING = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

# Control characters, and the marks that would reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

MODELS = {
    "combination": "A weighted blend of the models",
    "naive": "Repeats the last value",
    "seasonal_naive": "Repeats the last season",
    "theta": "Smoothed level with a gentle trend",
    "optimized_theta": "Smoothed level with a tuned trend",
    "damped_ets": "Smoothing with a trend that levels off",
    "ets": "Smoothed level, trend and season",
    "pooled_smoothing": "Smoothing tuned on all series together",
    "seasonal_ar": "Regression on recent and seasonal values",
    "auto_arima": "Carries recent changes and errors forward",
    "mstl": "Separates the seasons from the trend",
    "neural_panel": "One neural network for all series",
    "linear_panel": "One regression on recent values for all series",
    "lag_boost": "Decision trees on recent values",
    "tsb": "How often demand comes, times its size",
    "croston_sba": "Size of demand over the time between",
}


def name(text: Any, limit: int = 60) -> str:
    """The user's text on one line."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", short(text, limit))


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits."""
    if not math.isfinite(value):
        return NOTHING
    if value == 0:
        return "0"
    if 1e-4 <= abs(value) < 1e12:
        decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
        return f"{value:,.{decimals}f}".replace("-", MINUS)
    return f"{value:.{digits}g}".replace("-", MINUS)


def percent(share: float, *, signed: bool = False) -> str:
    """Whole points, with a decimal where rounding would mislead."""
    if not math.isfinite(share):
        return NOTHING
    size = abs(100 * share)
    if size < 0.05:
        return "0%"
    text = f"{size:.1f}" if size < 9.95 or 99 < size < 99.95 else number(size, 2)
    return f"{MINUS if share < 0 else '+' if signed else ''}{text}%"


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def moment(time: Any, parts: str = "dmyh") -> str:
    """The day, month, year and hour of a time, as far as `parts` names them. Midnight is silent."""
    if not isinstance(time, np.datetime64):
        return f"step {time}"
    date, clock = str(time.astype("datetime64[s]")).split("T")
    year, month, day = date.rsplit("-", 2)
    hour = "" if clock == "00:00:00" else clock.removesuffix(":00")
    texts = {"d": str(int(day)), "m": MONTHS[int(month) - 1], "y": year, "h": hour}
    return " ".join(filter(None, (texts[part] for part in parts)))
