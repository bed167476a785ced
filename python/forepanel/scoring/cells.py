"""`HoldoutCells`: the outcomes that forecasts are scored on."""

from __future__ import annotations

from typing import Any

from forepanel import _core
from forepanel._labels import Labels
from forepanel.errors import DataError
from forepanel.frame import ForecastFrame


class HoldoutCells:
    """The held-out outcomes of a backtest, which several models' forecasts can share.

    Parameters
    ----------
    table : DataFrame
        A pandas, Polars or PyArrow table with one row for each series, cutoff and time, in any
        order. A row whose outcome is missing is not scored.
    history : DataFrame or ForecastFrame, optional
        The series that the models were trained on, which the scaled scores need. It may run past
        the cutoffs: a window reads only the rows dated up to its own.
    season_length : int, optional
        The lag of the scale. Default: the usual one for the history's frequency.
    id_col, time_col, cutoff_col, target_col : str
        The columns. A cutoff is the time of the last row that the model saw. With
        ``id_col=None`` the table holds one series.
    measure : str, optional
        What the outcomes are, if not levels, such as ``"difference"``. Only equal measures are
        compared.

    Raises
    ------
    DataError
        For a repeated key, an outcome that is infinite or not later than its cutoff, or a series
        that the history lacks.
    """

    def __init__(
        self,
        table: Any,
        *,
        history: Any = None,
        season_length: int | None = None,
        id_col: str | None = "unique_id",
        time_col: str = "ds",
        cutoff_col: str = "cutoff",
        target_col: str = "y",
        measure: str | None = None,
    ) -> None:
        from forepanel._frames import as_frame, to_long_table, to_times

        frame = as_frame(table)
        outcomes = to_long_table(frame, id_col, time_col, target_col)
        self._labels = outcomes.labels
        cutoffs, instants, cutoff_labels = to_times(frame, cutoff_col)
        self._require_same_clock(Labels(**cutoff_labels), f"column {cutoff_col!r}")
        panel = None
        if history is not None:
            if not isinstance(history, ForecastFrame):
                history = ForecastFrame.from_frame(
                    history, series_id_col=id_col, timestamp_col=time_col, target_col=target_col
                )
            self._require_same_clock(history._labels, "the history")
            panel = history._panel
        self._core, self._cell_of_row = _core.make_cells(
            outcomes.rows, cutoffs, instants, panel, season_length, id_col or "", measure
        )

    @property
    def n_cohorts(self) -> int:
        """The number of series."""
        return int(self._core.n_cohorts)

    @property
    def n_cells(self) -> int:
        """The number of rows that have an outcome."""
        return int(self._core.n_cells)

    @property
    def as_of(self) -> str:
        """The cutoffs, in words."""
        return str(self._core.as_of())

    def _require_same_clock(self, other: Labels, name: str) -> None:
        clocks = {("Int" in labels.time_type, labels.time_zone) for labels in (self._labels, other)}
        if len(clocks) > 1:
            raise DataError(
                f"{name} needs the same kind of time as column {self._labels.time_col!r}: "
                "integers, or dates in one time zone"
            )

    def __repr__(self) -> str:
        return f"<HoldoutCells: {self.n_cohorts} series, {self.n_cells} cells, as of {self.as_of}>"
