"""Building the 779 paid triangles of the CAS database, and taking their increments as of 1996."""

from typing import Any

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import path_of

CASES = grid(data=["clrd"])

SEGMENTS = ["LOB", "GRCODE"]


def read(data: str) -> Any:
    import pandas as pd

    columns = [*SEGMENTS, "AccidentYear", "DevelopmentYear", "CumPaidLoss"]
    return pd.read_csv(path_of(f"reserving/{data}.csv.gz"), usecols=columns)


@contestant("forepanel")
def ours(data: str) -> Trial:
    from forepanel.reserving import Triangle

    table = read(data)

    def run() -> Any:
        triangle = Triangle.from_long(
            table,
            measure="cumulative",
            origin="AccidentYear",
            eval_date="DevelopmentYear",
            value="CumPaidLoss",
            segments=SEGMENTS,
        )
        return triangle.as_of(1996).to_incremental().to_long()

    return Trial(run=run, score=lambda found: {"Paid": f"{found['value'].sum():,.0f}"})


@contestant("chainladder", peer="chainladder")
def chainladder(data: str) -> Trial:
    import chainladder as cl
    import numpy as np

    table = read(data)

    def run() -> Any:
        triangle = cl.Triangle(
            table,
            origin="AccidentYear",
            development="DevelopmentYear",
            columns="CumPaidLoss",
            index=SEGMENTS,
            cumulative=True,
        )
        return triangle[triangle.valuation < "1997"].cum_to_incr()

    return Trial(run=run, score=lambda found: {"Paid": f"{np.nansum(found.values):,.0f}"})


@contestant("ibnr", peer="ibnr")
def ibnr(data: str) -> Trial:
    import pandas as pd
    from ibnr import Triangle

    table = read(data)
    table = table[SEGMENTS].assign(
        origin_period=pd.to_datetime(table["AccidentYear"].astype(str)).dt.date,
        dev_lag=12 * (table["DevelopmentYear"] - table["AccidentYear"] + 1),
        eval_date=pd.to_datetime(table["DevelopmentYear"].astype(str) + "-12-31").dt.date,
        field="paid_loss",
        value=table["CumPaidLoss"].astype(float),
    )
    return Trial(
        run=lambda: Triangle.from_long(table).as_of("1996-12-31").to_incremental().execute(),
        score=lambda found: {"Paid": f"{found['value'].sum():,.0f}"},
    )
