"""The main job's coverage on BART, pooled over the monthly origins of 2015 to 2018.

``--set every=5`` keeps one origin in five. A number prime to 12 visits every month of the year.
"""

from typing import Any

import pandas as pd

from benchmarks._job import job_trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import dated_splits

CASES = grid(data=["bart_od_monthly"])


@contestant("forepanel")
def ours(data: str, series: int | None = None, every: int = 1, **options: Any) -> Trial:
    origins = pd.date_range("2015-01-01", "2018-12-01", freq="MS")[::every]
    return job_trial(dated_splits(data, origins, series), options)
