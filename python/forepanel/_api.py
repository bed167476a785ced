"""The public names of `forepanel`, which imports this module when one is first asked for."""

from forepanel import adapters as adapters
from forepanel import diagnostics as diagnostics
from forepanel import panel as panel
from forepanel import plots as plots
from forepanel import reserving as reserving
from forepanel import scores as scores
from forepanel._neural import available_backends as available_backends
from forepanel._saving import load as load
from forepanel.adapters import CallableAdapter as CallableAdapter
from forepanel.adapters import ForecasterAdapter as ForecasterAdapter
from forepanel.adapters import MLForecastAdapter as MLForecastAdapter
from forepanel.adapters import NeuralForecastAdapter as NeuralForecastAdapter
from forepanel.adapters import StatsForecastAdapter as StatsForecastAdapter
from forepanel.adapters import SupportsBootstrap as SupportsBootstrap
from forepanel.adapters import SupportsCrossValidation as SupportsCrossValidation
from forepanel.adapters import SupportsCrossValidationQuantiles as SupportsCrossValidationQuantiles
from forepanel.adapters import SupportsQuantiles as SupportsQuantiles
from forepanel.adapters import SupportsRefit as SupportsRefit
from forepanel.conformal.aci import EWA as EWA
from forepanel.conformal.aci import ACIForecaster as ACIForecaster
from forepanel.conformal.aci import AdaptiveConformalInference as AdaptiveConformalInference
from forepanel.conformal.aci import AgACIForecaster as AgACIForecaster
from forepanel.conformal.aci import (
    AggregatedAdaptiveConformalInference as AggregatedAdaptiveConformalInference,
)
from forepanel.conformal.aci import DtACI as DtACI
from forepanel.conformal.aci import DtACIForecaster as DtACIForecaster
from forepanel.conformal.fitted import CalibrationResult as CalibrationResult
from forepanel.conformal.fitted import ConformalForecaster as ConformalForecaster
from forepanel.conformal.fitted import PredictionResult as PredictionResult
from forepanel.conformal.method import ConformalMethod as ConformalMethod
from forepanel.conformal.nexcp import NexCPForecaster as NexCPForecaster
from forepanel.conformal.nexcp import (
    NonexchangeableConformalPrediction as NonexchangeableConformalPrediction,
)
from forepanel.conformal.pid import AcMCP as AcMCP
from forepanel.conformal.pid import AcMCPForecaster as AcMCPForecaster
from forepanel.conformal.pid import ConformalPID as ConformalPID
from forepanel.conformal.pid import PIDForecaster as PIDForecaster
from forepanel.conformal.regressors import QRFQuantileRegressor as QRFQuantileRegressor
from forepanel.conformal.regressors import QuantileRegressor as QuantileRegressor
from forepanel.conformal.scores import AbsoluteResidual as AbsoluteResidual
from forepanel.conformal.scores import QuantileScore as QuantileScore
from forepanel.conformal.scores import ScoreField as ScoreField
from forepanel.conformal.scores import ScoreFunction as ScoreFunction
from forepanel.conformal.scores import SignedResidual as SignedResidual
from forepanel.conformal.spci import (
    SequentialPredictiveConformalInference as SequentialPredictiveConformalInference,
)
from forepanel.conformal.spci import SPCIForecaster as SPCIForecaster
from forepanel.conformal.split import (
    ConformalizedQuantileRegression as ConformalizedQuantileRegression,
)
from forepanel.conformal.split import FixedOffsetForecaster as FixedOffsetForecaster
from forepanel.conformal.split import SplitConformal as SplitConformal
from forepanel.conformal.transfer import SupportsTransfer as SupportsTransfer
from forepanel.conformal.transfer import WeightedSplit as WeightedSplit
from forepanel.conformal.transfer import WeightedSplitForecaster as WeightedSplitForecaster
from forepanel.diagnostics import Report as Report
from forepanel.diagnostics import evaluate as evaluate
from forepanel.diagnostics import evaluate_calibration as evaluate_calibration
from forepanel.errors import AlignmentError as AlignmentError
from forepanel.errors import CalibrationError as CalibrationError
from forepanel.errors import ConformalForecastError as ConformalForecastError
from forepanel.errors import DataError as DataError
from forepanel.errors import FileError as FileError
from forepanel.errors import ForepanelError as ForepanelError
from forepanel.errors import InsufficientCalibrationSamples as InsufficientCalibrationSamples
from forepanel.errors import NotFittedError as NotFittedError
from forepanel.errors import OptionError as OptionError
from forepanel.errors import SavedStateError as SavedStateError
from forepanel.errors import SeriesError as SeriesError
from forepanel.errors import UnsupportedCapability as UnsupportedCapability
from forepanel.forecasters import *  # noqa: F403
from forepanel.frame import ForecastFrame as ForecastFrame
from forepanel.partitioned import PartitionedRun as PartitionedRun
from forepanel.partitioned import Streamed as Streamed
from forepanel.prediction import Forecast as Forecast
from forepanel.run import Run as Run
from forepanel.run import forecast as forecast
from forepanel.scoring import SCORE_DIRECTION as SCORE_DIRECTION
from forepanel.scoring import Absence as Absence
from forepanel.scoring import CohortForecast as CohortForecast
from forepanel.scoring import ForecastPanel as ForecastPanel
from forepanel.scoring import HoldoutCells as HoldoutCells
from forepanel.scoring import align_panel as align_panel
from forepanel.scoring import leaderboard as leaderboard
from forepanel.scoring.comparison import Comparison as Comparison
from forepanel.scoring.comparison import compare as compare
from forepanel.scoring.significance import diebold_mariano as diebold_mariano
from forepanel.scoring.significance import model_confidence_set as model_confidence_set
from forepanel.scoring.stacking import StackingResult as StackingResult
from forepanel.scoring.stacking import stack as stack
from forepanel.validation import generate_lanes as generate_lanes
from forepanel.validation import validate_lanes as validate_lanes
from forepanel.weighting import DensityRatio as DensityRatio
from forepanel.weighting import DensityRatioEstimator as DensityRatioEstimator
from forepanel.weighting import PrecomputedWeights as PrecomputedWeights
from forepanel.weighting import UniformWeights as UniformWeights
from forepanel.weighting import WeightFunction as WeightFunction
