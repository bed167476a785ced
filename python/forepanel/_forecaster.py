"""What all forecasters share. `forecasters` derives a class from this for each model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from forepanel import _core
from forepanel._holidays import check_holiday_names, with_holiday_records
from forepanel._labels import Labels
from forepanel._saving import Saveable
from forepanel.errors import NotFittedError
from forepanel.frame import ForecastFrame
from forepanel.prediction import Forecast

CLASSES: dict[str, type[Forecaster]] = {}
"""The class of each registered model, by the model's name."""


def as_levels(level: float | Sequence[float] | None) -> list[float]:
    """No coverage, one or several, as a list."""
    return [] if level is None else list(np.atleast_1d(level).tolist())


class Forecaster(Saveable):
    """A model's options and, after `fit`, its fitted state. Options are attributes."""

    _saved_kind = "forecaster"
    model_name: ClassVar[str]
    __signature__: ClassVar[inspect.Signature]

    def __init__(self, *args: Any, **options: Any) -> None:
        if args:
            options = self.__signature__.bind_partial(*args, **options).arguments
        self._model = _core.make_model(self.model_name, with_holiday_records(options))
        self._fitted: _core.Forecaster | None = None
        self._labels = Labels()
        self._roles: dict[str, str] = {}
        self._frame: ForecastFrame | None = None  # The training rows, which are not saved.

    def fit(self, data: Any) -> Self:
        """Fit the model to every series, and return it.

        Parameters
        ----------
        data : DataFrame or ForecastFrame
            A long table. A `ForecastFrame` names columns, covariates and policies for gaps.

        Raises
        ------
        SeriesError
            If some series cannot be fitted; ``error.series`` holds their ids.
        """
        frame = self._as_frame(data)
        labels = frame._labels
        check_holiday_names(self.get_params(), labels.names)
        with frame._labels.errors():
            self._fitted = _core.Forecaster(self._model, frame._panel)
        self._labels, self._roles, self._frame = frame._labels, frame._roles, frame
        return self

    def predict(
        self,
        horizon: int,
        *,
        known_future: Any = None,
        level: float | Sequence[float] | None = None,
    ) -> Any:
        """Forecast the next steps of every series, as the kind of frame that was fitted.

        Parameters
        ----------
        horizon : int
            The number of steps.
        known_future : DataFrame or ForecastFrame, optional
            Known-future covariates by id and time. Its target is never read.
        level : float or sequence of float, optional
            Coverages in percent, for the model's own intervals. Default: the quantiles that the
            model learned, if any.

        Returns
        -------
        DataFrame
            Id, time, ``step``, ``forecast`` (the mean), ``forecast-median``, and bounds such as
            ``forecast-lo-80``.
        """
        levels = as_levels(level)
        with self._labels.errors():
            table = self._state.predict(horizon, self._future(known_future, horizon), levels)
        return self._labels.to_frame(table, is_utc=self._state.origins.calendar.is_utc)

    def forecast(self, horizon: int, *, known_future: Any = None) -> Forecast:
        """Like `predict`, as a distribution that gives arrays of quantiles, draws or densities."""
        with self._labels.errors():
            return Forecast(self._state.forecast(horizon, self._future(known_future, horizon)))

    def advance(self, new_rows: Any) -> Self:
        """Move on over new rows of some or all series without refitting, and return the model."""
        panel = self._panel_of(new_rows)
        with self._labels.errors():
            self._fitted = self._state.advance(panel)
        self._frame = None
        return self

    def summary(self) -> Any:
        """A row for each series of a per-series model: the fitted form and its parameters."""
        return self._labels.to_frame(self._state.summary())

    def fitted_values(self) -> Any:
        """The training rows with their one-step forecasts, ``fitted``, and ``residual``."""
        state = self._state
        if self._frame is None:
            raise NotFittedError("a loaded or advanced model has no training rows; call fit again")
        table = state.fitted_values(self._frame._panel)
        return self._labels.to_frame(table, is_utc=state.origins.calendar.is_utc)

    @property
    def series_ids_(self) -> list[Any]:
        """The ids of the fitted series, in the order of a `Forecast`."""
        return self._labels.native_ids(self._state.origins.ids)

    @property
    def notes_(self) -> Any:
        """What the fit padded or substituted: ``id``, ``code`` and ``message``."""
        return self._labels.to_frame(self._state.notes(), rename=False)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """All options, as in scikit-learn."""
        return dict(self._model.options())

    def set_params(self, **options: Any) -> Self:
        """Change options, which discards the fit, and return the model."""
        options = self.get_params() | with_holiday_records(options)
        self._model = _core.make_model(self.model_name, options)
        self._fitted = self._frame = None
        return self

    @property
    def _state(self) -> _core.Forecaster:
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self._fitted

    def _as_frame(self, data: Any) -> ForecastFrame:
        return data if isinstance(data, ForecastFrame) else ForecastFrame.from_frame(data)

    def _convert(self, data: Any, roles: dict[str, str], *, has_target: bool) -> Any:
        from forepanel._frames import as_frame, to_long_table_like

        frame = as_frame(data.to_frame() if isinstance(data, ForecastFrame) else data)
        return to_long_table_like(frame, self._labels, roles, has_target=has_target)

    def _panel_of(self, rows: Any) -> _core.Panel:
        """Rows with the columns and the calendar of the fit."""
        table = self._convert(rows, self._roles, has_target=True)
        # A frame's own policy has dealt with its gaps; those that are left are missing values.
        policy = {"gaps": "missing"} if isinstance(rows, ForecastFrame) else {}
        with self._labels.errors():
            return _core.make_panel(table.rows, policy, self._state.origins.calendar)[0]

    def _future(self, known_future: Any, horizon: int) -> _core.Future:
        if known_future is None:
            return _core.Future()
        known = {name: role for name, role in self._roles.items() if role == "known_future"}
        table = self._convert(known_future, known, has_target=False)
        return _core.Future.match(self._state.origins, table.rows, horizon)

    def _to_saved(self) -> _core.Saved:
        saved = self._state.save()
        saved.labels = {"columns": self._labels.to_saved(), "roles": self._roles}
        return saved

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> Forecaster:
        fitted = _core.Forecaster.load(saved)
        self = CLASSES[fitted.model.name]()
        labels = saved.labels or {}
        self._model, self._fitted = fitted.model, fitted
        self._labels = Labels.from_saved(labels.get("columns"))
        self._roles = labels.get("roles", {})
        return self

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        if self._fitted is None:
            return _unfitted, (self.model_name, self.get_params())
        return super().__reduce__()

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __repr__(self) -> str:
        defaults = self.__signature__.parameters
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k].default)
        return f"{type(self).__name__}({', '.join(changed)})"


def _unfitted(name: str, options: dict[str, Any]) -> Forecaster:
    from forepanel.forecasters import model

    return model(name, **options)
