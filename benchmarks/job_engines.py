"""The main job on one machine and on two local workers, beside statsforecast on those engines.

Each reads a Parquet file and counts the rows of its forecast. Only the wall time includes the
workers. forepanel also backtests and calibrates; statsforecast only fits and forecasts.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks._generated import HORIZON, write_panel
from benchmarks.harness import Trial, contestant, grid

CASES = [
    *grid(models=["preset"], series=[100_000], engine=["none", "dask", "spark"]),
    *grid(models=["ets", "theta"], series=[20_000], engine=["dask", "spark"]),
]
PEER_SERIES = {"ets": 400, "theta": 2000}


def _reader(engine: str) -> tuple[Callable[[Path], Any], Callable[[Any], int]]:
    """Start an engine. Returns how it reads a file, and how it counts the rows of a result."""
    if engine == "none":
        import polars as pl

        return pl.read_parquet, len
    if engine == "dask":
        import dask.dataframe as dd
        from distributed import Client

        client = Client(
            n_workers=2,
            silence_logs=logging.ERROR,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
        )

        def read(path: Path) -> Any:
            client.wait_for_workers(2)
            return dd.read_parquet(path, split_row_groups=4)

        return read, lambda result: len(result.compute())
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    builder = builder.config("spark.sql.shuffle.partitions", "4")
    session = builder.config("spark.driver.memory", "4g").getOrCreate()
    return lambda path: session.read.parquet(str(path)), lambda result: result.count()


def _trial(
    engine: str, series: int, few: int, forecast: Callable[[Any], Any], share: float
) -> Trial:
    read, count = _reader(engine)
    scratch = tempfile.TemporaryDirectory()
    files = {n: write_panel(Path(scratch.name, f"{n}.parquet"), n) for n in (series, few)}

    def run(n_series: int = series) -> None:
        assert scratch  # It lives as long as this function.
        assert count(forecast(read(files[n_series]))) == n_series * HORIZON

    return Trial(run=run, warm_up=lambda: run(few), share=share)


@contestant("forepanel")
def ours(models: str, series: int, engine: str) -> Trial:
    import forepanel as fp

    chosen = [] if models == "preset" else [models]
    return _trial(
        engine,
        series,
        3500 if models == "preset" else 20,
        lambda data: fp.forecast(data, HORIZON, preset="fast", models=chosen).forecast,
        1,
    )


@contestant("statsforecast", peer="statsforecast")
def theirs(models: str, series: int, engine: str) -> Trial | None:
    if models == "preset":
        return None
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, Theta

    peer = StatsForecast([{"ets": AutoETS, "theta": Theta}[models](season_length=12)], freq="MS")

    def forecast(data: Any) -> Any:
        shared = data.repartition(npartitions=4) if engine == "dask" else data.repartition(4)
        return peer.forecast(df=shared, h=HORIZON, level=[80, 95])

    return _trial(engine, PEER_SERIES[models], 20, forecast, PEER_SERIES[models] / series)
