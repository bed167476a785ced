"""The memory that a neural fit adds to a process that holds a large panel. Needs Linux."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid

CASES = grid(shape=["2000x5000", "200000x50"])


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


@contestant("forepanel")
def ours(shape: str) -> Trial:
    import forepanel as fp

    n_series, length = map(int, shape.split("x"))
    ids, times = np.divmod(np.arange(n_series * length), length)
    y = 10 + np.sin(2 * np.pi * times / 12) + np.random.default_rng(0).normal(size=len(ids))
    frame = fp.ForecastFrame.from_frame(pd.DataFrame({"unique_id": ids, "ds": times, "y": y}))
    panel = y.nbytes / 1e6

    def added_by_fit() -> float:
        ctypes.CDLL(None).malloc_trim(0)  # Else the fit would reuse freed memory unseen.
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
        before = megabytes("VmRSS")
        fp.NeuralPanelForecaster(n_forecasts=12).fit(frame)
        return megabytes("VmHWM") - before

    def score(added: float) -> dict[str, str]:
        sizes = {"panel": panel, "added by the fit": added, "limit": 50 + 3 * panel}
        return {name: f"{size:,.0f} MB" for name, size in sizes.items()}

    return Trial(run=added_by_fit, score=score, warm_up=lambda: None)
