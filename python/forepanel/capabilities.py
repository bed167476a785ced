"""What adapters can do, under the module name that conformalforecast uses."""

from forepanel.adapters import (
    SupportsBootstrap,
    SupportsCrossValidation,
    SupportsCrossValidationQuantiles,
    SupportsQuantiles,
    SupportsRefit,
)

__all__ = [
    "SupportsBootstrap",
    "SupportsCrossValidation",
    "SupportsCrossValidationQuantiles",
    "SupportsQuantiles",
    "SupportsRefit",
]
