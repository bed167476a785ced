"""Ten million CSV rows from a file to a checked panel, with the columns and formats inferred."""

import atexit
import tempfile
from pathlib import Path

from benchmarks.harness import Trial, contestant, grid

CASES = grid(header=["unique_id,ds,y", "sku,date,sales"])

N_SERIES = 10_000
N_DAYS = 1_000


def write_file(header: str) -> Path:
    import numpy as np
    import polars as pl

    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    path = Path(folder.name) / "sales.csv"
    row = pl.int_range(N_SERIES * N_DAYS, eager=True)
    columns = [
        "S" + (row // N_DAYS).cast(pl.String),
        (row % N_DAYS + 19_000).cast(pl.Date),
        np.random.default_rng(0).uniform(0, 1000, len(row)).round(2),
    ]
    pl.DataFrame(dict(zip(header.split(","), columns, strict=True))).write_csv(path)
    return path


@contestant("forepanel")
def ours(header: str) -> Trial:
    from forepanel import ForecastFrame
    from forepanel._files import read_table

    path = write_file(header)

    def read() -> ForecastFrame:
        table = read_table(path)
        found = table.columns
        return ForecastFrame.from_frame(
            table.frame, series_id_col=found.id, timestamp_col=found.time, target_col=found.target
        )

    return Trial(run=read)


@contestant("polars.read_csv (dates left as text)")
def polars(header: str) -> Trial:
    import polars as pl

    path = write_file(header)
    return Trial(run=lambda: pl.read_csv(path))
