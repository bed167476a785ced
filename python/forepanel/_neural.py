"""What the neural forecasters add to `Forecaster`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal, Self

from forepanel import _core
from forepanel._breakdown import Breakdown
from forepanel._regression import RegressionForecaster
from forepanel.errors import DataError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def available_backends() -> list[str]:
    """The values of a neural model's ``backend`` that work here, ``"cpu"`` first."""
    return list(_core.available_backends())


class NeuralForecaster(RegressionForecaster):
    """A forecaster with regressors, builders for them, and a breakdown of its forecasts."""

    def add_future_regressor(
        self, name: str, mode: Literal["additive", "multiplicative"] = "additive"
    ) -> Self:
        """Add a column that is known for the dates to be forecast, and return the model."""
        return self._add_entry("future_regressors", name, mode)

    def add_lagged_regressor(self, name: str, n_lags: int) -> Self:
        """Read the last `n_lags` values of a column, up to the origin, and return the model."""
        return self._add_entry("lagged_regressors", name, n_lags)

    def to_backend(self, backend: Literal["cpu", "cuda", "rocm", "metal"]) -> Self:
        """Predict on another back end from now on, and return the model. It keeps its fit.

        Raises
        ------
        UnsupportedCapability
            If `backend` is not among `available_backends`. The model is left as it was.
        """
        if self._fitted is None:
            return self.set_params(backend=backend)
        moved = _core.to_backend(self._fitted, backend)
        self._model, self._fitted = moved.model, moved
        return self

    def components(self, horizon: int, *, known_future: Any = None) -> dict[str, Any]:
        """What the forecast's median is made of, in target units. Arguments are as in `predict`.

        Returns
        -------
        dict
            ``quantile_levels``, and under ``series`` a record for each id and step. Its ``trend``,
            ``additive_total``, ``multiplicative_total``, ``ar_component`` and
            ``lagged_regressor_component`` add up to ``prediction``, the median.
        """
        return self._explain(horizon, known_future).to_records(with_id=False)

    def components_json(self, horizon: int, *, known_future: Any = None) -> str:
        """`components` as JSON."""
        return json.dumps(self.components(horizon, known_future=known_future))

    def components_frame(self, horizon: int, *, known_future: Any = None) -> Any:
        """`components` as a frame, with columns such as ``additive:<feature>``."""
        return self._explain(horizon, known_future).to_frame()

    def history_components(self, data: Any = None) -> dict[str, Any]:
        """One-step fits of the training rows, in the form of `components`.

        Records have ``series_id``, ``index``, ``actual``, ``fitted`` and ``residual`` in place of
        ``horizon``.

        Parameters
        ----------
        data : DataFrame or ForecastFrame, optional
            Rows of the fitted series. Needed after `advance` or loading, which keep none.
        """
        return self._explain_history(data).to_records(with_id=True)

    def history_components_json(self, data: Any = None) -> str:
        """`history_components` as JSON."""
        return json.dumps(self.history_components(data))

    def history_components_frame(self, data: Any = None) -> Any:
        """`history_components` as a frame, with columns such as ``additive:<feature>``."""
        return self._explain_history(data).to_frame()

    def plot_components(
        self,
        horizon: int | None = None,
        *,
        known_future: Any = None,
        series_id: Any = None,
        data: Any = None,
        history: int | None = None,
    ) -> Figure:
        """Draw one series, and under it each component that the model has.

        Parameters
        ----------
        horizon : int, optional
            Steps of the forecast to draw. Default: none.
        known_future : DataFrame or ForecastFrame, optional
            As in `predict`.
        series_id : optional
            Default: the first series.
        data : DataFrame or ForecastFrame, optional
            As in `history_components`. If the model kept no rows, only the forecast is drawn.
        history : int, optional
            The number of last rows to draw. Default: ten horizons, or all without a forecast.
        """
        from forepanel.plots.components import draw_components

        ahead = None if horizon is None else self._explain(horizon, known_future)
        has_rows = data is not None or self._frame is not None
        past = self._explain_history(data) if has_rows or ahead is None else None
        return draw_components(past, ahead, series_id, history)

    def _explain(self, horizon: int, known_future: Any) -> Breakdown:
        with self._labels.errors():
            parts = _core.explain(self._state, horizon, self._future(known_future, horizon))
        return self._labelled(*parts)

    def _explain_history(self, data: Any) -> Breakdown:
        state = self._state
        if data is not None:
            panel = self._panel_of(data)
        elif self._frame is not None:
            panel = self._frame._panel
        else:
            raise DataError("a model keeps no rows after advance or loading; pass them as `data`")
        with self._labels.errors():
            return self._labelled(*_core.explain_history(state, panel))

    def _labelled(self, table: Any, terms: Any, levels: Any) -> Breakdown:
        return Breakdown(table, terms, levels, self._labels, self._state.origins.calendar.is_utc)

    def _implied_roles(self) -> dict[str, str]:
        options = self.get_params()
        return (
            dict.fromkeys(options["lagged_regressors"], "historical")
            | dict.fromkeys(options["future_regressors"], "known_future")
            | super()._implied_roles()
            | dict.fromkeys(options["static_covariates"], "static")
        )
