"""The main job: `forecast`, and the `Run` that it returns."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast, overload

from forepanel import _core
from forepanel._inputs import JobColumns, future_rows, to_inputs, with_ids_of
from forepanel._labels import CoreTable, Labels
from forepanel._options import with_options
from forepanel._saving import Saveable
from forepanel.errors import DataError, OptionError
from forepanel.frame import ForecastFrame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from forepanel._columns import Columns
    from forepanel._frames import LongTable
    from forepanel._option_types import RunOptions

_SETTINGS = [o for o in _core.run_options() if o["name"] not in ("horizon", "cutoffs")]


class Run(Saveable):
    """The result of `forecast`. Its tables are the kind of frame that went in."""

    _saved_kind = "run"

    def __init__(
        self,
        run: _core.Run,
        labels: Labels,
        unused: tuple[str, ...] = (),
        reading: dict[str, Any] | None = None,
    ) -> None:
        self._run = run
        self._labels = labels
        self._unused = unused
        self._reading = reading or {}  # How the command read its file, for the next one.

    @cached_property
    def forecast(self) -> Any:
        """Id, time, ``forecast`` (the expected value), ``forecast-median`` and the bounds."""
        return self._to_frame(self._run.forecast())

    @cached_property
    def totals(self) -> Any:
        """Sums over groups of series and over the next ``total_steps``, with their own bounds.

        The columns are the group columns, the id (null for a group), the first time covered,
        ``steps``, ``n_series``, ``forecast`` and the bounds.
        """
        return self._to_frame(self._run.totals())

    @cached_property
    def weights(self) -> Any:
        """The id and, for each model, its weight in that series' median."""
        return self._to_frame(self._run.weights())

    def scores(self, by: Literal["source", "step", "time", "series"] = "source") -> Any:
        """How the forecast and its bounds fared, in the backtests and since it was issued.

        Parameters
        ----------
        by : {"source", "step", "time", "series"}
            What has a row, for each ``source``: ``backtest`` or ``issued``.

        Returns
        -------
        DataFrame
            With ``n_cells``, ``mase``, ``bias`` (forecast minus actual, as a share of the actual),
            ``volume`` (the mean size of an actual) and ``coverage_80`` and so on.
        """
        choices = _core.ScoresBy.__members__
        if by not in choices:
            raise OptionError(f"`by` must be one of {', '.join(choices)}; got {by!r}")
        return self._to_frame(self._run.scores(choices[by]))

    @cached_property
    def leaderboard(self) -> Any:
        """The models' backtest scores on the cells that they share, best first."""
        return self._labels.to_frame(self._run.leaderboard(), rename=False)

    @cached_property
    def backtests(self) -> Any:
        """``unique_id``, ``ds``, ``cutoff``, ``y`` and each model's forecasts, for `compare`.

        Several id columns keep their own names.
        Without ``save_backtests=True``, or after loading, the first use runs the backtests again.
        """
        id_col = self._labels.id_col if self._labels.id_parts else "unique_id"
        labels = replace(self._labels, id_col=id_col, time_col="ds", target_col="y")
        return labels.to_frame(self._run.backtests(), is_utc=self._run.history.calendar.is_utc)

    @cached_property
    def notes(self) -> Any:
        """Every fallback: ``id`` (null for the whole panel), ``code`` and ``message``."""
        return self._labels.to_frame(self._run.notes(), rename=False)

    @property
    def summary(self) -> dict[str, Any]:
        """What was inferred and chosen: the frequency, the seasons, the windows, the weights."""
        return dict(self._run.summary())

    @property
    def columns(self) -> Columns:
        """The id, time and target columns, and those that were not used."""
        from forepanel._columns import Columns

        labels = self._labels
        return Columns(labels.id_col, labels.time_col, labels.target_col, self._unused)

    def update(
        self,
        data: Any,
        *,
        future: Any = None,
        refit: bool = False,
        progress: Callable[[str, float], None] | None = None,
    ) -> Run:
        """Append actuals, score the forecasts that were issued, and forecast again.

        The models and the calibration move on without being fitted again, under the options that
        the run began with. This run stays as it is.

        Parameters
        ----------
        data : DataFrame
            Rows with the run's columns. They may overlap its history: equal rows are ignored, and
            changed ones restate it. Series may be new, or absent.
        future : DataFrame, optional
            Further values of the known-future columns. Those given earlier still count.
        refit : bool
            Run the whole job again on all rows. The scores of issued forecasts are kept.
        progress : callable, optional
            Called with the name of each stage and the share of the job that is done.

        Returns
        -------
        Run
            The updated run, or this very one if nothing is new.
        """
        data = data.to_frame() if isinstance(data, ForecastFrame) else data
        given = to_inputs(self._job_columns, data, future, self._run.history.origins().ids)
        with self._labels.errors():
            run = self._run.update(*given.arguments, None, refit, progress)
        if run.is_(self._run):
            return self
        return self._with(run, with_ids_of(given.future, with_ids_of(given.table, self._labels)))

    def plot(
        self, series: Any = None, *, max_series: int = 6, history: int | None = None
    ) -> Figure:
        """Draw the history, the forecast and its bounds, with a chart for each series.

        Parameters
        ----------
        series : id or list of ids, optional
            Default: the series with the largest total absolute value in the history shown.
        max_series : int
            How many of the largest to draw.
        history : int, optional
            The past steps to show. Default: five horizons or three seasons, and at least 30.
        """
        from forepanel.plots.fans import plot_run

        return plot_run(self, series, max_series, history)

    @overload
    def report(self, path: None = None) -> str: ...
    @overload
    def report(self, path: str | os.PathLike[str]) -> None: ...
    def report(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Make the report: one offline HTML page with the verdict, the charts and the notes.

        Parameters
        ----------
        path : str or path, optional
            The file to write. Without one, the page is returned as text.
        """
        from forepanel.report import render

        page = render(self)
        if path is None:
            return page
        _core.write_atomically(Path(path), page.encode())
        return None

    def _repr_html_(self) -> str:
        """A notebook shows the report in a frame, which keeps their styles apart."""
        from html import escape

        return (
            f'<iframe sandbox title="Forecast report" width="100%" height="640" '
            f'style="border: 0" srcdoc="{escape(self.report())}"></iframe>'
        )

    @property
    def _job_columns(self) -> JobColumns:
        summary = self.summary
        return JobColumns(self._labels, summary["covariates"], summary["group_cols"], self._unused)

    def _with(self, run: _core.Run, labels: Labels | None = None) -> Run:
        return Run(run, labels or self._labels, self._unused, self._reading)

    def _to_frame(self, table: CoreTable) -> Any:
        return self._labels.to_frame(table, is_utc=self._run.history.calendar.is_utc)

    def _to_saved(self) -> _core.Saved:
        saved = self._run.save()
        saved.labels = {
            "columns": self._labels.to_saved(),
            "unused": self._unused,
            "reading": self._reading,
        }
        return saved

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> Run:
        labels = saved.labels or {}
        columns = Labels.from_saved(labels.get("columns"))
        return cls(
            _core.Run.load(saved), columns, tuple(labels.get("unused", ())), labels.get("reading")
        )

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Run: {summary['n_series']} series, {summary['frequency']}, "
            f"{summary['horizon']} steps by {summary['forecast_by']}>"
        )


@with_options("RunOptions", _SETTINGS)
def forecast(
    data: Any,
    horizon: int,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    known_future: Sequence[str] = (),
    historical: Sequence[str] = (),
    future: Any = None,
    group_cols: Sequence[str] = (),
    cutoffs: Iterable[Any] = (),
    progress: Callable[[str, float], None] | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Backtest the models, and forecast every series with their combination and its bounds.

    Parameters
    ----------
    data : DataFrame or ForecastFrame
        A pandas, Polars or PyArrow table with one row for each series and time. A Spark or
        Dask dataframe stays on its workers.
    horizon : int
        Steps to forecast.
    id_col : str or sequence of str, optional
        The column that names the series, or several that do so together.
    time_col, target_col : str, optional
        Inferred where they are not named.
    known_future : sequence of str
        Columns that are also known for the dates to be forecast, such as planned prices.
    historical : sequence of str
        Columns that are known only up to the last row, such as footfall.
    future : DataFrame, optional
        The known-future columns by id and time; without an id column its rows serve all series.
        An id without history gets a pooled forecast, and needs no other column.
        Default: the rows of `data` after each series' last value.
    group_cols : sequence of str
        Columns that put each series in a group, such as its store. ``totals`` has their sums.
    cutoffs : iterable of dates or integers
        The last training time of each backtest. Default: up to 20 that count back from each
        series' end.
    progress : callable, optional
        Called with the name of each stage and the share of the job that is done.
    {options}

    Returns
    -------
    Run
        For Spark, Dask or `Streamed` rows a `PartitionedRun`, which reads alike.

    Raises
    ------
    DataError
        If the rows do not form a panel. A series that is merely awkward gets a note instead.
    """
    from forepanel._columns import infer_columns
    from forepanel._frames import as_frame, covariate_roles, to_long_table
    from forepanel.partitioned import engine_for, start

    if isinstance(cutoffs, str) or not isinstance(cutoffs, Iterable):
        cutoffs = [cutoffs]
    settings = {"horizon": horizon, "cutoffs": [str(time) for time in cutoffs], **options}
    roles = covariate_roles(known_future=known_future, historical=historical)
    if isinstance(data, ForecastFrame):
        columns = {"id_col": id_col, "time_col": time_col, "target_col": target_col}
        settled = [name for name, value in columns.items() if value is not None]
        policies = ("freq", "gaps", "duplicates", "aggregate", "retire_after")
        settled += [name for name in policies if name in options]
        if settled := settled + list(roles.values()):
            raise OptionError(f"a ForecastFrame has settled `{settled[0]}`; set it there")
        if group_cols:
            raise OptionError("a ForecastFrame has no `group_cols`; pass the table itself")
        if future is not None and any(note.code == "aggregated" for note in data._notes):
            raise OptionError("`future` is aggregated with its history; pass the table itself")
        ahead = future_rows(future, data._labels, data._roles, lambda: data.series_ids)
        with data._labels.errors():
            run = _core.run_forecast_on(
                data._panel, data._notes, ahead and ahead.rows, data._policies | settings, progress
            )
        return Run(run, with_ids_of(ahead, data._labels))

    groups = [group_cols] if isinstance(group_cols, str) else list(dict.fromkeys(group_cols or ()))

    def read(rows: Any) -> tuple[JobColumns, LongTable]:
        frame = as_frame(rows)
        found = infer_columns(
            frame,
            id_col=id_col,
            time_col=time_col,
            target_col=target_col,
            taken=roles,
            groups=groups,
        )
        if lacking := [name for name in groups if name not in frame.columns]:
            raise DataError(
                f"there is no column {lacking[0]!r}; the columns are {', '.join(frame.columns)}"
            )
        table = to_long_table(frame, found.id, found.time, found.target, covariates=roles)
        return JobColumns(table.labels.grouped(frame, groups), roles, groups, found.unused), table

    if engine := engine_for(data):
        in_parts = start(engine, data, future, lambda head: read(head)[0], settings, progress)
        return cast("Run", in_parts)
    frame = as_frame(data)
    job_columns, table = read(frame)
    given = to_inputs(job_columns, frame, future, table=table)
    with table.labels.errors():
        run = _core.run_forecast(*given.arguments, None, settings, progress)
    return Run(run, with_ids_of(given.future, job_columns.labels), job_columns.unused)
