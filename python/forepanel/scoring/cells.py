"""`HoldoutCells`: the outcomes that forecasts are scored on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._labels import Labels
from forepanel.errors import DataError, OptionError
from forepanel.frame import ForecastFrame


class HoldoutCells:
    """The held-out outcomes of a backtest, which several models' forecasts can share.

    `from_diagonal` makes those of loss triangles.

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

    _core: _core.HoldoutCells
    _labels: Labels
    _cell_of_row: NDArray[np.int64]
    _fields: NDArray[Any] | None = None  # Of each row of a diagonal.
    _integer_segments: frozenset[str] = frozenset()

    def __init__(
        self,
        table: Any,
        *,
        history: Any = None,
        season_length: int | None = None,
        id_col: str | Sequence[str] | None = "unique_id",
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
            outcomes.rows,
            cutoffs,
            instants,
            panel,
            season_length,
            ", ".join(self._labels.id_cols),
            measure,
        )

    @classmethod
    def from_diagonal(
        cls,
        table: Any,
        *,
        as_of: Any,
        measure: str,
        train_origins: Sequence[Any] | Mapping[Any, Sequence[Any]],
        segments: Sequence[str] = (),
        excluded: Any = None,
    ) -> HoldoutCells:
        """The cells of one or many loss triangles that became known after a cutoff.

        Parameters
        ----------
        table : DataFrame
            One row for each cell: the `segments`, ``field``, ``origin_period``, ``dev_lag``,
            ``eval_date``, ``value`` and, if they are known, ``prev_value`` and ``premium``.
        as_of : date, str or int
            The cutoff.
        measure : {"cumulative", "incremental"}
            What the values are.
        train_origins : sequence or mapping
            The origins that the models saw, or those for each tuple of segment values.
        segments : sequence of str
            The columns that identify a triangle, such as company and line.
        excluded : DataFrame, optional
            The cells that cannot be scored, in the same columns, with a ``reason``:
            ``new_origin``, ``dev_beyond_trained`` or ``no_predecessor``.

        Raises
        ------
        DataError
            For a repeated key, or an outcome that is infinite or not later than the cutoff.
        """
        from forepanel.scoring._diagonal import read_diagonal

        self = cls.__new__(cls)
        names = [segments] if isinstance(segments, str) else list(segments)
        read_diagonal(self, table, excluded, as_of, measure, train_origins, names)
        return self

    @property
    def segments(self) -> tuple[str, ...]:
        """The columns that identify a cohort."""
        return tuple(name for name in self._core.segments if name)

    @property
    def measure(self) -> str:
        """What the outcomes are."""
        return str(self._core.measure)

    @property
    def n_cohorts(self) -> int:
        """The number of series, or of pairs of a triangle and a field."""
        return int(self._core.n_cohorts)

    @property
    def n_cells(self) -> int:
        """The number of rows that have an outcome."""
        return int(self._core.n_cells)

    @property
    def as_of(self) -> str:
        """The cutoffs, in words."""
        return str(self._core.as_of())

    def _cells_of(self, field: str | None) -> NDArray[np.int64]:
        """The cell of each row that a forecast of `field` covers."""
        if field is None:
            return self._cell_of_row
        fields = [self._labels.target_col] if self._fields is None else self._fields
        if field not in fields:
            raise OptionError(
                f"the cells have no field {field!r}, only {', '.join(sorted(set(fields)))}"
            )
        return (
            self._cell_of_row if self._fields is None else self._cell_of_row[self._fields == field]
        )

    def _times(self, values: Any, name: str) -> NDArray[np.int64]:
        """A sequence of times, on the clock of the cells."""
        import polars as pl

        from forepanel._frames import as_frame, to_times

        if np.asarray(values).dtype.kind == "M" and not hasattr(values, "dt"):
            values = np.asarray(values, "datetime64[us]")
        times, instants, labels = to_times(as_frame(pl.DataFrame({name: pl.Series(values)})), name)
        self._require_same_clock(Labels(**labels), f"`{name}`")
        return instants if instants.size else times

    def _require_same_clock(self, other: Labels, name: str) -> None:
        clocks = {("Int" in labels.time_type, labels.time_zone) for labels in (self._labels, other)}
        if len(clocks) > 1:
            raise DataError(
                f"{name} needs the same kind of time as column {self._labels.time_col!r}: "
                "integers, or dates in one time zone"
            )

    def __repr__(self) -> str:
        return f"<HoldoutCells: {self.n_cohorts} cohorts, {self.n_cells} cells, as of {self.as_of}>"
