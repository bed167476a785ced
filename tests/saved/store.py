"""Writes the stored files of the current format version, and what they forecast: `make saved`.

Once a version is released its folder never changes. With a folder as argument, this writes larger
runs there instead, as further seeds for the fuzzer. All data is generated.
"""

import json
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import forepanel as fp

HORIZON = 3
N_DAYS = 42
N_NEW = 2
START = date(2024, 1, 1)

_NETWORK = {
    "n_lags": 4,
    "n_forecasts": HORIZON,
    "quantiles": [0.1, 0.5, 0.9],
    "ar_layers": [3],
    "n_changepoints": 2,
    "weekly_fourier_order": 1,
    "max_steps": 20,
}
_OPTIONS = {
    "arima": {"q": 1, "d": 1, "P": 1, "extra_regressors": ["promo"]},
    "kalman": {"season_length": 7},
    "piecewise_linear": {"changepoints": 2, "events": {"promo": [0, 1]}},
    "pooled_smoothing": {"n_forecasts": HORIZON},
    "lag_boost": {"n_estimators": 2, "max_depth": 2, "min_samples_leaf": 5, "n_forecasts": HORIZON},
    "neural_panel": _NETWORK
    | {"future_regressors": {"promo": "additive"}, "lagged_regressors": {"visits": 2}},
    "lane_neural_panel": _NETWORK | {"embedding_dim": 2},
}
# These take the most room, and have files of their own.
_LARGE_MODELS = ("lag_boost", "neural_panel", "lane_neural_panel", "piecewise_linear", "mstl")
_TWINS = ("arima", "local_level", "optimized_theta")  # Each saves the state of another model.
_ROLES = {"known_future": ["promo"], "historical": ["visits"]}


def days(first, last, n_series=2):
    """Rows of the days from `first` up to `last`. The second series is sparse and starts late."""
    rows = []
    for k in range(n_series):
        for t in range(max(first, 5 * k), last):
            noise, promo = (t * t * 7 + k * 3) % 11, int(t % 5 == 0)
            y = noise * (noise > 7) if k == 1 else 20 + 3 * (t % 7) + noise + 6 * promo + t / 4
            rows.append((f"hub:{k}", START + timedelta(t), float(y), promo, 50 + noise, "north"))
    names = ["unique_id", "ds", "y", "promo", "visits", "region"]
    return pl.DataFrame(rows, schema=names, orient="row")


def plans(n_series=2):
    return days(N_DAYS, N_DAYS + N_NEW + HORIZON, n_series).select("unique_id", "ds", "promo")


def tables(saved):
    """What a loaded file must give again, as lists."""
    if isinstance(saved, fp.Run):
        found = {name: getattr(saved, name) for name in ("forecast", "totals", "leaderboard")}
    else:
        found = {"forecast": saved.predict(HORIZON, known_future=plans(), level=80)}
        saved.advance(days(N_DAYS, N_DAYS + N_NEW))
        found["advanced"] = saved.predict(HORIZON, known_future=plans(), level=80)
    return {
        name: {
            column.name: [float(f"{x:.6g}") for x in column.fill_null(np.nan)]
            if column.dtype.is_float()
            else column.cast(pl.String).to_list()
            for column in table
            if column.dtype.is_float() or (name == "forecast" and isinstance(saved, fp.Run))
        }
        for name, table in found.items()
    }


def _run(models, n_series=2, **options):
    return fp.forecast(
        days(7, N_DAYS, n_series),
        HORIZON,
        models=models,
        future=plans(n_series + 1),  # The last one has no history yet.
        group_cols=["region"],
        total_steps=2,
        **_ROLES,
        **options,
    )


def _forecaster(name, **options):
    roles = {f"{role}_covariates": names for role, names in _ROLES.items()}
    panel = fp.ForecastFrame.from_frame(days(0, N_DAYS).drop("region"), **roles)
    return fp.model(name, **_OPTIONS.get(name, {}), **options).fit(panel)


def store():
    objects = {name: _forecaster(name) for name in fp.list_models()}
    models = [name for name in fp.list_models() if name not in _LARGE_MODELS + _TWINS]
    objects["run"] = _run(models, cutoffs=[START + timedelta(N_DAYS - k) for k in (7, 4)])
    version = int.from_bytes(objects["run"]._to_saved().to_bytes()[8:12], "little")
    folder = Path(__file__).parent / f"v{version}"
    folder.mkdir(exist_ok=True)
    lines = []
    for name, saved in objects.items():
        saved.save(folder / f"{name}.fpl")
        lines.append(json.dumps([name, tables(saved)], separators=(",", ":")) + "\n")
    (folder / "expected.jsonl").write_text("".join(lines))


def store_seeds(folder):
    folder.mkdir(parents=True, exist_ok=True)
    _run(["naive", "neural_panel", "lane_neural_panel"], n_series=4).save(folder / "shared.fpl")
    _run([], n_series=8, country="US").save(folder / "default.fpl")
    holidays = {"country_holidays": "US", "growth": "logistic", "cap": 99}
    _forecaster("piecewise_linear", **holidays).save(folder / "holidays.fpl")
    _forecaster("lag_boost", recursive=False).save(folder / "direct.fpl")
    _run(["ets"], level=[50]).save(folder / "single.fpl")


if __name__ == "__main__":
    store_seeds(Path(sys.argv[1])) if len(sys.argv) > 1 else store()
