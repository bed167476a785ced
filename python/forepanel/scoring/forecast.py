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
        Of the model: ``no_predictive_density``, ``no_cell_sampler``, ``no_point``,
        ``no_quantiles``, ``no_intervals`` or ``scorer_not_implemented``. Of these cohorts alone:
        ``fit_failed``, ``scoring_refused`` or ``not_offered``.
    detail : str
        Free text for the table of absences.
    """

    reason: str
    detail: str = ""


class CohortForecast:
    """One model's forecasts of one or many cohorts, scored on arrival and not kept."""

    @with_options("ScoreOptions", _OPTIONS)
    def __init__(
        self,
        model: str,
        cells: HoldoutCells,
        *,
        field: str | None = None,
        mean: ArrayLike | None = None,
        median: ArrayLike | None = None,
        quantiles: Mapping[float, ArrayLike] | None = None,
        intervals: Mapping[float, tuple[ArrayLike, ArrayLike]] | None = None,
        draws: ArrayLike | None = None,
        log_density: ArrayLike | None = None,
        where: ArrayLike | None = None,
        calibrated_until: Any = None,
        exact: bool = False,
        strict: bool = True,
        keep: bool = False,
        point_absence: Absence | None = None,
        quantiles_absence: Absence | None = None,
        intervals_absence: Absence | None = None,
        draws_absence: Absence | None = None,
        density_absence: Absence | None = None,
        **options: Unpack[ScoreOptions],
    ) -> None:
        """Score forecasts that follow the row order of the table behind `cells`.

        Parameters
        ----------
        model : str
            Its name on the board. Forecasts with one name are parts of one model.
        cells : HoldoutCells
            The outcomes.
        field : str, optional
            The arrays cover only the rows of this field. Default: all rows.
        mean, median : array_like, optional
            One for each row. They default to those of the draws, else to each other.
        quantiles : mapping, optional
            From a level between 0 and 1 to one value for each row. Default: those of the draws
            at `levels`.
        intervals : mapping, optional
            From a level in percent to the lower and the upper bound of each row. Default: those
            that the quantiles or the draws give at `coverages`.
        draws : array_like, optional
            Of shape (draw, row).
        log_density : array_like, optional
            Of shape (draw, row): of the outcome on its own scale, under each posterior draw.
        where : array_like of bool, optional
            The rows that the model offers; the others are not read.
        calibrated_until : time or array_like, optional
            The time of the last outcome that tuned the forecast, for all rows or for each.
        exact : bool
            Accept draws that are a true point mass, and a density in closed form.
        strict : bool
            If false, bad values make that axis of their cohort ``scoring_refused``.
        keep : bool
            Hold a copy of the quantiles, draws and log densities, which `stack` needs.
        point_absence, quantiles_absence, intervals_absence : Absence, optional
            Why an axis is not given. Default: the model cannot supply it.
        draws_absence, density_absence : Absence, optional
            Likewise; on loss triangles these have no default.
        {options}

        Raises
        ------
        DataError
            For a value that is not finite (a log density may be ``-inf``), crossed quantiles or
            bounds, or draws that never vary.
        CalibratedAfterCutoffError
            If `calibrated_until` is later than a row's cutoff.
        """
        by_level = sorted((quantiles or {}).items(), key=lambda item: item[0])
        if by_level:
            if "levels" in options:
                raise OptionError("the keys of `quantiles` are the levels; drop `levels`")
            options["levels"] = [level for level, _ in by_level]
        bounds = sorted((intervals or {}).items(), key=lambda item: item[0])
        if bounds:
            if "coverages" in options:
                raise OptionError("the keys of `intervals` are the coverages; drop `coverages`")
            if any(len(pair) != 2 for _, pair in bounds):
                raise OptionError("each value of `intervals` must be a pair (lower, upper)")
            options["coverages"] = [level for level, _ in bounds]
        absences = {
            "point": point_absence,
            "quantiles": quantiles_absence,
            "intervals": intervals_absence,
            "draws": draws_absence,
            "density": density_absence,
        }
        if not isinstance(cells, HoldoutCells):
            raise OptionError(f"`cells` must be a HoldoutCells; got {type(cells).__name__}")
        self.model = model
        self.cells = cells
        self.field = field
        self._core = _core.ScoredForecast(model, cells._core, dict(options))
        for axis, absence in absences.items():
            if isinstance(absence, Absence):
                self._core.decline(axis, absence.reason, absence.detail)
            elif absence is not None:
                raise OptionError(f"`{axis}_absence` must be an Absence; got {absence!r}")
        rows = _offered(cells._cells_of(field), where)
        until = None
        if np.ndim(calibrated_until) > 0:
            until = cells._times(calibrated_until, "calibrated_until")
        elif calibrated_until is not None:
            until = cells._times([calibrated_until], "calibrated_until").repeat(len(rows))
        self._core.add(
            rows,
            None if mean is None else _floats(mean, "mean", 1),
            None if median is None else _floats(median, "median", 1),
            [_floats(values, "quantiles", 1) for _, values in by_level],
            [_floats(lower, "intervals", 1) for _, (lower, _) in bounds],
            [_floats(upper, "intervals", 1) for _, (_, upper) in bounds],
            None if draws is None else _floats(draws, "draws", 2).T,
            None if log_density is None else _floats(log_density, "log_density", 2).T,
            until,
            exact,
            strict,
        )
        self._kept: tuple[Any, ...] | None = None
        if keep:
            columns = [_copied(values) for _, values in by_level]
            self._kept = (rows, columns, _copied(draws), _copied(log_density))

    @classmethod
    @with_options("ScoreOptions", _OPTIONS)
    def unavailable(
        cls,
        model: str,
        cells: HoldoutCells,
        *,
        density_reason: str,
        draws_reason: str,
        detail: str = "",
        field: str | None = None,
        **options: Unpack[ScoreOptions],
    ) -> CohortForecast:
        """Record that a model has nothing for these cells, with a reason for each axis.

        Parameters
        ----------
        model : str
            Its name on the board.
        cells : HoldoutCells
            The outcomes that it does not forecast.
        density_reason, draws_reason : str
            Why each axis is lacking. Points, quantiles and intervals follow the draws.
        detail : str
            Free text for the table of absences.
        field : str, optional
            The field that it was asked for.
        {options}
        """
        return cls(
            model,
            cells,
            field=field,
            density_absence=Absence(density_reason, detail),
            draws_absence=Absence(draws_reason, detail),
            **options,
        )

    def __repr__(self) -> str:
        return f"<CohortForecast: {self.model} on {self.cells.n_cohorts} cohorts>"


def _floats(values: ArrayLike, name: str, ndim: int) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    if array.ndim != ndim:
        shape = "(row,)" if ndim == 1 else "(draw, row)"
        raise OptionError(f"`{name}` must have shape {shape}; got {array.shape}")
    return np.require(array, requirements=("C", "A") if ndim == 1 else ("A",))


def _copied(values: ArrayLike | None) -> NDArray[np.float64] | None:
    """With the rows first, and safe from later writes to `values`."""
    return None if values is None else np.array(np.asarray(values).T, np.float64, order="C")


def _offered(cell_of_row: NDArray[np.int64], where: ArrayLike | None) -> NDArray[np.int64]:
    if where is None:
        return cell_of_row
    mask = np.asarray(where)
    if mask.dtype != np.bool_ or mask.shape != cell_of_row.shape:
        raise OptionError(f"`where` needs True or False for each of {len(cell_of_row)} rows")
    return cell_of_row if mask.all() else np.where(mask, cell_of_row, -1)
