"""What the forecasters with seasons, events and holidays add to `Forecaster`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

from forepanel import _core
from forepanel._forecaster import Forecaster
from forepanel._future_frame import future_frame
from forepanel.errors import OptionError
from forepanel.frame import ForecastFrame


class RegressionForecaster(Forecaster):
    """A forecaster with seasons, events and holidays, and builders for them."""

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

    def _add(self, **options: Any) -> Self:
        if self._fitted is not None:
            raise OptionError("the model is already fitted; add components before calling fit")
        return self.set_params(**options)

    def _add_entry(self, option: str, name: str, value: Any) -> Self:
        return self._add(**{option: self.get_params()[option] | {name: value}})

    def _implied_roles(self) -> dict[str, str]:
        options = self.get_params()
        conditions = [name for cycle in options["custom_seasonalities"] for name in cycle[3:]]
        regressors = options.get("extra_regressors", ())
        known = [*regressors, *options["events"], *filter(None, conditions)]
        return dict.fromkeys(known, "known_future")

    def _as_frame(self, data: Any) -> ForecastFrame:
        """A plain table's columns take the roles that the options imply."""
        if isinstance(data, ForecastFrame):
            return data
        roles = self._implied_roles()
        columns: dict[str, Any] = {
            f"{role}_covariates": [name for name in roles if roles[name] == role]
            for role in roles.values()
        }
        return ForecastFrame.from_frame(data, **columns)
