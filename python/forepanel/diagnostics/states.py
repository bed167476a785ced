"""What an online method has learned, as plain dictionaries."""

from __future__ import annotations

from typing import Any

from forepanel.conformal.aci import ACIForecaster, AgACIForecaster
from forepanel.conformal.fitted import ConformalForecaster
from forepanel.conformal.nexcp import NexCPForecaster
from forepanel.conformal.spci import SPCIForecaster


def method_state(fitted: ConformalForecaster) -> dict[str, Any]:
    """The present state of any calibration; empty for an offline method."""
    return _state_of(fitted, ConformalForecaster)


def nexcp_state(fitted: NexCPForecaster) -> dict[str, Any]:
    """The state of a `NonexchangeableConformalPrediction`.

    Returns
    -------
    dict
        ``rho``, ``n_observations``, ``score_quantile`` (series, horizon) and, for the cell with
        the most scores, ``effective_sample_size``, ``weights_minimum`` and ``weights_maximum``.
    """
    return _state_of(fitted, NexCPForecaster)


def aci_state(fitted: ACIForecaster) -> dict[str, Any]:
    """The state of an `AdaptiveConformalInference`.

    Returns
    -------
    dict
        ``gamma``, ``n_observations`` and, each (series, horizon), ``alpha_t``,
        ``alpha_t_minus_alpha`` and ``saturation``.
    """
    return _state_of(fitted, ACIForecaster)


def agaci_state(fitted: AgACIForecaster) -> dict[str, Any]:
    """The state of an `AggregatedAdaptiveConformalInference`.

    Returns
    -------
    dict
        ``gammas`` and ``n_observations``; ``alpha_t_per_expert``, ``weights_lower`` and
        ``weights_upper`` (experts, series, horizon); ``best_expert_per_cell_lower`` and
        ``best_expert_per_cell_upper`` (series, horizon).
    """
    return _state_of(fitted, AgACIForecaster)


def spci_state(fitted: SPCIForecaster) -> dict[str, Any]:
    """The state of a `SequentialPredictiveConformalInference`.

    Returns
    -------
    dict
        ``window_size``, ``n_observations``, ``n_regressors``, ``regressor_class``,
        ``refit_every``, ``steps_since_refit`` and ``residuals_shape``.
    """
    return _state_of(fitted, SPCIForecaster)


def _state_of(fitted: object, kind: type[ConformalForecaster]) -> dict[str, Any]:
    if not isinstance(fitted, kind):
        raise TypeError(
            f"expected the {kind.__name__} that fit() or calibrate() returns, "
            f"not {type(fitted).__name__}"
        )
    return fitted._method_state()
