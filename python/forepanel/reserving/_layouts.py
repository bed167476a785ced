"""Finds the keys and the amounts in a table of losses, be it long or wide."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from forepanel import _core
from forepanel.errors import DataError
from forepanel.reserving._keys import Coded, amounts, coded, with_iso_dates

if TYPE_CHECKING:
    import narwhals as nw


class Basis(NamedTuple):
    """What the user says of the amounts and periods."""

    measure: str | None
    origin_grain: str | None
    dev_grain: str | None
    dev_lag_unit: str | None
    units: str | None


def as_names(names: str | Sequence[str] | None) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def read_long(
    frame: nw.DataFrame[Any],
    basis: Basis,
    *,
    origin: str,
    dev: str | None,
    eval_date: str | None,
    field: str,
    value: str,
    fields: str | Sequence[str] | Mapping[str, str] | None,
    segments: str | Sequence[str] | None,
    exposures: str | Sequence[str] | None,
) -> _core.Triangle:
    """The arguments are those of `Triangle.from_long`."""
    from forepanel._columns import listed, match_column

    used: list[str] = []

    def column(name: str, option: str) -> str:
        used.append(match_column(frame.columns, name, option))
        return used[-1]

    def key(name: str, option: str) -> Coded:
        return coded(frame[column(name, option)])

    if dev is None and eval_date is None:
        dev, eval_date = (n if n in frame.columns else None for n in ("dev_lag", "eval_date"))
    keys = (
        with_iso_dates(key(origin, "origin")),
        None if eval_date is None else with_iso_dates(key(eval_date, "eval_date")),
        None if dev is None else key(dev, "dev"),
        key(field, "field")
        if fields is None and (field in frame.columns or field != "field")
        else None,
    )
    option = "value" if fields is None else "fields"
    if not isinstance(fields, Mapping):
        fields = {name: name for name in as_names(value if fields is None else fields)}
    values = [(name, amounts(frame, column(at, option))) for name, at in fields.items()]
    others = [name for name in frame.columns if name not in used]
    names = others if segments is None else as_names(segments)
    coded_segments = [key(name, "segments") for name in names]
    core = _core.make_triangle(
        coded_segments,
        *keys,
        values,
        None if exposures is None else as_names(exposures),
        basis._asdict(),
    )
    guessed = segments is None and any(frame[name].dtype.is_numeric() for name in others)
    if guessed and 4 * core.latest_diagonal().n_rows > 3 * core.n_rows:
        raise DataError(
            f"taking {listed(others)} for segments leaves most origins with one cell; name "
            "the columns that tell triangles apart with `segments`"
        )
    return core


def read_wide(
    frame: nw.DataFrame[Any],
    basis: Basis,
    *,
    origin: str | None,
    field: str,
    premium: str | None,
    segments: str | Sequence[str],
) -> _core.Triangle:
    """The arguments are those of `Triangle.from_wide`."""
    from forepanel._columns import match_column

    names = [match_column(frame.columns, name, "segments") for name in as_names(segments)]
    premium = None if premium is None else match_column(frame.columns, premium, "premium")
    ages = [name for name in frame.columns if name not in (*names, premium)]
    origin = match_column(frame.columns, origin or next(iter(ages), ""), "origin")
    ages = [name for name in ages if name != origin]
    if not ages or (origin.isdigit() and all(name.isdigit() for name in ages)):
        raise DataError("a wide table needs a column of origins, then a column for each age")
    losses = np.stack([amounts(frame, name) for name in ages], axis=1)
    values = [(field, losses.ravel())]
    if premium is not None:
        repeated = np.where(np.isnan(losses), np.nan, amounts(frame, premium)[:, None])
        values.append(("earned_premium", repeated.ravel()))

    def key(name: str) -> Coded:
        column = coded(frame[name])
        return column._replace(codes=np.repeat(column.codes, len(ages)))

    header = Coded("the header", np.tile(np.arange(len(ages), dtype=np.int64), len(frame)), ages)
    is_dated = all(re.search(r"\d{4}", name) for name in ages)
    return _core.make_triangle(
        [key(name) for name in names],
        with_iso_dates(key(origin)),
        with_iso_dates(header) if is_dated else None,
        None if is_dated else header,
        None,
        values,
        [name for name, _ in values[1:]],
        basis._asdict(),
    )


def with_index(data: Any) -> Any:
    """Name the index of a pandas table that keeps its origins there, so that it is a column."""
    if not type(data).__module__.startswith("pandas") or data.index.names != [None]:
        return data
    # After rows have been filtered, an index holds row numbers and the origins have a header.
    has_origin_column = len(data.columns) and not re.search(r"\d", str(data.columns[0]))
    if data.index.dtype.kind == "i" and (0 in data.index or has_origin_column):
        return data
    return data.rename_axis("origin_period")
