"""Adapters that let conformal methods call any forecaster."""

from forepanel.adapters.base import ForecasterAdapter as ForecasterAdapter
from forepanel.adapters.base import SupportsBootstrap as SupportsBootstrap
from forepanel.adapters.base import SupportsCrossValidation as SupportsCrossValidation
from forepanel.adapters.base import (
    SupportsCrossValidationQuantiles as SupportsCrossValidationQuantiles,
)
from forepanel.adapters.base import SupportsQuantiles as SupportsQuantiles
from forepanel.adapters.base import SupportsRefit as SupportsRefit
from forepanel.adapters.callable import CallableAdapter as CallableAdapter
from forepanel.adapters.mlforecast import MLForecastAdapter as MLForecastAdapter
from forepanel.adapters.model import ModelAdapter as ModelAdapter
from forepanel.adapters.neuralforecast import NeuralForecastAdapter as NeuralForecastAdapter
from forepanel.adapters.statsforecast import StatsForecastAdapter as StatsForecastAdapter
