"""AgACI's aggregators, under the module name that conformalforecast uses."""

from forepanel.conformal.aci import EWA

__all__ = ["EWA"]
