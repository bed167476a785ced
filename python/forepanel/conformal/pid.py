"""Methods that steer the threshold itself by feedback control."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack, cast

from numpy.typing import ArrayLike

from forepanel.conformal._arrays import Floats
from forepanel.conformal.fitted import OnlineForecaster
from forepanel.conformal.method import ConformalMethod

if TYPE_CHECKING:
    from forepanel._option_types import AcMCPOptions, ConformalPIDOptions


class PIDForecaster(OnlineForecaster):
    """A calibration whose thresholds follow the coverage error.

    The attributes have shape (series, horizon). If each end has its own controller, all but `KI_`
    have a last axis of 2: lower, then upper.
    """

    @property
    def score_quantile_(self) -> Floats:
        """The half-widths that would be issued now; if not symmetric, the two offsets."""
        return cast(Floats, self._state.thresholds())

    @property
    def tracked_quantile_(self) -> Floats:
        """The P term, counted outwards from the forecast. NaN below the floor."""
        return cast(Floats, self._state.attribute("tracked"))

    @property
    def integral_(self) -> Floats:
        """The I term, counted outwards from the forecast. Infinite where it is saturated."""
        return cast(Floats, self._state.attribute("integral"))

    @property
    def KI_(self) -> Floats:
        """The gain of the integral."""
        return cast(Floats, self._state.attribute("KI"))

    def _method_state(self) -> dict[str, Any]:
        return {
            "score_quantile": self.score_quantile_,
            "tracked_quantile": self.tracked_quantile_,
            "integral": self.integral_,
            "KI": self.KI_,
            "lr": self.method_._keywords()["lr"],
            "n_observations": self.n_observations_,
        }


class AcMCPForecaster(PIDForecaster):
    """A calibration with a controller for each end, around a forecast of the residual."""

    @property
    def residual_forecast_(self) -> Floats:
        """What the next forecast's errors (series, horizon) are expected to be."""
        return cast(Floats, self._state.attribute("residual_forecast"))

    def _method_state(self) -> dict[str, Any]:
        return {**super()._method_state(), "residual_forecast": self.residual_forecast_}


class ConformalPID(ConformalMethod[PIDForecaster], fitted=PIDForecaster):
    """Conformal PID control (Angelopoulos, Candès and Tibshirani 2023).

    The threshold is a tracked quantile, plus an integral of the coverage error, plus an optional
    forecast of the score. Unlike a quantile of past scores, it can grow beyond them all.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[ConformalPIDOptions]) -> None: ...

    def _as_callback(self, name: str, value: Any) -> Callable[..., ArrayLike] | None:
        if name != "scorecaster" or not callable(value):
            return None
        return lambda scores, ahead: value(scores, int(ahead[0]))


class AcMCP(ConformalMethod[AcMCPForecaster], fitted=AcMCPForecaster):
    """Autocorrelated multi-step conformal prediction (Wang and Hyndman 2024).

    PID control of each end at ``alpha / 2``, around a forecast of the residual that draws on the
    same origin's earlier steps. It needs ``2 / alpha`` windows.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[AcMCPOptions]) -> None: ...
