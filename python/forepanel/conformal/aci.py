"""Adaptive conformal inference, alone and with several learning rates at once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel.conformal._arrays import Floats
from forepanel.conformal._config import Config
from forepanel.conformal.fitted import OnlineForecaster
from forepanel.conformal.method import ConformalMethod

if TYPE_CHECKING:
    from forepanel._option_types import (
        AdaptiveConformalInferenceOptions,
        AggregatedAdaptiveConformalInferenceOptions,
        DtACIOptions,
    )


class EWA(Config):
    """Weights experts by ``exp(-eta * cumulative loss)``.

    Parameters
    ----------
    eta : float, default 1.0
        Near 0 the experts count alike; a large value follows the best one alone.
    """

    eta: float

    def __init__(self, *, eta: float | None = None) -> None:
        # The core checks these options, and fills them in, as part of the method that takes them.
        options = {"alpha": 0.5, "aggregator": {} if eta is None else {"eta": eta}}
        method = _core.make_method("AggregatedAdaptiveConformalInference", options)
        vars(self).update(method.options()["aggregator"])

    def _keywords(self) -> dict[str, Any]:
        return {"eta": self.eta}


@dataclass(frozen=True, eq=False)
class ExpertWeights:
    """A snapshot of how the experts stand for one bound.

    Attributes
    ----------
    cumulative_losses_ : array of shape (experts, series, horizon)
        Pinball losses, each divided by the mean score of its cell.
    """

    cumulative_losses_: Floats
    _weights: Floats = field(repr=False)

    def weights(self) -> Floats:
        """The weights (experts, series, horizon), which add up to 1 over the experts."""
        return self._weights


class _LevelForecaster(OnlineForecaster):
    """A calibration that issues the conformal quantile at one moving level for each cell."""

    @property
    def alpha_t_(self) -> Floats:
        """The present level (series, horizon). Below ``alpha``, it widens the intervals."""
        return self._attribute("alpha_t")

    def saturation(self) -> NDArray[np.int64]:
        """(series, horizon): +1 beyond the largest score, -1 for the empty set, and else 0."""
        return self._attribute("saturation").astype(np.int64)


class ACIForecaster(_LevelForecaster):
    """A calibration whose level falls after each miss and rises after each hit."""

    method_: AdaptiveConformalInference

    def _diagnostics(self) -> dict[str, Any]:
        return {"gamma": self.method_.gamma, "alpha_t": self.alpha_t_, **super()._diagnostics()}

    def _method_state(self) -> dict[str, Any]:
        alpha_t = self.alpha_t_
        return {
            "alpha_t": alpha_t,
            "alpha_t_minus_alpha": alpha_t - self.method_.alpha,
            "n_observations": self.n_observations_,
            "gamma": self.method_.gamma,
            "saturation": self.saturation(),
        }


class AgACIForecaster(OnlineForecaster):
    """A calibration that averages each bound over ACI experts."""

    method_: AggregatedAdaptiveConformalInference

    @property
    def alpha_t_per_expert_(self) -> Floats:
        """The present levels (experts, series, horizon)."""
        return self._attribute("alpha_t_per_expert")

    @property
    def aggregator_lower_(self) -> ExpertWeights:
        """The experts' losses and weights for the lower bound."""
        return ExpertWeights(self._attribute("losses_lower"), self._attribute("weights_lower"))

    @property
    def aggregator_upper_(self) -> ExpertWeights:
        """The experts' losses and weights for the upper bound."""
        return ExpertWeights(self._attribute("losses_upper"), self._attribute("weights_upper"))

    @property
    def interval_clip_lower_(self) -> float:
        """The least bound that can be issued; minus infinity without clips."""
        clip = self.method_.interval_clip_lower
        return -np.inf if clip is None else clip

    @property
    def interval_clip_upper_(self) -> float:
        """The greatest bound that can be issued; infinity without clips."""
        clip = self.method_.interval_clip_upper
        return np.inf if clip is None else clip

    def _diagnostics(self) -> dict[str, Any]:
        own = {"gammas": self.method_.gammas, "alpha_t_per_expert": self.alpha_t_per_expert_}
        return {**own, **super()._diagnostics()}

    def _method_state(self) -> dict[str, Any]:
        lower, upper = self._attribute("weights_lower"), self._attribute("weights_upper")
        return {
            "alpha_t_per_expert": self.alpha_t_per_expert_,
            "gammas": self.method_.gammas,
            "weights_lower": lower,
            "weights_upper": upper,
            "best_expert_per_cell_lower": lower.argmax(axis=0),
            "best_expert_per_cell_upper": upper.argmax(axis=0),
            "n_observations": self.n_observations_,
        }


class DtACIForecaster(_LevelForecaster):
    """A calibration whose level is a weighted mean over ACI experts."""

    method_: DtACI

    @property
    def alpha_t_per_expert_(self) -> Floats:
        """The present levels (experts, series, horizon)."""
        return self._attribute("alpha_t_per_expert")

    @property
    def weights_(self) -> Floats:
        """The present weights (experts, series, horizon)."""
        return self._attribute("weights")

    def _diagnostics(self) -> dict[str, Any]:
        return {"gammas": self.method_.gammas, "alpha_t": self.alpha_t_, **super()._diagnostics()}

    def _method_state(self) -> dict[str, Any]:
        return {
            "alpha_t": self.alpha_t_,
            "alpha_t_per_expert": self.alpha_t_per_expert_,
            "gammas": self.method_.gammas,
            "weights": self.weights_,
            "saturation": self.saturation(),
            "n_observations": self.n_observations_,
        }


class AdaptiveConformalInference(ConformalMethod[ACIForecaster], fitted=ACIForecaster):
    """Bounds whose level is steered by their own misses (Gibbs and Candès 2021).

    With ``unbounded="inf"``, the miss rate tends to ``alpha`` on any sequence of errors.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:
        gamma: float

        def __init__(self, **options: Unpack[AdaptiveConformalInferenceOptions]) -> None: ...


class AggregatedAdaptiveConformalInference(
    ConformalMethod[AgACIForecaster], fitted=AgACIForecaster
):
    """ACI without a choice of learning rate: each bound averages experts (Zaffran et al. 2022).

    Parameters
    ----------
    {options}
    """

    _object_options: ClassVar[dict[str, str]] = {"aggregator": "EWA"}

    if TYPE_CHECKING:
        gammas: tuple[float, ...]
        aggregator: EWA
        interval_clip_lower: float | None
        interval_clip_upper: float | None

        def __init__(
            self, **options: Unpack[AggregatedAdaptiveConformalInferenceOptions]
        ) -> None: ...

    @property
    def n_experts(self) -> int:
        """The number of learning rates."""
        return len(self.gammas)

    def _keywords(self) -> dict[str, Any]:
        options = super()._keywords()
        aggregator = object.__new__(EWA)
        vars(aggregator).update(options["aggregator"])
        return {**options, "gammas": tuple(options["gammas"]), "aggregator": aggregator}


class DtACI(ConformalMethod[DtACIForecaster], fitted=DtACIForecaster):
    """ACI at a mean of experts' levels that favours the lately best (Gibbs and Candès 2024).

    Also known as FACI.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:
        gammas: tuple[float, ...]

        def __init__(self, **options: Unpack[DtACIOptions]) -> None: ...

    def _keywords(self) -> dict[str, Any]:
        options = super()._keywords()
        return {**options, "gammas": tuple(options["gammas"])}
