"""SPCI's regressors, under the module name that conformalforecast uses."""

from forepanel.conformal.regressors import QRFQuantileRegressor, QuantileRegressor

__all__ = ["QRFQuantileRegressor", "QuantileRegressor"]
