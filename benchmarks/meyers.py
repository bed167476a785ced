"""Effective draws per CPU second of Meyers' CSR and CCL, against ibnr with Stan."""

import datetime as dt
import os
import time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import path_of

CASES = grid(model=["meyers_csr", "meyers_ccl"])


def insurer() -> pd.DataFrame:
    """Meyers' illustrative insurer as of 1997, as a long table."""
    rows = pd.read_csv(path_of("reserving/comauto_pos.csv.gz"))
    rows = rows[(rows["GRCODE"] == 353) & (rows["DevelopmentYear"] <= 1997)]
    keys = {
        "origin_period": [dt.date(year, 1, 1) for year in rows["AccidentYear"]],
        "dev_lag": 12 * rows["DevelopmentLag"],
        "eval_date": [dt.date(year, 12, 31) for year in rows["DevelopmentYear"]],
    }
    fields = {
        "paid_loss": rows["CumPaidLoss_C"],
        "reported_loss": rows["IncurLoss_C"] - rows["BulkLoss_C"],
        "earned_premium": rows["EarnedPremNet_C"],
    }
    return pd.DataFrame(keys | fields).melt(list(keys), var_name="field").astype({"value": float})


def figures(ess: float, seconds: float, draws: dict[str, Any]) -> dict[str, float | str]:
    """The rate, and each quantity's posterior mean with its standard deviation."""
    moments = {name: f"{np.mean(x):.5g} ({np.std(x):.3g})" for name, x in draws.items()}
    return {"Bulk ESS": round(ess), "ESS per CPU second": round(ess / seconds), **moments}


def link_of(model: str) -> str:
    return "gamma" if model == "meyers_csr" else "rho"


@contestant("forepanel")
def ours(model: str) -> Trial:
    from forepanel import reserving

    triangle = reserving.Triangle.from_long(insurer(), measure="cumulative")

    def run() -> tuple[Any, float]:
        started = time.process_time()
        return reserving.fit(model, triangle), time.process_time() - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        draws = fit.parameters
        shown = {
            "Total": np.asarray(fit.predict())[:, -1],
            "Gamma or rho": np.asarray(draws[link_of(model)]),
            "Last sigma": np.asarray(draws["sigma[10]"]),
        }
        return figures(fit.convergence()["min_ess_bulk"], seconds, shown)

    return Trial(run, score)


@contestant("ibnr", peer="ibnr")
def theirs(model: str) -> Trial:
    import arviz
    from ibnr import Triangle, gallery

    triangle = Triangle.from_long(insurer(), measure="cumulative")

    def run() -> tuple[Any, float]:
        # Only Stan's own processes count towards the rate, not ibnr's reading of their output.
        started = sum(os.times()[2:4])
        return gallery.fit(model, triangle, seed=1), sum(os.times()[2:4]) - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        judged = ["logelr", "r_alpha", "r_beta", "sig", link_of(model)]
        ess = arviz.ess(fit.idata_, var_names=judged)
        draws = fit.idata_.posterior
        shown = {
            "Total": fit.predict(seed=1).samples[:, -1],
            "Gamma or rho": draws[link_of(model)].to_numpy(),
            "Last sigma": draws["sig"].to_numpy()[..., -1],
        }
        return figures(min(float(ess[name].min()) for name in judged), seconds, shown)

    return Trial(run, score, warm_up=gallery.get(model).precompile)
