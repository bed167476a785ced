"""Mack's reserves and standard errors for the 779 paid triangles of the CAS database."""

import warnings
from typing import Any

from benchmarks.harness import Trial, contestant, grid
from benchmarks.triangles import SEGMENTS, read

CASES = grid(data=["clrd"])


@contestant("forepanel")
def ours(data: str) -> Trial:
    from forepanel import reserving

    triangle = reserving.Triangle.from_long(
        read(data),
        measure="cumulative",
        origin="AccidentYear",
        eval_date="DevelopmentYear",
        value="CumPaidLoss",
        segments=SEGMENTS,
    )
    return Trial(run=lambda: reserving.fit_all("mack", triangle).reserves)


@contestant("chainladder", peer="chainladder")
def chainladder(data: str) -> Trial:
    import chainladder as cl

    warnings.simplefilter("ignore")
    triangle = cl.Triangle(
        read(data),
        origin="AccidentYear",
        development="DevelopmentYear",
        columns="CumPaidLoss",
        index=SEGMENTS,
        cumulative=True,
    )

    def run() -> Any:
        fitted = cl.MackChainladder().fit(triangle)
        return fitted.summary_, fitted.total_mack_std_err_

    return Trial(run=run)
