"""The conformal scores, under the module name that conformalforecast uses."""

from forepanel.conformal.scores import AbsoluteResidual, QuantileScore, ScoreField, SignedResidual

__all__ = ["AbsoluteResidual", "QuantileScore", "ScoreField", "SignedResidual"]
