"""The same work by other libraries. Each comes with the share of the rows that it covers."""

import warnings
from typing import Any

import numpy as np

from benchmarks._features import in_python
from benchmarks._features.in_python import Work
from benchmarks._features.inputs import HORIZON, SEASON, loss_frame, panel_frame

Shared = tuple[Work | None, float]


def _sample(matrix: Any, most: int | None) -> tuple[Any, float]:
    """The rows are drawn alike, so the first ones are a random sample."""
    return matrix[:most], len(matrix[:most]) / len(matrix)


def statsforecast(kind: str, matrix: Any, name: str = "") -> Shared:
    """In one process, which is its fastest setting in CPU time."""
    from statsforecast import StatsForecast, models

    known = {
        "naive": (models.Naive(), None),
        "seasonal_naive": (models.SeasonalNaive(SEASON), None),
        "historic_mean": (models.HistoricAverage(), None),
        "theta": (models.Theta(SEASON), 50),
        "optimized_theta": (models.OptimizedTheta(SEASON), 20),
        "croston_sba": (models.CrostonSBA(), None),
        "tsb": (models.TSB(0.1, 0.1), None),
        "ets": (models.AutoETS(SEASON), 5),
        "mstl": (models.MSTL(SEASON), 10),
        "auto_arima": (models.AutoARIMA(season_length=SEASON, approximation=True), 2),
    }
    if name not in known:
        return None, 1
    model, most = known[name]
    matrix, share = _sample(matrix, most)
    rows, engine = panel_frame(matrix), StatsForecast([model], freq="D")
    return lambda: engine.forecast(df=rows, h=HORIZON), share


def conformalforecast(kind: str, matrix: Any, *name: str) -> Shared:
    import conformalforecast.diagnostics

    most = {("aci",): 200, ("agaci",): 200, ("spci",): 1}.get(name)
    matrix, share = _sample(matrix, most)
    return getattr(in_python, kind)(conformalforecast, matrix, *name), share


def scoringrules(kind: str, matrix: Any) -> Shared:
    from scoringrules import crps_ensemble

    ones = np.ones(len(matrix))
    return lambda: crps_ensemble(ones, np.sort(matrix), sorted_ensemble=True, backend="numba"), 1


def chainladder(kind: str, matrix: Any, name: str = "") -> Shared:
    import chainladder as cl

    warnings.simplefilter("ignore")
    rows = loss_frame(matrix)
    columns = {"origin": "origin", "development": "valuation", "columns": list(rows.columns[3:])}

    def build() -> Any:
        return cl.Triangle(rows, index="company", cumulative=True, **columns)

    paid, premium = build()["paid_loss"], build()["earned_premium"].latest_diagonal
    return {
        "": build,
        "chain_ladder": lambda: cl.Chainladder().fit(paid).ibnr_,
        "mack": lambda: cl.MackChainladder().fit(paid).summary_,
        "bornhuetter_ferguson": lambda: cl.BornhuetterFerguson(0.7).fit(paid, None, premium).ibnr_,
        "cape_cod": lambda: cl.CapeCod().fit(paid, None, premium).ibnr_,
        "clark": lambda: (
            cl.Chainladder().fit(cl.ClarkLDF().fit_transform(paid, sample_weight=premium)).ibnr_
        ),
    }.get(name), 1
