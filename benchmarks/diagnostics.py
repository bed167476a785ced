"""The diagnostics of intervals against conformalforecast."""

from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.harness import Trial, contestant, grid

FUNCTIONS = [
    "marginal_coverage",
    "coverage_by_series",
    "coverage_by_horizon",
    "coverage_per_cell",
    "rolling_coverage",
    "coverage_by_group",
    "coverage_by_magnitude_bin",
    "mean_interval_width",
    "winkler_score",
    "pinball_loss",
    "coverage_width_summary",
]
CASES = grid(function=FUNCTIONS, shape=["8x30x24", "1000x200x24"])


def trial(library: ModuleType, function: str, shape: str) -> Trial:
    rng = np.random.default_rng(0)
    points = rng.standard_normal(tuple(map(int, shape.split("x"))))
    truths = points + rng.standard_normal(points.shape)
    intervals = np.stack([points - 1.645, points + 1.645], axis=-1)
    arguments = {
        "rolling_coverage": (intervals, truths, 10),
        "coverage_by_group": (intervals, truths, rng.integers(0, 7, points.shape)),
        "mean_interval_width": (intervals,),
        "winkler_score": (intervals, truths, 0.1),
        "pinball_loss": (points, truths, 0.9),
        "coverage_width_summary": (intervals, truths, 0.1),
    }.get(function, (intervals, truths))

    def score(result: Any) -> dict[str, float]:
        parts = result.values() if isinstance(result, dict) else [result]
        return {"Checksum": float(sum(np.mean(part) for part in parts))}

    return Trial(run=lambda: getattr(library, function)(*arguments), score=score)


@contestant("forepanel")
def ours(function: str, shape: str) -> Trial:
    from forepanel import diagnostics

    return trial(diagnostics, function, shape)


@contestant("conformalforecast", peer="conformalforecast")
def theirs(function: str, shape: str) -> Trial:
    from conformalforecast import diagnostics

    return trial(diagnostics, function, shape)
