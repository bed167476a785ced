"""What the neural forecasters add to `Forecaster`."""

from __future__ import annotations

from typing import Any, Self

from forepanel._forecaster import Forecaster
from forepanel.errors import OptionError
from forepanel.frame import ForecastFrame


class NeuralForecaster(Forecaster):
    """A forecaster with regressors, builders for them, and a breakdown of its forecasts."""

    def add_lagged_regressor(self, name: str, n_lags: int) -> Self:
        """Read the last `n_lags` values of a column, up to the origin, and return the model."""
        return self._add(lagged_regressors=self.get_params()["lagged_regressors"] | {name: n_lags})

    def _add(self, **options: Any) -> Self:
        if self._fitted is not None:
            raise OptionError("the model is already fitted; add components before calling fit")
        return self.set_params(**options)

    def _as_frame(self, data: Any) -> ForecastFrame:
        """A plain table's columns take the roles that the options imply."""
        if isinstance(data, ForecastFrame):
            return data
        options = self.get_params()
        return ForecastFrame.from_frame(
            data,
            static_covariates=options["static_covariates"],
            historical_covariates=list(options["lagged_regressors"]),
        )
