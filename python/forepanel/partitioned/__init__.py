"""The main job on a panel that is split by series: on Spark, on Dask, or through a file.

An `engine` moves bytes between workers and knows nothing of forecasting. `tasks` holds what the
workers run, the same on every engine, and `run` what the driver does.
"""

from forepanel.partitioned.engine import Streamed, engine_for
from forepanel.partitioned.run import PartitionedRun, start

__all__ = ["PartitionedRun", "Streamed", "engine_for", "start"]
