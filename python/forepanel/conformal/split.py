"""Split conformal prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack, cast

from forepanel.conformal._arrays import Floats
from forepanel.conformal.fitted import ConformalForecaster
from forepanel.conformal.method import ConformalMethod

if TYPE_CHECKING:
    from forepanel._option_types import (
        ConformalizedQuantileRegressionOptions,
        SplitConformalOptions,
    )


class FixedOffsetForecaster(ConformalForecaster):
    """A calibration that moves every forecast of a series and step by the same amount."""

    @property
    def score_quantile_(self) -> Floats:
        """Half-widths (series, horizon); if not symmetric, offsets (series, horizon, 2)."""
        return cast(Floats, self._state.thresholds())

    @property
    def quantile_predictions_calibration_(self) -> Floats | None:
        """`predictions_calibration_` if they are quantile pairs, else None."""
        return self.predictions_calibration_ if self.method_.CONSUMES_QUANTILES else None

    def _diagnostics(self) -> dict[str, Any]:
        return {"score_quantile": self.score_quantile_, **super()._diagnostics()}


class SplitConformal(ConformalMethod[FixedOffsetForecaster], fitted=FixedOffsetForecaster):
    """Bounds from an order statistic of past errors, for each series and step.

    If the errors are exchangeable, coverage is at least ``1 - alpha``.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[SplitConformalOptions]) -> None: ...


class ConformalizedQuantileRegression(
    ConformalMethod[FixedOffsetForecaster], fitted=FixedOffsetForecaster
):
    """Widens or narrows a forecaster's own quantiles until they cover (Romano et al. 2019).

    It takes pairs (series, windows, horizon, 2) at `quantile_levels` in place of points.

    Parameters
    ----------
    {options}
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[ConformalizedQuantileRegressionOptions]) -> None: ...
