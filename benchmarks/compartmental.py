"""Effective draws per CPU second of the compartmental model, against ibnr with Stan."""

import os
import time
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid
from benchmarks.meyers import figures, insurer

CASES = grid(variant=["gaussian", "lognormal"])


@contestant("forepanel")
def ours(variant: str) -> Trial:
    from forepanel import reserving

    triangle = reserving.Triangle.from_long(insurer(), measure="cumulative")

    def run() -> tuple[Any, float]:
        started = time.process_time()
        fit = reserving.fit("compartmental", triangle, variant=variant)
        return fit, time.process_time() - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        shown = {
            "Total": fit.predict()[:, -1],
            "kp": np.asarray(fit.parameters["kp"]),
            "Paid sigma": np.asarray(fit.parameters["sigma_paid"]),
        }
        return figures(fit.convergence()["min_ess_bulk"], seconds, shown)

    return Trial(run, score)


@contestant("ibnr", peer="ibnr")
def theirs(variant: str) -> Trial:
    from ibnr import Triangle, gallery

    triangle = Triangle.from_long(insurer(), measure="cumulative")

    def run() -> tuple[Any, float]:
        # One chain, at forepanel's acceptance rate rather than ibnr's slower 0.99. Only Stan's own
        # process counts towards the rate.
        started = sum(os.times()[2:4])
        fit = gallery.fit(
            "compartmental", triangle, variant=variant, chains=1, target_accept=0.9, seed=1
        )
        return fit, sum(os.times()[2:4]) - started

    def score(result: tuple[Any, float]) -> dict[str, float | str]:
        fit, seconds = result
        draws = fit.idata_.posterior
        shown = {
            "Total": fit.predict(seed=1).samples[:, -1],
            "kp": np.exp(0.1 * draws["b_okp"].to_numpy()),
            "Paid sigma": draws["sigma_paid"].to_numpy(),
        }
        return figures(fit.convergence()["min_ess_bulk"], seconds, shown)

    return Trial(run, score, warm_up=gallery.get("compartmental").precompile)
