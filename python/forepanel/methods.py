"""The conformal methods, under the module name that conformalforecast uses."""

from forepanel.conformal.aci import (
    ACIForecaster,
    AdaptiveConformalInference,
    AgACIForecaster,
    AggregatedAdaptiveConformalInference,
    DtACI,
    DtACIForecaster,
)
from forepanel.conformal.nexcp import NexCPForecaster, NonexchangeableConformalPrediction
from forepanel.conformal.pid import AcMCP, AcMCPForecaster, ConformalPID, PIDForecaster
from forepanel.conformal.spci import SequentialPredictiveConformalInference, SPCIForecaster
from forepanel.conformal.split import (
    ConformalizedQuantileRegression,
    FixedOffsetForecaster,
    SplitConformal,
)
from forepanel.conformal.transfer import WeightedSplit, WeightedSplitForecaster

__all__ = [
    "ACIForecaster",
    "AcMCP",
    "AcMCPForecaster",
    "AdaptiveConformalInference",
    "AgACIForecaster",
    "AggregatedAdaptiveConformalInference",
    "ConformalPID",
    "ConformalizedQuantileRegression",
    "DtACI",
    "DtACIForecaster",
    "FixedOffsetForecaster",
    "NexCPForecaster",
    "NonexchangeableConformalPrediction",
    "PIDForecaster",
    "SPCIForecaster",
    "SequentialPredictiveConformalInference",
    "SplitConformal",
    "WeightedSplit",
    "WeightedSplitForecaster",
]
