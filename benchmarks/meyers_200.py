"""CSR and CCL on Meyers' 200 triangles, against his published totals and the outcomes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import path_of

CASES = grid(model=["meyers_csr", "meyers_ccl"])
SAMPLER = {"chains": 2, "iter_warmup": 500, "iter_sampling": 2500}


def squares(model: str) -> Iterator[tuple[str, Any, Any, float]]:
    """Each cohort's name, full square (floored at 1, as Meyers does), premium and his total."""
    results = pd.read_csv(path_of("reserving/meyers_results.csv"))
    results = results[results["model"] == model.removeprefix("meyers_")]
    for line, published in results.groupby("LOB"):
        rows = pd.read_csv(path_of(f"reserving/{line}_pos.csv.gz"))
        rows = rows.rename(columns=lambda name: name.split("_")[0])
        paid, reported = rows["CumPaidLoss"], rows["IncurLoss"] - rows["BulkLoss"]
        losses = (paid if model == "meyers_csr" else reported).clip(lower=1).to_numpy(float)
        premium = rows["EarnedPremNet"].to_numpy(float)
        for code, estimate in zip(published["GRCODE"], published["estimate"], strict=True):
            own = rows["GRCODE"] == code
            yield f"{line} {code}", losses[own].reshape(10, 10), premium[own][::10].copy(), estimate


@contestant("forepanel")
def ours(model: str) -> Trial:
    from forepanel import _core

    cohorts = list(squares(model))
    known = np.add.outer(np.arange(10), np.arange(10)) < 10

    def fit(name: str, square: Any, premium: Any, published: float) -> tuple[float, float, bool]:
        losses = np.where(known, square, np.nan)
        fitted = _core.fit_reserve(model, SAMPLER, losses, premium, cohort_name=name)
        totals = fitted.predict()[:, -1]
        percentile = 100 * np.mean(totals <= square[:, -1].sum())
        return totals.mean() / published - 1, percentile, fitted.diagnostics()["refits"] > 0

    def score(results: list[tuple[float, float, bool]]) -> dict[str, float | str]:
        errors, percentiles, refitted = np.transpose(results)
        expected = 100 * np.arange(1, len(results) + 1) / len(results)
        return {
            "Within 1%": f"{np.sum(np.abs(errors) <= 0.01)} of {len(results)}",
            "KS": float(np.abs(np.sort(percentiles) - expected).max()),
            "Refitted": int(refitted.sum()),
        }

    return Trial(lambda: [fit(*cohort) for cohort in cohorts], score, lambda: fit(*cohorts[0]))
