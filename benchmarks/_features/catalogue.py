"""Every feature, with the kind and the sizes of its input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks._features import inputs
from benchmarks._features.inputs import Shape

GROWTH = 4


@dataclass(frozen=True)
class Input:
    make: Callable[[Shape], Any]
    tiny: Shape
    base: Shape

    def matrix(self, size: str) -> Any:
        """``large`` has `GROWTH` times the rows of ``base``, and ``long`` its columns."""
        rows, columns = self.base
        grown = {"large": (GROWTH * rows, columns), "long": (rows, GROWTH * columns)}
        return self.make({"tiny": self.tiny, "base": self.base, **grown}[size])


PANEL = Input(inputs.demand, tiny=(3, 70), base=(250, 730))
LANES = Input(inputs.demand, tiny=(20, 70), base=(50, 365))
WINDOWS = Input(inputs.errors, tiny=(3, 40), base=(1000, 150))
FEW_WINDOWS = Input(inputs.errors, tiny=(3, 40), base=(10, 150))
BACKTESTS = Input(inputs.errors, tiny=(4, 6), base=(2500, 12))
DRAWS = Input(inputs.draws, tiny=(10, 50), base=(10_000, 400))
TRIANGLES = Input(inputs.losses, tiny=(1, 64), base=(500, 144))
FEW_TRIANGLES = Input(inputs.losses, tiny=(1, 64), base=(2, 144))

MODELS = [
    *("naive", "seasonal_naive", "naive2", "historic_mean", "theta", "optimized_theta"),
    *("croston_sba", "tsb", "ets", "mstl", "arima", "auto_arima", "local_level", "kalman"),
    *("piecewise_linear", "seasonal_ar", "pooled_smoothing", "neural_panel", "lane_neural_panel"),
    "lag_boost",
]
METHODS = {
    "split": "SplitConformal",
    "cqr": "ConformalizedQuantileRegression",
    "weighted": "WeightedSplit",
    "nexcp": "NonexchangeableConformalPrediction",
    "aci": "AdaptiveConformalInference",
    "agaci": "AggregatedAdaptiveConformalInference",
    "dtaci": "DtACI",
    "pid": "ConformalPID",
    "acmcp": "AcMCP",
    "spci": "SequentialPredictiveConformalInference",
}
FORMULAS = ["chain_ladder", "mack", "bornhuetter_ferguson", "cape_cod"]
SAMPLERS = [
    *("clark", "england_verrall_odp", "clark_growth_curve", "meyers_csr", "meyers_ccl"),
]

#: A name is a kind of work and, after a space, the variant that the work is given.
FEATURES = {
    **dict.fromkeys(["frame", "job", "update", "save", "load", "plot", "report"], PANEL),
    **{f"model {name}": PANEL for name in MODELS},
    "backtest": PANEL,
    "validate": LANES,
    **{f"conformal {name}": FEW_WINDOWS if name == "spci" else WINDOWS for name in METHODS},
    "coverage": WINDOWS,
    **dict.fromkeys(["crps", "pit", "logmeanexp"], DRAWS),
    **dict.fromkeys(["leaderboard", "significance", "stack", "compare"], BACKTESTS),
    "triangle": TRIANGLES,
    **{f"reserve {name}": TRIANGLES for name in FORMULAS},
    **{f"reserve {name}": FEW_TRIANGLES for name in SAMPLERS},
    "reserve compartmental": Input(inputs.losses, tiny=(1, 64), base=(1, 81)),
    "holdout": FEW_TRIANGLES,
}
