"""`align_panel` and `leaderboard`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from forepanel import _core
from forepanel._labels import CoreTable, Labels
from forepanel._saving import Saveable
from forepanel.errors import OptionError, SavedStateError
from forepanel.scoring.forecast import CohortForecast

SCORE_DIRECTION: Mapping[str, str] = MappingProxyType(_core.score_directions())
"""Which way each score runs. A name stands for each of its levels; ``coverage`` is never ranked."""


@dataclass(frozen=True, repr=False, eq=False)
class ForecastPanel(Saveable):
    """Models on identical cells, separately for each score. `align_panel` makes one.

    Its tables are built on first use, in the kind of frame that the cells came from. Saving or
    pickling keeps the scores, but not the forecasts that ``keep=True`` holds.
    """

    _saved_kind = "forecast panel"

    _core: _core.ForecastPanel
    _labels: Labels
    _integer_segments: frozenset[str] = frozenset()
    _kept: tuple[Any, ...] = ()

    @property
    def task(self) -> str:
        """The name of the protocol."""
        return str(self._core.task)

    @property
    def as_of(self) -> str:
        """The cutoffs, in words."""
        return str(self._core.holdout.as_of())

    @property
    def segments(self) -> tuple[str, ...]:
        """The columns that identify a cohort."""
        return tuple(name for name in self._core.holdout.segments if name)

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
    def fingerprints(self) -> dict[str, str | None]:
        """For each score, a digest of the keys of its cells; None if it has no cells."""
        prints = zip(self.members, self._core.fingerprints(), strict=True)
        return {score: digest or None for score, digest in prints}

    def __getattr__(self, name: str) -> Any:
        """``<score>_members`` and ``<score>_fingerprint``."""
        score, _, kind = name.rpartition("_")
        if kind in ("members", "fingerprint") and score in self.members:
            return self.members[score] if kind == "members" else self.fingerprints[score]
        raise AttributeError(f"'ForecastPanel' object has no attribute {name!r}")

    @cached_property
    def cells(self) -> Any:
        """Each cell on any panel: its key, its outcome and ``on_<score>_panel``."""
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
    def coverage(self) -> Any:
        """For each model and score: membership, status, and its cells own, shared and dropped."""
        return self._frame(self._core.coverage())

    @cached_property
    def excluded(self) -> Any:
        """For each cohort, the outcomes that were excluded, by reason, and ``n_scorable``."""
        return self._frame(self._core.excluded())

    @cached_property
    def absences(self) -> Any:
        """For each model, series and axis that lacks cells: why, and how many."""
        return self._frame(self._core.absences())

    @cached_property
    def dropped(self) -> Any:
        """Each cell that a member offered but a score lost: ``reason`` and ``missing_from``."""
        return self._frame(self._core.dropped())

    def _to_saved(self) -> _core.Saved:
        saved = self._core.save()
        saved.labels = {
            "columns": self._labels.to_saved(),
            "integers": sorted(self._integer_segments),
        }
        return saved

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> ForecastPanel:
        core, labels = _core.ForecastPanel.load(saved), saved.labels or {}
        integers = labels.get("integers", [])
        if not isinstance(integers, list) or any(n not in core.holdout.segments for n in integers):
            raise SavedStateError("the saved column names are damaged")
        return cls(core, Labels.from_saved(labels.get("columns")), frozenset(integers))

    def _frame(self, table: CoreTable) -> Any:
        if self._core.holdout.is_triangle:
            typed = [
                (name, "integer", np.array(labels, np.int64)[values], [])
                if name in self._integer_segments and kind == "text"
                else (name, kind, values, labels)
                for name, kind, values, labels in table
            ]
            return self._labels.to_frame(typed, rename=False)
        # The user's names for the id and time give way if the table has such a column itself.
        taken = {name for name, *_ in table} - {"id", "time"}
        rename = taken.isdisjoint([*self._labels.id_cols, self._labels.time_col])
        is_utc = self._core.holdout.calendar.is_utc
        return self._labels.to_frame(table, is_utc=is_utc, rename=rename)

    def __repr__(self) -> str:
        return f"<ForecastPanel: {', '.join(self.models)}; as of {self.as_of}>"


def align_panel(forecasts: Iterable[CohortForecast], *, units: str | None = None) -> ForecastPanel:
    """Put all models on identical cells, separately for each score.

    Parameters
    ----------
    forecasts : iterable of CohortForecast
        In any order. They are joined by the keys of their cells.
    units : str, optional
        A label; it converts nothing.

    Raises
    ------
    AlignmentError
        If the forecasts cannot be compared; `forepanel.errors` has a subclass for each cause. Its
        ``details`` hold the ``reason``, a ``count`` of offenders and the ``first`` of them.
    """
    given = _as_forecasts(forecasts, "forecasts")
    panel = _core.align_panel([forecast._core for forecast in given], units or "")
    kept = tuple((item._core, item._kept) for item in given if item._kept is not None)
    return ForecastPanel(panel, *_shared_labels(given), kept)


def leaderboard(panel: ForecastPanel) -> Any:
    """One row for each model, in name order; `SCORE_DIRECTION` says which way to sort.

    Returns
    -------
    DataFrame
        ``task``, ``as_of``, ``model``, ``n_cohorts`` and, for each score, ``<score>`` (the sum),
        ``<score>_per_cell``, ``<score>_status``, ``<score>_members``, ``<score>_fingerprint``,
        ``n_cells_<score>``, ``n_cells_<score>_own`` and ``n_cells_<score>_dropped``; then
        ``n_draws_sample_min``, ``n_cells_zero_density``, ``min_ess_kish`` and
        ``n_draws_density_min``. A missing score is null.
    """
    table = _core_of(panel).leaderboard()
    return panel._frame(table)


def _core_of(panel: ForecastPanel) -> _core.ForecastPanel:
    if not isinstance(panel, ForecastPanel):
        raise OptionError(f"expected the result of align_panel; got {type(panel).__name__}")
    return panel._core


def _as_forecasts(forecasts: Iterable[CohortForecast], name: str) -> list[CohortForecast]:
    given = list(forecasts)
    for item in given:
        if not isinstance(item, CohortForecast):
            raise OptionError(f"`{name}` must hold CohortForecast; got {type(item).__name__}")
    return given


def _shared_labels(forecasts: Iterable[CohortForecast]) -> tuple[Labels, frozenset[str]]:
    """The labels of all the cells, and the segments that are integers in all of them."""
    holdouts = {forecast.cells for forecast in forecasts}
    labels = _common_labels({cells._labels for cells in holdouts})
    return labels, frozenset.intersection(*(cells._integer_segments for cells in holdouts))


def _common_labels(labels: set[Labels]) -> Labels:
    """Labels that can spell every id and time, whatever the order of the forecasts."""
    chosen = max(labels, key=lambda item: (item.time_type == "Datetime", repr(item)))
    if len({item.id_parts for item in labels}) > 1:
        texts = (("String", False),) * len(chosen.id_parts)
        is_alike = len({len(item.id_parts) for item in labels}) == 1
        chosen = (
            replace(chosen, id_parts=texts)
            if is_alike
            else replace(chosen, id_col="unique_id", id_parts=())
        )
    has_one_id_type = len({item.id_type for item in labels}) == 1
    return chosen if has_one_id_type else replace(chosen, id_type="String")
