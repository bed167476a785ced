"""`CohortForecast`: one model's forecasts of some held-out cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forepanel import _core
from forepanel._options import with_options
from forepanel.errors import OptionError
from forepanel.scoring.cells import HoldoutCells

if TYPE_CHECKING:
    from forepanel._option_types import ScoreOptions

# Arrays bring their own draws.
_OPTIONS = [option for option in _core.score_options() if option["name"] != "n_draws"]


@dataclass(frozen=True)
class Absence:
    """Why a forecast lacks an axis.

    Attributes
    ----------
    reason : str
        Of the model: ``no_point``, ``no_quantiles``, ``no_cell_sampler`` or
        ``scorer_not_implemented``. Of these series alone: ``fit_failed``, ``scoring_refused`` or
        ``not_offered``.
    detail : str
        Free text for the table of absences.
    """

    reason: str
    detail: str = ""


class CohortForecast:
    """One model's forecasts of one or many series, scored on arrival and not kept."""

    @with_options("ScoreOptions", _OPTIONS)
    def __init__(
        self,
        model: str,
        cells: HoldoutCells,
        *,
        mean: ArrayLike | None = None,
        median: ArrayLike | None = None,
        quantiles: Mapping[float, ArrayLike] | None = None,
        draws: ArrayLike | None = None,
        where: ArrayLike | None = None,
        exact: bool = False,
        point_absence: Absence | None = None,
        quantiles_absence: Absence | None = None,
        draws_absence: Absence | None = None,
        **options: Unpack[ScoreOptions],
    ) -> None:
        """Score forecasts that follow the row order of the table behind `cells`.

        Parameters
        ----------
        model : str
            Its name on the board. Forecasts with one name are parts of one model.
        cells : HoldoutCells
            The outcomes.
        mean, median : array_like, optional
            One for each row. They default to those of the draws, else to each other.
        quantiles : mapping, optional
            From a level between 0 and 1 to one value for each row. Default: those of the draws
            at `levels`.
        draws : array_like, optional
            Of shape (draw, row).
        where : array_like of bool, optional
            The rows that the model offers; the others are not read.
        exact : bool
            Accept draws that are a true point mass.
        point_absence, quantiles_absence, draws_absence : Absence, optional
            Why an axis is not given. Default: the model cannot supply it.
        {options}

        Raises
        ------
        DataError
            For a value that is not finite, crossed quantiles, or draws that never vary.
        """
        by_level = sorted((quantiles or {}).items(), key=lambda item: item[0])
        if by_level:
            if "levels" in options:
                raise OptionError("the keys of `quantiles` are the levels; drop `levels`")
            options["levels"] = [level for level, _ in by_level]
        absences = {"point": point_absence, "quantiles": quantiles_absence, "draws": draws_absence}
        self._start(model, cells, absences, options)
        self._core.add(
            _offered(cells._cell_of_row, where),
            None if mean is None else _floats(mean, "mean", 1),
            None if median is None else _floats(median, "median", 1),
            [_floats(values, "quantiles", 1) for _, values in by_level],
            None if draws is None else _floats(draws, "draws", 2).T,
            exact,
        )

    @classmethod
    @with_options("ScoreOptions", _OPTIONS)
    def unavailable(
        cls,
        model: str,
        cells: HoldoutCells,
        *,
        point: Absence,
        quantiles: Absence,
        draws: Absence,
        **options: Unpack[ScoreOptions],
    ) -> CohortForecast:
        """Record that a model has nothing for these cells, with a reason for each axis.

        Parameters
        ----------
        model : str
            Its name on the board.
        cells : HoldoutCells
            The outcomes that it does not forecast.
        point, quantiles, draws : Absence
            Why each axis is lacking.
        {options}
        """
        self = cls.__new__(cls)
        self._start(model, cells, {"point": point, "quantiles": quantiles, "draws": draws}, options)
        return self

    def _start(
        self,
        model: str,
        cells: HoldoutCells,
        absences: Mapping[str, Absence | None],
        options: Mapping[str, Any],
    ) -> None:
        if not isinstance(cells, HoldoutCells):
            raise OptionError(f"`cells` must be a HoldoutCells; got {type(cells).__name__}")
        self.model = model
        self.cells = cells
        self._core = _core.ScoredForecast(model, cells._core, dict(options))
        for axis, absence in absences.items():
            if absence is not None:
                self._core.decline(axis, absence.reason, absence.detail)

    def __repr__(self) -> str:
        return f"<CohortForecast: {self.model} on {self.cells.n_cohorts} series>"


def _floats(values: ArrayLike, name: str, ndim: int) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    if array.ndim != ndim:
        shape = "(row,)" if ndim == 1 else "(draw, row)"
        raise OptionError(f"`{name}` must have shape {shape}; got {array.shape}")
    return np.require(array, requirements=("C", "A") if ndim == 1 else ("A",))


def _offered(cell_of_row: NDArray[np.int64], where: ArrayLike | None) -> NDArray[np.int64]:
    if where is None:
        return cell_of_row
    mask = np.asarray(where)
    if mask.dtype != np.bool_ or mask.shape != cell_of_row.shape:
        raise OptionError(f"`where` needs True or False for each of {len(cell_of_row)} rows")
    return np.where(mask, cell_of_row, -1)
