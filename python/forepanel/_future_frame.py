"""The rows to be forecast, as a frame in which to fill in the known-future covariates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._holidays import check_holiday_names
from forepanel.errors import OptionError
from forepanel.frame import ForecastFrame


def future_frame(
    model: _core.Model,
    data: Any,
    periods: int,
    *,
    include_history: bool,
    future_covariates: Mapping[str, Any] | None,
) -> Any:
    """What `make_future_dataframe` returns."""
    frame = data if isinstance(data, ForecastFrame) else ForecastFrame.from_frame(data)
    labels = frame._labels
    own_names = labels.names
    check_holiday_names(model.options(), own_names)
    with labels.errors():
        table = _core.future_table(model, frame._panel, periods, include_history)
    keys = [(name, *rest) for name, (_, *rest) in zip(labels.keys, table, strict=False) if name]
    others = {column[0]: column for column in table[3:]}
    series = table[0][2]
    ends = np.cumsum(np.bincount(series))
    for name, given in (future_covariates or {}).items():
        if name in own_names:
            raise OptionError(f"{name!r} is the id, time or target, so it is no future covariate")
        values = others.setdefault(name, (name, "real", np.full(len(series), np.nan), []))[2]
        for i, numbers in _by_series(name, given, frame.series_ids, periods).items():
            values[ends[i] - periods : ends[i]] = numbers
    columns: list[Any] = [*keys, *others.values()]
    return labels.to_frame(columns, is_utc=frame._panel.calendar.is_utc, rename=False)


def _by_series(
    name: str, given: Any, ids: list[Any], periods: int
) -> dict[int, NDArray[np.float64]]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(range(len(ids)), _numbers(repr(name), given, periods))
    positions = {str(series): i for i, series in enumerate(ids)}
    if unknown := [series for series in given if str(series) not in positions]:
        raise OptionError(f"future covariate {name!r} names series {unknown[0]}, which is unknown")
    return {
        positions[str(series)]: _numbers(f"{name!r} of series {series}", values, periods)
        for series, values in given.items()
    }


def _numbers(what: str, values: Any, periods: int) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise OptionError(f"future covariate {what} holds something other than numbers") from None
    if numbers.shape != (periods,):
        raise OptionError(
            f"future covariate {what} needs a list of {periods} values, one for each period; "
            f"got shape {numbers.shape}"
        )
    return numbers
