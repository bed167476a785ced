"""`ReserveFit` and `ReserveBook`: a model's results for one cohort, and for many."""

from __future__ import annotations

import datetime as dt
import inspect
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._saving import Saveable
from forepanel.errors import OptionError
from forepanel.reserving._keys import to_dates
from forepanel.reserving.holdout import CellIndex, DiagonalCells, index_into
from forepanel.reserving.triangle import Triangle

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PERCENTILES: tuple[float, ...] = tuple(_core.USUAL_PERCENTILES)
"""The percentiles of a reserve that are given by default."""

_CONVERGENCE = (
    *("max_rhat", "min_ess_bulk", "min_ess_tail"),
    *("divergences", "divergence_frac", "n_draws", "runtime_s"),
)


class SkewWarning(UserWarning):
    """The draws of a total are so skewed that its reserve and error do not describe them."""


def warn_of_skew(message: str) -> None:
    """Warn, unless there is no message, at the first caller outside this package."""
    if not message:
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("forepanel.", "functools")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SkewWarning, stacklevel=level)


def as_percentiles(percentiles: float | Sequence[float]) -> list[float]:
    """One number or several, as a list."""
    return list(np.asarray(percentiles, np.float64).ravel())


class _Results(Saveable):
    """The tables that one cohort and many have in common."""

    _triangle: Triangle
    _request: _core.ReserveRequest

    @property
    def _book(self) -> _core.ReserveBook:
        raise NotImplementedError

    @property
    def model(self) -> str:
        """The model's name."""
        return str(self._request.model)

    @property
    def field(self) -> str:
        """The losses that were fitted."""
        return str(self._request.field)

    @property
    def options(self) -> dict[str, Any]:
        """The model's options, with the defaults filled in."""
        return dict(self._request.options())

    @property
    def segments(self) -> list[str]:
        """The columns that tell cohorts apart; each table starts with them."""
        return self._triangle.segments

    @cached_property
    def reserves(self) -> Any:
        """A row for each ``origin`` and a ``total`` for each cohort.

        The columns are ``latest``, ``ultimate``, ``reserve``, ``se``, ``status`` and ``reason``,
        which says why a cohort is refused, has no errors, or has very skewed draws.
        A `paid_field` adds ``paid``, ``case_reserve``, ``ibnr`` and ``unpaid``.
        """
        return self._triangle._to_frame(self._book.reserves())

    @cached_property
    def factors(self) -> Any:
        """For each step and the tail: the ``observed`` factor, the model's, and ``to_ultimate``."""
        return self._triangle._to_frame(self._book.factors())

    @property
    def totals(self) -> dict[str, Any]:
        """The basis, the valuation date, the sums over fitted cohorts, and what those omit."""
        return dict(self._book.totals())


