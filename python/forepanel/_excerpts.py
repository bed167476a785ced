"""The few series of a run that a picture shows, without converting the others' history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from forepanel.run import Run


@dataclass(frozen=True)
class Excerpt:
    """The end of one series and its forecast, under the core's column names."""

    id: str
    past: dict[str, NDArray[Any]]
    future: dict[str, NDArray[Any]]


def steps_shown(run: Run) -> int:
    """How much history puts a forecast in its context."""
    return int(max(5 * run.summary["horizon"], 3 * run._run.history.calendar.season_length, 30))


def highest(values: NDArray[Any], count: int) -> list[int]:
    """The positions of the highest values, in falling order. Ties keep theirs; NaN is left out."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) > count:
        known = known[values[known] >= np.partition(values[known], -count)[-count]]
    return list(known[np.argsort(-values[known], kind="stable")[:count]].tolist())


def largest(run: Run, count: int, history: int) -> list[int]:
    """The series with the largest total absolute value in their last `history` steps."""
    return highest(run._run.history.keep_last(history).volumes(), count)


def excerpts(run: Run, positions: Sequence[int], history: int) -> list[Excerpt]:
    """The last `history` steps and the forecast of the series at some positions."""
    horizon = run.summary["horizon"]
    (_, _, _, ids), *forecast = run._run.forecast()
    places = {name: place for place, name in enumerate(ids)}
    found = []
    for i in positions:
        (_, _, _, (own,)), *rows = run._run.history.select([i]).keep_last(history).to_table()[:3]
        past = {name: values for name, _, values, _ in rows}
        first = places[own] * horizon  # Series without history have forecasts too.
        future = {name: column[first:][:horizon].copy() for name, _, column, _ in forecast}
        for part in (past, future):
            part["time"] = on_the_clock(run, part["time"])
        found.append(Excerpt(own, past, future))
    return found


def on_the_clock(run: Run, times: NDArray[np.int64]) -> NDArray[Any]:
    """The core's times as the user's clock shows them."""
    labels = run._labels
    if "Int" in labels.time_type:
        return times
    if labels.time_zone and run._run.history.calendar.is_utc and times.size:
        times = times + labels.utc_offsets(times)
    return times.view("datetime64[us]")
