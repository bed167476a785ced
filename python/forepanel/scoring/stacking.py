"""`stack`: combine models with weights that were fitted on earlier outcomes."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np

from forepanel import _core
from forepanel._options import with_options
from forepanel.scoring.forecast import CohortForecast
from forepanel.scoring.panel import ForecastPanel, _as_forecasts, _core_of, _shared_labels

if TYPE_CHECKING:
    from forepanel._option_types import StackOptions


@dataclass(frozen=True)
class StackingResult:
    """What `stack` returns.

    Attributes
    ----------
    weights : dict
        Each member's weight; they sum to 1.
    forecast : CohortForecast
        The stack on the evaluation's cells, ready for `align_panel`.
    n_cells_weight_fit : int
        The cells on which the weights were fitted.
    n_floored_neg_inf : int
        The zero densities among them, which the fit floors.
    """

    weights: dict[str, float]
    forecast: CohortForecast
    n_cells_weight_fit: int
    n_floored_neg_inf: int


@with_options("StackOptions", _core.stack_options())
def stack(
    weights_panel: ForecastPanel,
    evaluation: Iterable[CohortForecast],
    **options: Unpack[StackOptions],
) -> StackingResult:
    """Fit the members' weights on one panel, and combine their later forecasts.

    Parameters
    ----------
    weights_panel : ForecastPanel
        Earlier forecasts. For a CRPS or a pinball loss they need ``keep=True``.
    evaluation : iterable of CohortForecast
        The same models at later cutoffs, made with ``keep=True``.
    {options}

    Raises
    ------
    AlignmentError
        For fewer than two members; for members, a task, segments or a measure that differ between
        the two sides; or if the weights would see an outcome after the evaluation's first cutoff.
    """
    given = _as_forecasts(evaluation, "evaluation")
    members, weights, n_cells, n_floored, name, scored, holdout = _core.stack(
        _core_of(weights_panel),
        weights_panel._kept,
        [(item._core, item._kept) for item in given],
        dict(options),
    )
    cells = copy(given[0].cells)
    cells._core, cells._cell_of_row, cells._fields = holdout, np.arange(holdout.n_cells), None
    cells._labels, cells._integer_segments = _shared_labels(given)
    forecast = CohortForecast.__new__(CohortForecast)
    forecast._core, forecast._kept = scored, None
    forecast.model, forecast.cells, forecast.field = name, cells, None
    return StackingResult(dict(zip(members, weights, strict=True)), forecast, n_cells, n_floored)