class ReserveFit(_Results):
    """One model on one cohort. `fit` makes one, and it never changes."""

    _saved_kind = "reserve fit"

    def __init__(self, core: _core.CohortFit, like: Triangle) -> None:
        self._core = core
        self._arrays = core.arrays()
        self._triangle = like._with(core.triangle)
        self._request = core.request

    @cached_property
    def _book(self) -> _core.ReserveBook:
        return self._book_with([])

    def _book_with(self, percentiles: list[float]) -> _core.ReserveBook:
        book = self._core.book(percentiles)
        warn_of_skew(book.warning())
        return book

    def _to_saved(self) -> _core.Saved:
        return self._triangle._labelled(self._core.save())

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> ReserveFit:
        core = _core.CohortFit.load(saved)
        return cls(core, Triangle._unlabelled(core.triangle, saved))

    @property
    def contract(self) -> _core.TriangleCohort:
        """What the model saw, for `index_into` and `training_index`."""
        return self._core.source

    @property
    def cohort(self) -> dict[str, Any]:
        """The value of each segment."""
        return self._triangle.cohorts[0]

    @property
    def valuation_date(self) -> dt.date:
        """The date of the latest losses that the model saw."""
        return to_dates([self._core.source.eval_date])[0]

    @property
    def origins(self) -> list[str]:
        """The origins, such as ``"1997"`` or ``"1997Q4"``."""
        return list(self._core.axes()[0])

    @property
    def dev_lags(self) -> list[int]:
        """The age in months at each step."""
        return list(self._core.axes()[1])

    @property
    def losses(self) -> NDArray[np.float64]:
        """The cumulative losses that the model saw, (origin, step); NaN is unknown."""
        return np.asarray(self._core.source.losses())

    @property
    def projected(self) -> NDArray[np.float64]:
        """`losses`, continued with the expected ones."""
        return np.asarray(self._arrays.reserves()["projected"])

    @cached_property
    def parameters(self) -> Any:
        """A column for each parameter, with a row for each draw or one row of estimates."""
        return self._triangle._to_frame(self._core.parameters())

    def percentiles(self, levels: float | Sequence[float] = PERCENTILES) -> Any:
        """The reserve of each origin and in total at `levels` in percent, such as ``p99.5``.

        Raises
        ------
        UnsupportedCapability
            If the model, or this fit, has no draws.
        """
        percentiles = as_percentiles(levels)
        table = self._book_with(percentiles).percentiles()
        if len(table[0][2]) == 0 and percentiles:
            self.predict()  # Raises, with the reason.
        return self._triangle._to_frame(table)

    def predict(self) -> NDArray[np.float64]:
        """Simulated ultimates, (draw, origin + 1); the last column is the total."""
        ultimates, warning = self._core.predict()
        warn_of_skew(warning)
        return np.asarray(ultimates)

    def predict_at(self, cells: DiagonalCells | CellIndex) -> NDArray[np.float64]:
        """One outcome for each draw and held-out cell of this cohort, (draw, cell)."""
        return np.asarray(self._arrays.predict_at(self._rows(cells)))

    def log_lik_at(self, cells: DiagonalCells | CellIndex) -> NDArray[np.float64]:
        """The log density of each cell's loss amount under each draw, (draw, cell).

        Raises
        ------
        UnsupportedCapability
            If the model has no density.
        DataError
            For an outcome that the model rules out.
        """
        return np.asarray(self._arrays.log_lik_at(self._rows(cells)))

    def _rows(self, cells: DiagonalCells | CellIndex) -> list[tuple[int, int, float, float, bool]]:
        index = cells if isinstance(cells, CellIndex) else index_into(cells, self)
        if (index.w < 1).any() or (index.d < 1).any():
            raise OptionError("`w` and `d` count from 1")
        is_paid = getattr(index, "delta", np.ones(index.n_cells))
        columns = (index.w - 1, index.d - 1, index.value, index.prev_value, is_paid == 0)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def convergence(self) -> dict[str, Any]:
        """The sampler's diagnostics, and what was overridden or redrawn. None is inapplicable."""
        return dict.fromkeys(_CONVERGENCE) | dict(self._arrays.diagnostics())

    def log_lik(self) -> NDArray[np.float64]:
        """The log density of each cell in the likelihood, (draw, cell), by the fitting code.

        The cells are in the order of `training_index`.
        """
        origin, step, _, _, is_outstanding = np.array(self._arrays.training_cells()).T
        order = np.lexsort((step, origin, -is_outstanding))
        return np.asarray(self._arrays.training_log_lik()[:, order])

    def agreement(self) -> float:
        """The agreement gate: how far `log_lik_at` on the training cells is from `log_lik`.

        Raises
        ------
        SeriesError
            If the largest gap exceeds 1e-5.
        UnsupportedCapability
            If the model has no density.
        """
        return float(self._core.agreement())

    def plot_development(self, *, ax: Axes | None = None) -> Figure:
        """Draw each origin's known and expected losses by age."""
        from forepanel.plots import plot_development

        return plot_development(self, ax=ax)

    def plot_distribution(self, *, ax: Axes | None = None) -> Figure:
        """Draw the simulated total reserve."""
        from forepanel.plots import plot_distribution

        return plot_distribution(self, ax=ax)

    def __repr__(self) -> str:
        name = f" of {self._core.source.name}" if self.segments else ""
        return (
            f"<ReserveFit: {self.model} on {self.field}{name} at {self.valuation_date}; "
            f"reserve {self.totals['reserve']:,.2f}>"
        )


class ReserveBook(_Results):
    """One model on every cohort of a triangle. `fit_all` makes one.

    It keeps no draws. ``book["auto", 353]`` fits that cohort again, with the same numbers.
    """

    _saved_kind = "reserve book"

    def __init__(self, core: _core.ReserveBook, triangle: Triangle) -> None:
        self._core = core
        self._triangle = triangle
        self._request = core.request

    @property
    def _book(self) -> _core.ReserveBook:
        return self._core

    def _to_saved(self) -> _core.Saved:
        return self._triangle._labelled(self._core.save())

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> ReserveBook:
        core = _core.ReserveBook.load(saved)
        return cls(core, Triangle._unlabelled(core.triangle, saved))

    @cached_property
    def refusals(self) -> Any:
        """For each cohort that the totals omit: its ``latest`` losses and the ``reason``."""
        return self._triangle._to_frame(self._core.refusals())

    @cached_property
    def percentiles(self) -> Any:
        """The percentiles of each reserve that `fit_all` was asked for."""
        return self._triangle._to_frame(self._core.percentiles())

    @cached_property
    def diagnostics(self) -> Any:
        """Each cohort's convergence figures and overrides, as ``name`` and ``value``."""
        return self._triangle._to_frame(self._core.diagnostics())

    def __len__(self) -> int:
        return self._triangle.n_cohorts

    __iter__ = None  # Otherwise Python would try book[0], book[1] and so on.

    def __getitem__(self, key: Any) -> ReserveFit:
        if not isinstance(key, Mapping):
            values = key if isinstance(key, tuple) else (key,)
            key = dict(zip(self.segments, values, strict=False))
            key = key if len(values) == len(self.segments) else None
        if key is None or (chosen := self._triangle.filter(key)).n_cohorts != 1:
            raise OptionError(f"give one value for each of the segments {self.segments}")
        return ReserveFit(_core.CohortFit.of(chosen._core, self._request), chosen)

    def __repr__(self) -> str:
        totals = self.totals
        return (
            f"<ReserveBook: {self.model} on {self.field} at {totals['valuation_date']}; "
            f"{totals['n_fitted']:,} cohorts fitted, {totals['n_refused']:,} refused>"
        )
