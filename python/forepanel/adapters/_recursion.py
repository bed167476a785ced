"""The recursive forecasts of an ``MLForecast``, from arrays.

The library's own transforms compute the features, and its model predicts. Its ``predict`` takes a
long frame and one origin, and builds several frames at each step; this builds one, for any origins.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel.conformal._arrays import Floats

if TYPE_CHECKING:
    from forepanel.adapters._rows import Histories


def is_plain(mlf: Any) -> bool:
    """Whether `mlf` is recursive, and takes the features of each series from that series alone."""
    ts, (model,) = mlf.ts, mlf.models_.values()
    try:
        on_arrays = import_module("mlforecast.target_transforms")._BaseGroupedArrayTargetTransform
        return (
            ts.max_horizon is None
            and not ts._get_pooled_tfms()
            and all(isinstance(each, on_arrays) for each in ts.target_transforms or ())
            and not type(model).__module__.startswith("catboost")  # It cannot read Polars.
        )
    except AttributeError:  # Another version of the library.
        return False


def forecast(mlf: Any, histories: Histories, horizon: int, exog_features: Sequence[str]) -> Floats:
    """(histories, horizon) by the one model of `mlf`, which `is_plain`."""
    from utilsforecast.processing import offset_times, to_numpy

    grouped = import_module("mlforecast.grouped_array").GroupedArray
    ts, (model,) = mlf.ts, mlf.models_.values()
    transforms, scalers = copy.deepcopy((ts.transforms, ts.target_transforms or []))
    values = grouped(histories.values(), _offsets(histories.lengths))
    for scaler in scalers:
        values = scaler.fit_transform(values)
    # Some transforms keep a state, which only a whole pass sets up.
    values.apply_transforms({k: v for k, v in transforms.items() if hasattr(v, "update")})

    latest = histories.latest().to_native()
    times, is_pandas = latest[ts.time_col], hasattr(latest, "iloc")
    if is_pandas:
        import pandas as pd

        times = pd.Index(times)

    def columns_of(frame: Any, names: Sequence[str]) -> dict[str, Any]:
        return {name: frame[name].array if is_pandas else frame[name] for name in names}

    features = columns_of(latest, ts.static_features_.columns)
    known = {}
    if exog_features:
        known = columns_of(histories.future(horizon, exog_features).to_native(), exog_features)
    forecasts = np.empty((len(latest), horizon))
    for step in range(horizon):
        features |= {name: column[step::horizon] for name, column in known.items()}
        features |= values.apply_transforms(transforms, updates_only=True)
        if ts.date_features:
            times = offset_times(times, ts.freq, 1)
        for feature in ts.date_features:
            features |= ts._compute_date_feature(times, feature)
        rows = type(latest)({name: features[name] for name in ts.features_order_})
        forecasts[:, step] = model.predict(to_numpy(rows) if ts.as_numpy else rows)
        values = values.append(forecasts[:, step].copy())

    result = grouped(forecasts.ravel(), _offsets(np.full(len(forecasts), horizon)))
    for scaler in reversed(scalers):
        result = scaler.inverse_transform(result)
    return np.reshape(result.data, forecasts.shape)


def _offsets(lengths: Any) -> Any:
    return np.append(0, np.cumsum(lengths)).astype(np.int32)
