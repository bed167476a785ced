"""`ForecastFrame`: a checked panel whose covariates have roles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

from forepanel import _core
from forepanel._labels import Backend, Labels, id_names
from forepanel._options import with_options
from forepanel.errors import DataError

if TYPE_CHECKING:
    from forepanel._option_types import PanelOptions


@dataclass(frozen=True, repr=False, eq=False)
class ForecastFrame:
    """Immutable rows of series id, time, target and covariates, sorted by id and then time.

    Build one with `from_pandas` or `from_frame`.
    """

    _panel: _core.Panel
    _labels: Labels
    _roles: dict[str, str]
    _weight_col: str | None
    _notes: list[_core.Note]
    _policies: dict[str, Any]  # For the rows of an update.

    @classmethod
    @with_options("PanelOptions", _core.panel_options())
    def from_frame(
        cls,
        df: Any,
        *,
        timestamp_col: str | None = None,
        target_col: str | None = None,
        series_id_col: str | Sequence[str] | None = None,
        static_covariates: Sequence[str] = (),
        known_future_covariates: Sequence[str] = (),
        historical_covariates: Sequence[str] = (),
        allow_irregular: bool = False,
        sample_weight_col: str | None = None,
        **options: Unpack[PanelOptions],
    ) -> ForecastFrame:
        """Check and sort a pandas, Polars or PyArrow table in long form.

        Parameters
        ----------
        df : DataFrame
            One row for each series and time, in any order.
        timestamp_col, target_col, series_id_col : str, optional
            Inferred where they are not named. If the first two are named and the id is not,
            the table holds one series. The id may be a list of columns.
        static_covariates : sequence of str
            Columns that are fixed within a series.
        known_future_covariates : sequence of str
            Columns that are also known for the dates to be forecast.
        historical_covariates : sequence of str
            Columns that are never read past the origin of a forecast.
        allow_irregular : bool
            Accept gaps, as ``gaps="missing"`` does.
        sample_weight_col : str, optional
            Positive weights of the rows.
        {options}

        Raises
        ------
        DataError
            For an absent column, a column in two roles, an empty id or time, a value that is no
            finite number, a duplicate row or a gap.
        """
        from forepanel._columns import infer_columns
        from forepanel._frames import as_frame, covariate_roles, to_long_table

        frame = as_frame(df)
        roles = covariate_roles(
            static=static_covariates,
            known_future=known_future_covariates,
            historical=historical_covariates,
        )
        taken = list(roles) + ([sample_weight_col] if sample_weight_col else [])
        named = [*taken, *filter(None, [timestamp_col, target_col, *id_names(series_id_col)])]
        if twice := [name for name in named if named.count(name) > 1]:
            raise DataError(f"column {twice[0]!r} has two roles; give it one")
        if timestamp_col is None or target_col is None:
            columns = infer_columns(
                frame,
                id_col=series_id_col,
                time_col=timestamp_col,
                target_col=target_col,
                taken=taken,
            )
            series_id_col, timestamp_col, target_col = columns.id, columns.time, columns.target
        table = to_long_table(
            frame,
            series_id_col,
            timestamp_col,
            target_col,
            covariates=roles,
            weight_col=sample_weight_col,
        )
        if allow_irregular:
            options.setdefault("gaps", "missing")
        with table.labels.errors():
            panel, notes = _core.make_panel(table.rows, options)
        # The panel holds whole periods, not the rows that were summed, so updates bring periods.
        policies = {k: v for k, v in options.items() if k not in ("aggregate", "freq")}
        return cls(panel, table.labels, roles, sample_weight_col, notes, policies)

    from_pandas = from_frame

    @property
    def is_panel(self) -> bool:
        """Whether the table has an id column."""
        return self._labels.id_col is not None

    @property
    def n_series(self) -> int:
        """The number of series."""
        return int(self._panel.n_series)

    @property
    def n_rows(self) -> int:
        """The number of rows that have a value."""
        return int(self._panel.n_values)

    @property
    def series_ids(self) -> list[Any]:
        """The ids, sorted. With several id columns each is a tuple."""
        return self._labels.native_ids(self._panel.origins().ids)

    @property
    def freq(self) -> str:
        """The frequency, such as ``"D"`` or ``"MS"``."""
        return str(self._panel.calendar.name)

    @property
    def notes(self) -> Any:
        """What was dropped or filled: ``id``, ``code`` and ``message``."""
        return self._labels.to_frame(_core.notes_table(self._notes), rename=False)

    def to_pandas(self) -> Any:
        """The rows as a pandas frame."""
        return self._to_frame("pandas")

    def to_frame(self) -> Any:
        """The rows in the kind of frame that they came from."""
        return self._to_frame(self._labels.backend)

    def to_metadata(self) -> dict[str, Any]:
        """The columns, their roles and the calendar."""
        return {
            "timestamp_col": self._labels.time_col,
            "target_col": self._labels.target_col,
            "series_id_col": self._labels.id_col,
            "sample_weight_col": self._weight_col,
            **{
                f"{role}_covariates": [name for name, its in self._roles.items() if its == role]
                for role in ("static", "known_future", "historical")
            },
            "freq": self.freq,
            "season_length": self._panel.calendar.season_length,
            "is_panel": self.is_panel,
            "n_rows": self.n_rows,
            "series_ids": self.series_ids,
        }

    def _to_frame(self, backend: Backend) -> Any:
        labels = replace(self._labels, backend=backend)
        names = [*labels.keys, *self._roles, self._weight_col]
        table = [
            (name, kind, values, ids)
            for name, (_, kind, values, ids) in zip(names, self._panel.to_table(), strict=False)
            if name is not None
        ]
        return labels.to_frame(table, is_utc=self._panel.calendar.is_utc, rename=False)

    def __repr__(self) -> str:
        frequency = self._panel.calendar.description
        return f"<ForecastFrame: {self.n_series} series, {self.n_rows} rows, {frequency}>"
