"""The cells that a fit at a cutoff is scored on, and their place in that fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel.errors import OptionError
from forepanel.reserving._layouts import as_names
from forepanel.reserving.triangle import Period, Triangle
from forepanel.scoring.cells import HoldoutCells


class DiagonalCells(HoldoutCells):
    """The `HoldoutCells` that `next_diagonal` finds."""

    def __init__(self, diagonal: _core.HoldoutDiagonal, triangle: Triangle) -> None:
        self._diagonal = diagonal
        self._triangle = triangle
        self._core, self._cell_of_row = diagonal.cells()
        self._labels, self._integer_segments = triangle._labels, triangle._integer_segments
        _, _, codes, fields = diagonal.table(False)[len(triangle.segments)]
        self._fields = np.array(fields, str)[codes]

    @property
    def frame(self) -> Any:
        """A row for each cell, in the order in which forecasts list them.

        The columns are the segments, ``field``, ``origin_period``, ``dev_lag``, ``eval_date``,
        ``value``, and from the training slice ``prev_value`` and ``premium``.
        """
        return self._triangle._to_frame(self._diagonal.table(False))

    @property
    def excluded(self) -> Any:
        """The cells that cannot be scored, in the same columns, with a ``reason``."""
        return self._triangle._to_frame(self._diagonal.table(True))


@dataclass(frozen=True, eq=False)
class CellIndex:
    """Cells in the coordinates of a fit.

    Attributes
    ----------
    w, d : ndarray of int
        The origin and the development step, counted from 1.
    value, prev_value : ndarray
        The cumulative loss, and that one step earlier, which is 0 at the first step.
    premium : ndarray
        That of the origin; NaN if the fit reads none.
    """

    w: NDArray[np.int64]
    d: NDArray[np.int64]
    value: NDArray[np.float64]
    prev_value: NDArray[np.float64]
    premium: NDArray[np.float64]

    @property
    def n_cells(self) -> int:
        """The number of cells."""
        return len(self.w)


@dataclass(frozen=True, eq=False)
class DeltaCellIndex(CellIndex):
    """The cells of a joint model: `delta` is 0 for an amount outstanding and 1 for one paid."""

    delta: NDArray[np.int64]


def next_diagonal(
    triangle: Triangle,
    *,
    as_of: Period,
    fields: str | Sequence[str],
    premium_field: str | None = None,
    origins: Sequence[Period] | None = None,
) -> DiagonalCells:
    """Find the cells that were absent at a cutoff and present at each cohort's next valuation.

    Parameters
    ----------
    triangle : Triangle
        With the valuations both before and after the cutoff.
    as_of : date, str or int
        The cutoff. A year, quarter or month means its end.
    fields : str or sequence of str
        The fields to score. Only their valuations decide which one is next.
    premium_field : str, optional
        Read as it was known at the cutoff.
    origins : sequence, optional
        The origins to score. Default: all.

    Raises
    ------
    DataError
        If there is no later valuation.
    """
    starts = [] if origins is None else [_core.origin_date(str(origin)) for origin in origins]
    if origins is not None and not starts:
        raise OptionError("`origins` is empty; leave it out to score every origin")
    cutoff = _core.valuation_date(str(as_of))
    found = _core.next_diagonal(
        triangle._core, cutoff, as_names(fields), premium_field or "", starts
    )
    return DiagonalCells(found, triangle)


def index_into(cells: DiagonalCells, contract: Any, *, field: str | None = None) -> CellIndex:
    """Place the held-out cells of a fit's own cohort and field in that fit.

    Parameters
    ----------
    cells : DiagonalCells
        From `next_diagonal`.
    contract
        A fit, or its ``contract``.
    field : str, optional
        Must be the fit's own.

    Raises
    ------
    ForepanelError
        For another cohort, segment schema, field or measure, an origin that the fit does not
        know, a lag off its grain or too deep, or a cell that was used in training.
    """
    source = _contract_of(contract)
    if not isinstance(cells, DiagonalCells):
        raise OptionError(f"`cells` must come from next_diagonal; got {type(cells).__name__}")
    if field not in (None, source.field):
        raise OptionError(f"the fit is of {source.field}, so it cannot score the field {field}")
    return _index(_core.index_into(cells._diagonal, source))


def training_index(contract: Any) -> CellIndex:
    """The cells that a fit was given; a `DeltaCellIndex` if it reads paid and reported losses."""
    return _index(_core.training_index(_contract_of(contract)))


def _contract_of(fit: Any) -> _core.TriangleCohort:
    contract = getattr(fit, "contract", fit)
    if not isinstance(contract, _core.TriangleCohort):
        raise OptionError(f"expected the fit of one cohort; got {type(fit).__name__}")
    return contract


def _index(arrays: dict[str, NDArray[Any]]) -> CellIndex:
    return (DeltaCellIndex if "delta" in arrays else CellIndex)(**arrays)
