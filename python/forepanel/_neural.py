"""What the neural forecasters add to `Forecaster`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from forepanel import _core
from forepanel._breakdown import Breakdown
from forepanel._forecaster import Forecaster
from forepanel._future_frame import future_frame
from forepanel.errors import DataError, OptionError
from forepanel.frame import ForecastFrame

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class NeuralForecaster(Forecaster):
    """A forecaster with regressors, builders for them, and a breakdown of its forecasts."""

    def add_seasonality(
        self, name: str, period: float, fourier_order: int, *, condition_name: str | None = None
    ) -> Self:
        """Add a cycle, and return the model.

        Parameters
        ----------
        name : str
            Its name in a breakdown.
        period : float
            Its length in days; on integer time, in that time's units.
        fourier_order : int
            The number of harmonics.
        condition_name : str, optional
            A known-future 0/1 column that switches it on.
        """
        cycle = [name, period, fourier_order, *filter(None, [condition_name])]
        return self._add(custom_seasonalities=[*self.get_params()["custom_seasonalities"], cycle])

    def add_future_regressor(
        self, name: str, mode: Literal["additive", "multiplicative"] = "additive"
    ) -> Self:
        """Add a column that is known for the dates to be forecast, and return the model."""
        return self._add_entry("future_regressors", name, mode)

    def add_lagged_regressor(self, name: str, n_lags: int) -> Self:
        """Read the last `n_lags` values of a column, up to the origin, and return the model."""
        return self._add_entry("lagged_regressors", name, n_lags)

    def add_events(self, name: str, lower_window: int = 0, upper_window: int = 0) -> Self:
        """Add a known-future 0/1 column, and return the model.

        Parameters
        ----------
        name : str
            The column.
        lower_window, upper_window : int
            Each step in this closed range around an event gets its own effect; negative is before.
        """
        # The core checks the two ends before the range between them is written out.
        _core.make_model(self.model_name, {"events": {name: [lower_window, upper_window]}})
        if lower_window > upper_window:
            raise OptionError(
                f"`lower_window` ({lower_window}) must not exceed `upper_window` ({upper_window})"
            )
        offsets = range(int(lower_window), int(upper_window) + 1)
        return self._add_entry("events", name, list(offsets))

    def add_country_holidays(
        self,
        country_name: str,
        *,
        years: Sequence[int] | None = None,
        subdivision: str | None = None,
    ) -> Self:
        """Use the public holidays of a country, such as ``"US"``, and return the model.

        Parameters
        ----------
        country_name : str
            It replaces an earlier one.
        years : sequence of int, optional
            Default: those of the data and the forecasts.
        subdivision : str, optional
            A state or province.
        """
        return self._add(
            country_holidays=country_name,
            country_holiday_years=None if years is None else list(years),
            country_holiday_subdivision=subdivision,
        )

    def make_future_dataframe(
        self,
        frame: Any,
        periods: int,
        *,
        include_history: bool = False,
        future_covariates: Mapping[str, Any] | None = None,
    ) -> Any:
        """The next rows of each series, to fill in and pass as ``known_future``.

        Parameters
        ----------
        frame : DataFrame or ForecastFrame
            The rows so far.
        periods : int
            The number of new rows for each series.
        include_history : bool
            Put the rows so far before them.
        future_covariates : mapping, optional
            For each column, `periods` values, or such lists by id. Static columns and holidays
            are filled in; the others stay empty.
        """
        return future_frame(
            self._model,
            self._as_frame(frame),
            periods,
            include_history=include_history,
            future_covariates=future_covariates,
        )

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

    def _add(self, **options: Any) -> Self:
        if self._fitted is not None:
            raise OptionError("the model is already fitted; add components before calling fit")
        return self.set_params(**options)

    def _add_entry(self, option: str, name: str, value: Any) -> Self:
        return self._add(**{option: self.get_params()[option] | {name: value}})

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

    def _as_frame(self, data: Any) -> ForecastFrame:
        """A plain table's columns take the roles that the options imply."""
        if isinstance(data, ForecastFrame):
            return data
        options = self.get_params()
        conditions = [name for cycle in options["custom_seasonalities"] for name in cycle[3:]]
        known = [*options["future_regressors"], *options["events"], *filter(None, conditions)]
        roles = (
            dict.fromkeys(options["lagged_regressors"], "historical")
            | dict.fromkeys(known, "known_future")
            | dict.fromkeys(options["static_covariates"], "static")
        )
        columns: dict[str, Any] = {
            f"{role}_covariates": [name for name in roles if roles[name] == role]
            for role in roles.values()
        }
        return ForecastFrame.from_frame(data, **columns)
