"""Nonconformity scores: how far a truth lies from its forecast."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias, cast

from numpy.typing import ArrayLike

from forepanel import _core
from forepanel.conformal._arrays import Floats, as_floats
from forepanel.conformal._config import Config
from forepanel.errors import OptionError


class ScoreFunction(Config):
    """Base of the three scores. A method picks its own, so naming one only confirms it."""

    kind: ClassVar[str]
    CONSUMES_QUANTILES: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if cls.__module__ != __name__:
            raise TypeError("the core computes the scores, so a subclass would never be called")

    def __init__(self, *, kind: str | None = None) -> None:
        if kind not in (None, self.kind):
            raise OptionError(f"the `kind` of {type(self).__name__} is {self.kind!r}, not {kind!r}")

    @staticmethod
    def from_kind(kind: str) -> ScoreFunction:
        """The score whose tag is ``"absolute"``, ``"signed"`` or ``"quantile"``."""
        kinds = {cls.kind: cls for cls in ScoreFunction.__subclasses__()}
        if kind not in kinds:
            raise OptionError(f"`kind` must be one of {', '.join(kinds)}, not {kind!r}")
        return kinds[kind]()

    def fit(self, prediction: ArrayLike, truth: ArrayLike) -> None:
        """Do nothing, as none of the scores has anything to learn."""

    def score(self, prediction: ArrayLike, truth: ArrayLike) -> Floats:
        """The scores (series, windows, horizon); NaN where an input is."""
        windows = _core.Windows(as_floats(prediction, "prediction"), as_floats(truth, "truth"))
        return cast(Floats, _core.conformal_scores(self.kind, windows))

    def invert(self, prediction: ArrayLike, score_threshold: ArrayLike) -> Floats:
        """The intervals (series, windows, horizon, 2) of the truths that score within a threshold.

        The threshold is (series, horizon) or (series, windows, horizon). For `SignedResidual` it
        has a last axis with the lower and the upper offset.
        """
        arrays = as_floats(prediction, "prediction"), as_floats(score_threshold, "score_threshold")
        return cast(Floats, _core.invert_scores(self.kind, *arrays))

    def _keywords(self) -> dict[str, Any]:
        return {"kind": self.kind}


class AbsoluteResidual(ScoreFunction):
    """``abs(truth - forecast)``, which gives intervals centred on the forecast."""

    kind = "absolute"


class SignedResidual(ScoreFunction):
    """``truth - forecast``, which gives each end its own offset."""

    kind = "signed"


class QuantileScore(ScoreFunction):
    """``max(low - truth, truth - high)`` for a pair of quantile forecasts."""

    kind = "quantile"
    CONSUMES_QUANTILES = True


ScoreField: TypeAlias = ScoreFunction | None
"""The type of a method's ``score``."""
