"""Effective draws per CPU second of ODP and Bayesian Clark, against ibnr with Stan."""

import datetime as dt
import os
import time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import path_of
from benchmarks.meyers import figures

#: For each model, the parameters that ibnr samples. The first is shown.
SAMPLED = {
    "england_verrall_odp": ["c", "r_alpha", "r_beta"],
    "clark_growth_curve": ["logelr", "omega", "theta"],
}
CASES = grid(model=list(SAMPLED))


def taylor_ashe() -> pd.DataFrame:
    """The triangle of Taylor and Ashe with Clark's premium, as a long table."""
    rows = pd.read_csv(path_of("reserving/genins.csv"))
    keys = {
        "origin_period": [dt.date(year, 1, 1) for year in rows["origin"]],
        "dev_lag": 12 * (rows["development"] - rows["origin"] + 1),
        "eval_date": [dt.date(year, 12, 31) for year in rows["development"]],
    }
    fields = {"paid_loss": rows["values"], "earned_premium": 1e7 + 4e5 * (rows["origin"] - 2001)}
    return pd.DataFrame(keys | fields).melt(list(keys), var_name="field").astype({"value": float})


@contestant("forepanel")
def ours(model: str) -> Trial:
    from forepanel import reserving

    triangle = reserving.Triangle.from_long(taylor_ashe(), measure="cumulative")

    def run() -> tuple[Any, float]:
        started = time.process_time()
        return reserving.fit(model, triangle), time.process_time() - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        shown = {
            "Total, millions": fit.predict()[:, -1] / 1e6,
            "Log level": np.asarray(fit.parameters[SAMPLED[model][0]]),
        }
        return figures(fit.convergence()["min_ess_bulk"], seconds, shown)

    return Trial(run, score)


@contestant("ibnr", peer="ibnr")
def theirs(model: str) -> Trial:
    import arviz
    from ibnr import Triangle, gallery

    triangle = Triangle.from_long(taylor_ashe(), measure="cumulative")

    def run() -> tuple[Any, float]:
        # Only Stan's own processes count towards the rate, not ibnr's reading of their output.
        started = sum(os.times()[2:4])
        return gallery.fit(model, triangle, seed=1), sum(os.times()[2:4]) - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        names = SAMPLED[model]
        ess = arviz.ess(fit.idata_, var_names=names)
        shown = {
            "Total, millions": fit.predict(seed=1).samples[:, -1] / 1e6,
            "Log level": fit.idata_.posterior[names[0]].to_numpy(),
        }
        return figures(min(float(ess[name].min()) for name in names), seconds, shown)

    return Trial(run, score, warm_up=gallery.get(model).precompile)
