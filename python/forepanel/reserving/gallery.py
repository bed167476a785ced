"""The reserving models by name: listing them and fitting them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from forepanel import _core
from forepanel._options import describe
from forepanel.errors import OptionError
from forepanel.reserving.fits import ReserveBook, ReserveFit, as_percentiles, warn_of_skew
from forepanel.reserving.triangle import Period, Triangle

_FIELDS = ("loss_field", "premium_field", "reported_field", "paid_field")


def list_models() -> list[str]:
    """The names of the reserving models."""
    return list(_core.reserve_models())


def describe_model(name: str) -> dict[str, Any]:
    """A model's ``summary`` and ``options``, the fields that it reads, and what it offers."""
    return dict(_core.describe_reserve_model(str(name)))


def fit(
    name: str,
    triangle: Triangle,
    *,
    as_of: Period | None = None,
    loss_field: str | None = None,
    premium_field: str | None = None,
    reported_field: str | None = None,
    paid_field: str | None = None,
    **options: Any,
) -> Any:
    """Fit a reserving model to one cohort, or to all cohorts in parallel.

    Parameters
    ----------
    name : str
        One of `list_models`.
    triangle : Triangle
        Cumulative or incremental losses.
    as_of : date, str or int, optional
        Use only what was known then. A year means its last day.
    loss_field : str, optional
        The losses to fit. Default: the model's usual field, else the triangle's only one.
    premium_field : str, optional
        Default: ``earned_premium``, else the only exposure.
    reported_field : str, optional
        For a model that fits reported losses beside paid ones. Default: ``reported_loss``.
    paid_field : str, optional
        Paid losses beside an incurred `loss_field`, to separate IBNR from all that is unpaid.
    **options
        The model's own; see Notes.

    Returns
    -------
    ReserveFit or ReserveBook
        A fit if the triangle has one cohort, else what `fit_all` returns.

    Raises
    ------
    DataError
        If the model refuses the only cohort.

    Warns
    -----
    SkewWarning
        If a total reserve and its draws tell different stories. A single fit warns when they are
        first read.

    Notes
    -----
    {models}
    """
    given = (loss_field, premium_field, reported_field, paid_field)
    fields = dict(zip(_FIELDS, given, strict=True))
    known = known_at(triangle, as_of)
    request = make_request(name, fields, options)
    if known.n_cohorts == 1:
        return ReserveFit(_core.CohortFit.of(known._core, request), known)
    book = _core.fit_book(known._core, request, [], None)
    warn_of_skew(book.warning())
    return ReserveBook(book, known)


def fit_all(
    name: str,
    triangle: Triangle,
    *,
    as_of: Period | None = None,
    percentiles: float | Sequence[float] = (),
    progress: Callable[[str, float], None] | None = None,
    **options: Any,
) -> ReserveBook:
    """Fit a model to every cohort in parallel. A refused cohort gets a row with its reason.

    Parameters
    ----------
    name, triangle, as_of
        As for `fit`.
    percentiles : sequence of float
        Of each reserve, in percent, such as `PERCENTILES`. They take simulation.
    progress : callable, optional
        Called with the stage and the share that is done.
    **options
        The fields and the model's options, as for `fit`.
    """
    fields = {key: options.pop(key, None) for key in _FIELDS}
    known = known_at(triangle, as_of)
    request = make_request(name, fields, options)
    book = _core.fit_book(known._core, request, as_percentiles(percentiles), progress)
    warn_of_skew(book.warning())
    return ReserveBook(book, known)


def known_at(triangle: Triangle, as_of: Period | None) -> Triangle:
    """The triangle as it stood, which must not be empty."""
    if not isinstance(triangle, Triangle):
        raise OptionError(
            f"`triangle` must be a Triangle, such as Triangle.from_long makes; got "
            f"{type(triangle).__name__}"
        )
    known = triangle if as_of is None else triangle.as_of(as_of)
    if known._core.n_rows == 0 and triangle._core.n_rows > 0:
        raise OptionError(
            f"nothing was known at `as_of={as_of}`; the first valuation is {triangle.eval_dates[0]}"
        )
    return known


def make_request(
    name: str, fields: Mapping[str, str | None], options: Mapping[str, Any]
) -> _core.ReserveRequest:
    """What the core is to fit."""
    return _core.ReserveRequest(
        str(name), dict(options), [fields.get(key) or "" for key in _FIELDS]
    )


def _models_text() -> str:
    parts = [
        f"``{name}``: {traits['summary']}\n\n{describe(traits['options'])}"
        for name, traits in ((name, describe_model(name)) for name in list_models())
    ]
    return "\n\n".join(parts).replace("\n", "\n    ")


fit.__doc__ = (fit.__doc__ or "").replace("{models}", _models_text())
