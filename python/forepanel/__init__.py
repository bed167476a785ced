"""Forecasts for many related series, intervals that cover as stated, and a fair leaderboard."""

from forepanel import scores as scores
from forepanel._core import __version__ as __version__
from forepanel._saving import load as load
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
