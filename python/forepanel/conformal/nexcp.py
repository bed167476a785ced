"""Conformal prediction with weights that fade with age."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack, cast

from forepanel.conformal._arrays import Floats
from forepanel.conformal.fitted import OnlineForecaster
from forepanel.conformal.method import ConformalMethod

if TYPE_CHECKING:
    from forepanel._option_types import NonexchangeableConformalPredictionOptions


class NexCPForecaster(OnlineForecaster):
    """A calibration in which each new score takes weight from the older ones."""

    method_: NonexchangeableConformalPrediction

    @property
    def score_quantile_(self) -> Floats:
        """The present half-widths (series, horizon)."""
        return cast(Floats, self._state.thresholds())

    def _diagnostics(self) -> dict[str, Any]:
        own = {"rho": self.method_.rho, "score_quantile": self.score_quantile_}
        return {**own, **super()._diagnostics()}

    def _method_state(self) -> dict[str, Any]:
        size, least, greatest = self._attribute("weights").tolist()
        return {
            "rho": self.method_.rho,
            "n_observations": self.n_observations_,
            "effective_sample_size": size,
            "weights_minimum": least,
            "weights_maximum": greatest,
            "score_quantile": self.score_quantile_,
        }


class NonexchangeableConformalPrediction(ConformalMethod[NexCPForecaster], fitted=NexCPForecaster):
    """Bounds from a quantile of past errors, weighted by ``rho ** age`` (Barber et al. 2023).

    It follows errors whose size drifts. Age counts a series' own windows.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:
        rho: float

        def __init__(
            self, **options: Unpack[NonexchangeableConformalPredictionOptions]
        ) -> None: ...
