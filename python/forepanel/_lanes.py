"""What the lane forecaster adds to the neural one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from forepanel import _core
from forepanel._forecaster import as_levels
from forepanel._labels import CoreTable
from forepanel._neural import NeuralForecaster
from forepanel.errors import NotFittedError


class LaneForecaster(NeuralForecaster):
    """A neural forecaster whose series are lanes, and which also forecasts unseen ones."""

    _lane_notes: CoreTable | None = None

    def predict_for_lanes(
        self,
        horizon: int,
        series_ids: Iterable[str],
        *,
        known_future: Any = None,
        level: float | Sequence[float] | None = None,
    ) -> Any:
        """Forecast some lanes, fitted or not, in the order given.

        A fitted lane gets exactly its `predict` rows. A cold one borrows from the fitted lanes of
        its origin, else of its destination, else from all; `lane_notes_` says which.

        Parameters
        ----------
        horizon : int
            The number of steps.
        series_ids : iterable of str
            Lanes, as ``origin:destination`` or ``origin->destination``.
        known_future : DataFrame or ForecastFrame, optional
            Known-future covariates of the fitted lanes among them, and of the donors.
        level : float or sequence of float, optional
            As in `predict`.

        Returns
        -------
        DataFrame
            The columns of `predict`.
        """
        ids = [series_ids] if isinstance(series_ids, str) else [str(id_) for id_ in series_ids]
        levels = as_levels(level)
        table, self._lane_notes = _core.predict_for_lanes(
            self._state, horizon, ids, self._future(known_future, horizon), levels
        )
        return self._labels.to_frame(table, is_utc=self._state.origins.calendar.is_utc)

    @property
    def lane_notes_(self) -> Any:
        """The tier and donor count of each cold lane in the last `predict_for_lanes`."""
        if self._lane_notes is None:
            raise NotFittedError("there are no lane notes yet; call predict_for_lanes first")
        return self._labels.to_frame(self._lane_notes, rename=False)

    @property
    def lane_features_(self) -> Any:
        """The embeddings and graph features of each fitted lane."""
        return self._labels.to_frame(_core.lane_features(self._state))
