"""`align_panel` and `leaderboard`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

from forepanel import _core
from forepanel._labels import CoreTable, Labels
from forepanel.errors import OptionError
from forepanel.scoring.forecast import CohortForecast

SCORE_DIRECTION: Mapping[str, str] = MappingProxyType(_core.score_directions())
"""Which way each score runs. ``pinball`` stands for each of its levels."""


@dataclass(frozen=True, repr=False, eq=False)
class ForecastPanel:
    """Models on identical cells, separately for each score. `align_panel` makes one.

    Its tables are built on first use, in the kind of frame that the cells came from.
    """

    _core: _core.ForecastPanel
    _labels: Labels

    @property
    def task(self) -> str:
        """The name of the protocol."""
        return str(self._core.task)

    @property
    def as_of(self) -> str:
        """The cutoffs, in words."""
        return str(self._core.holdout.as_of())

    @property
    def units(self) -> str | None:
        """The label that was given to `align_panel`."""
        return self._core.units or None

    @property
    def fair(self) -> bool:
        """Whether the CRPS is the fair estimator."""
        return bool(self._core.fair)

    @property
    def models(self) -> tuple[str, ...]:
        """All models, in name order."""
        return tuple(self._core.models)

    @property
    def members(self) -> dict[str, tuple[str, ...]]:
        """For each score, the models that it compares."""
        return dict(self._core.members())

    @cached_property
    def cells(self) -> Any:
        """Each cell on any panel: its key, ``value``, ``scale`` and ``on_<score>_panel``."""
        return self._frame(self._core.cells())

    @cached_property
    def pointwise(self) -> Any:
        """Each model's scores on each cell that it offers, and ``on_<score>_panel``."""
        return self._frame(self._core.pointwise())

    @cached_property
    def by_cohort(self) -> Any:
        """For each model and series, each score's sum and count on its own panel."""
        return self._frame(self._core.by_cohort())

    @cached_property
    def absences(self) -> Any:
        """For each model, series and axis that lacks cells: why, and how many."""
        return self._frame(self._core.absences())

    @cached_property
    def dropped(self) -> Any:
        """Each cell that a member offered but a score lost: ``reason`` and ``missing_from``."""
        return self._frame(self._core.dropped())

    def _frame(self, table: CoreTable) -> Any:
        # The user's names for the id and time give way if the table has such a column itself.
        taken = {name for name, *_ in table} - {"id", "time"}
        rename = taken.isdisjoint([self._labels.id_col, self._labels.time_col])
        is_utc = self._core.holdout.calendar.is_utc
        return self._labels.to_frame(table, is_utc=is_utc, rename=rename)

    def __repr__(self) -> str:
        return f"<ForecastPanel: {', '.join(self.models)}; as of {self.as_of}>"


def align_panel(forecasts: Iterable[CohortForecast], *, units: str | None = None) -> ForecastPanel:
    """Put all models on identical cells, separately for each score.

    Parameters
    ----------
    forecasts : iterable of CohortForecast
        In any order. They are joined by series, cutoff and time.
    units : str, optional
        A label; it converts nothing.

    Raises
    ------
    AlignmentError
        If the forecasts cannot be compared. Its ``details`` hold the ``reason``, a ``count`` of
        offenders and the ``first`` of them.
    """
    given = list(forecasts)
    for item in given:
        if not isinstance(item, CohortForecast):
            raise OptionError(f"`forecasts` must hold CohortForecast; got {type(item).__name__}")
    panel = _core.align_panel([forecast._core for forecast in given], units or "")
    return ForecastPanel(panel, _common_labels({forecast.cells._labels for forecast in given}))


def leaderboard(panel: ForecastPanel) -> Any:
    """One row for each model, in name order; `SCORE_DIRECTION` says which way to sort.

    Returns
    -------
    DataFrame
        ``task``, ``as_of``, ``model``, ``n_cohorts`` and, for each score, ``<score>`` (the sum),
        ``<score>_per_cell``, ``<score>_status``, ``<score>_members``, ``n_cells_<score>``,
        ``n_cells_<score>_own`` and ``n_cells_<score>_dropped``. A missing score is null.
    """
    if not isinstance(panel, ForecastPanel):
        raise OptionError(f"expected the result of align_panel; got {type(panel).__name__}")
    return panel._frame(panel._core.leaderboard())


def _common_labels(labels: set[Labels]) -> Labels:
    """Labels that can spell every id and time, whatever the order of the forecasts."""
    chosen = max(labels, key=lambda item: (item.time_type == "Datetime", repr(item)))
    has_one_id_type = len({item.id_type for item in labels}) == 1
    return chosen if has_one_id_type else replace(chosen, id_type="String")
