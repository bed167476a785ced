"""`Triangle`: losses by origin and age, for one cohort or many."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast, get_args

import numpy as np

from forepanel import _core
from forepanel._labels import Backend, CoreTable, Labels
from forepanel._saving import Saveable
from forepanel.errors import DataError, OptionError, SavedStateError
from forepanel.reserving._keys import (
    are_of_types,
    loss_frame,
    native,
    spellings,
    to_dates,
    to_frame,
)
from forepanel.reserving._layouts import Basis, as_names, read_long, read_wide, with_index

if TYPE_CHECKING:
    import narwhals as nw

Measure: TypeAlias = Literal["cumulative", "incremental"]
Grain: TypeAlias = Literal["Y", "S", "Q", "M"]
LagUnit: TypeAlias = Literal["months", "quarters", "years"]
Period: TypeAlias = dt.date | np.datetime64 | str | int
"""A date, a year, or text such as ``"1997Q4"`` or ``"1997-12"``."""


class Triangle(Saveable):
    """Loss triangles: one for each cohort (a combination of segments) and field.

    Make one with `from_long` or `from_wide`. It is immutable: operations return a new triangle,
    and tables come back in the kind of frame that went in.
    """

    _saved_kind = "triangle"

    def __init__(self, core: _core.Triangle, backend: Backend, segment_types: dict[str, str]):
        self._core = core
        self._backend = backend
        self._segment_types = segment_types

    @classmethod
    def from_long(
        cls,
        data: Any,
        *,
        measure: Measure | None = None,
        origin: str = "origin_period",
        dev: str | None = None,
        eval_date: str | None = None,
        field: str = "field",
        value: str = "value",
        fields: str | Sequence[str] | Mapping[str, str] | None = None,
        segments: str | Sequence[str] | None = None,
        exposures: str | Sequence[str] | None = None,
        origin_grain: Grain | None = None,
        dev_grain: Grain | None = None,
        dev_lag_unit: LagUnit | None = None,
        units: str | None = None,
    ) -> Triangle:
        """Read a table with a row for each origin and valuation.

        Parameters
        ----------
        data : DataFrame
            A pandas, Polars or PyArrow table in any order. A missing value is unknown, not zero.
        measure : {"cumulative", "incremental"}
            The basis of the losses. It is required, because it cannot be told from the numbers.
        origin : str
            The column of origin periods: years, quarters, months or dates.
        dev, eval_date : str, optional
            The columns of development lags and of valuation dates; either is enough. If neither
            is named, ``dev_lag`` and ``eval_date`` are used where they exist.
        field, value : str
            Without `fields`, the column of amounts and the one that says what each is. A table
            without the `field` column has one field, which is named after `value`.
        fields : sequence or mapping of str, optional
            A column of amounts for each field, or ``{field: column}``.
        segments : sequence of str, optional
            The columns that tell cohorts apart. Default: all others.
        exposures : sequence of str, optional
            Fields that belong to an origin and are never accumulated or differenced. Default:
            those with "prem" or "exposure" in their name.
        origin_grain, dev_grain : {"Y", "S", "Q", "M"}, optional
            The length of an origin and of a development step. Default: their usual spacing.
        dev_lag_unit : {"months", "quarters", "years"}, optional
            Default: consecutive numbers count periods, from 0 or 1; any others are months.
        units : str, optional
            A label, such as ``"USD thousands"``.

        Raises
        ------
        OptionError
            Without `measure`.
        DataError
            For a missing column, or one that holds no periods, lags or numbers.
        """
        frame = loss_frame(data)
        basis = Basis(measure, origin_grain, dev_grain, dev_lag_unit, units)
        core = read_long(
            frame,
            basis,
            origin=origin,
            dev=dev,
            eval_date=eval_date,
            field=field,
            value=value,
            fields=fields,
            segments=segments,
            exposures=exposures,
        )
        return cls._of(core, frame)

    @classmethod
    def from_wide(
        cls,
        data: Any,
        *,
        measure: Measure | None = None,
        origin: str | None = None,
        field: str = "paid_loss",
        premium: str | None = None,
        segments: str | Sequence[str] = (),
        origin_grain: Grain | None = None,
        dev_grain: Grain | None = None,
        dev_lag_unit: LagUnit | None = None,
        units: str | None = None,
    ) -> Triangle:
        """Read the layout of a spreadsheet: a row for each origin, a column for each age.

        Parameters
        ----------
        data : DataFrame
            The headers are lags (``12``, ``"24m"``, ``"Dev 3"``) or valuations (``2023``,
            ``"2023-12-31"``). An empty cell is unknown.
        measure : {"cumulative", "incremental"}
            The basis of the losses; required.
        origin : str, optional
            The column of origins. Default: the index of a pandas table that has one, else the
            first column that is no segment.
        field : str
            What the losses are.
        premium : str, optional
            A column of premiums, which becomes the field ``earned_premium``.
        segments : sequence of str
            The columns that tell cohorts apart.
        origin_grain, dev_grain, dev_lag_unit, units
            As for `from_long`.
        """
        frame = loss_frame(with_index(data) if origin is None else data)
        basis = Basis(measure, origin_grain, dev_grain, dev_lag_unit, units)
        core = read_wide(
            frame, basis, origin=origin, field=field, premium=premium, segments=segments
        )
        return cls._of(core, frame)

    @classmethod
    def _of(cls, core: _core.Triangle, frame: nw.DataFrame[Any]) -> Triangle:
        dtypes = {name: frame[name].dtype for name in core.schema}
        types = {
            name: str(dtype) if dtype.is_integer() or dtype.is_float() else "String"
            for name, dtype in dtypes.items()
        }
        return cls(core, cast("Backend", frame.implementation.value), types)

    @property
    def _labels(self) -> Labels:
        """For the held-out cells and their board."""
        time_type = "Datetime" if self._backend == "pandas" else "Date"
        return Labels(self._backend, None, "eval_date", "value", time_type=time_type)

    @property
    def _integer_segments(self) -> frozenset[str]:
        return frozenset(name for name, type_ in self._segment_types.items() if "Int" in type_)

    def _labelled(self, saved: _core.Saved) -> _core.Saved:
        saved.labels = {"backend": self._backend, "segment_types": self._segment_types}
        return saved

    @classmethod
    def _unlabelled(cls, core: _core.Triangle, saved: _core.Saved) -> Triangle:
        """The reverse of `_labelled`. A C++ program saves no labels."""
        types = dict.fromkeys(core.schema, "String")
        labels = saved.labels or {"backend": "polars", "segment_types": types}
        backend, types = labels.get("backend"), labels.get("segment_types", {})
        is_intact = backend in get_args(Backend) and isinstance(types, dict)
        if not (is_intact and list(types) == core.schema and are_of_types(core.segments, types)):
            raise SavedStateError("the saved column names are damaged")
        return cls(core, cast("Backend", backend), types)

    def _to_saved(self) -> _core.Saved:
        return self._labelled(self._core.save())

    @classmethod
    def _from_saved(cls, saved: _core.Saved) -> Triangle:
        return cls._unlabelled(_core.Triangle.load(saved), saved)

    def _with(self, core: _core.Triangle) -> Triangle:
        return Triangle(core, self._backend, self._segment_types)

    def _to_frame(self, table: CoreTable) -> Any:
        return to_frame(table, self._backend, self._segment_types)

    @property
    def measure(self) -> Measure:
        """Whether losses are cumulative or incremental."""
        return cast("Measure", self._core.measure)

    @property
    def origin_grain(self) -> str:
        """The length of an origin period: Y, S, Q or M."""
        return str(self._core.origin_grain)

    @property
    def dev_grain(self) -> str:
        """The length of a development step."""
        return str(self._core.dev_grain)

    @property
    def units(self) -> str | None:
        """The label that was given for the amounts."""
        return str(self._core.units) or None

    @property
    def segments(self) -> list[str]:
        """The columns that tell cohorts apart."""
        return list(self._core.schema)

    @property
    def fields(self) -> list[str]:
        """The kinds of amount."""
        return list(self._core.fields)

    @property
    def n_cohorts(self) -> int:
        """The number of combinations of segments."""
        return int(self._core.n_cohorts)

    @property
    def cohorts(self) -> list[dict[str, Any]]:
        """The segments of each cohort, as `filter` takes them."""
        types = self._segment_types
        return [
            {name: native(text, types[name]) for name, text in zip(types, values, strict=True)}
            for values in self._core.segments
        ]

    @property
    def origins(self) -> list[dt.date]:
        """The first day of each origin period."""
        return to_dates(self._core.origins())

    @property
    def eval_dates(self) -> list[dt.date]:
        """The valuation dates."""
        return to_dates(self._core.eval_dates())

    @property
    def dev_lags(self) -> list[int]:
        """The ages in months; the first year of an origin ends at 12."""
        return list(self._core.dev_lags())

    def filter(self, where: Mapping[str, Any] | None = None, /, **segments: Any) -> Triangle:
        """Keep the cohorts whose segments have these values, or one of a list of values."""
        wanted = {**(where or {}), **segments}
        kept = self._core.find_cohorts(
            {
                name: spellings(values, self._segment_types.get(name, "String"))
                for name, values in wanted.items()
            }
        )
        if not kept:
            raise DataError(f"no cohort has {wanted}; the first one is {self.cohorts[0]}")
        return self._with(self._core.select_cohorts(kept))

    def as_of(self, eval_date: Period) -> Triangle:
        """What was known on a date: each cell's latest version by then. A period means its end."""
        return self._with(self._core.as_of(_core.valuation_date(str(eval_date))))

    def to_cumulative(self, *, absent_is_zero: bool = False) -> Triangle:
        """Add up increments.

        A sum that lacks an increment is unknown. With `absent_is_zero`, as suits a list of
        payments, every step up to a cohort's latest valuation counts as 0 unless it has a row.
        """
        return self._with(self._core.to_cumulative(absent_is_zero))

    def to_incremental(self) -> Triangle:
        """Take differences. An increment is unknown unless both of its ends are known."""
        return self._with(self._core.to_incremental())

    def latest_diagonal(self) -> Triangle:
        """Keep the last cell of each origin."""
        return self._with(self._core.latest_diagonal())

    def with_dev_grain(self, grain: Grain) -> Triangle:
        """Lengthen the steps, counting back from the latest valuation: March gives 3, 15, 27."""
        return self._with(self._core.with_dev_grain(grain))

    def with_origin_grain(self, grain: Grain) -> Triangle:
        """Join origins into calendar periods, adding up their amounts at each valuation."""
        return self._with(self._core.with_origin_grain(grain))

    def select_fields(self, fields: str | Sequence[str]) -> Triangle:
        """Keep only these fields."""
        return self._with(self._core.select_fields(as_names(fields)))

    def with_difference(self, name: str, field: str, minus: str) -> Triangle:
        """Add or replace the field `name`: `field` less `minus`, such as incurred less bulk."""
        return self._with(self._core.with_difference(name, field, minus))

    def validate(self, strict: bool = True) -> list[str]:
        """Look for null keys, duplicates, restated cells, and inconsistent dates and lags.

        Returns
        -------
        list of str
            A sentence for each kind of finding, naming the first cell.

        Raises
        ------
        DataError
            If `strict` and there is a finding.
        """
        findings = list(self._core.validate())
        if strict and findings:
            raise DataError("\n".join(findings))
        return findings

    def to_long(self) -> Any:
        """The segments, ``origin_period``, ``dev_lag``, ``eval_date``, ``field`` and ``value``."""
        return self._to_frame(self._core.to_long())

    def to_wide(self, field: str | None = None) -> Any:
        """The segments, ``origin_period`` and a column for each lag, with the latest versions.

        `field` may be left out if there is only one besides exposures.
        """
        if field is None:
            losses = [name for name in self.fields if name not in self._core.exposures]
            if len(choices := losses or self.fields) != 1:
                raise OptionError(f"choose one of {', '.join(choices)} with `field`")
            field = choices[0]
        return self._to_frame(self._core.to_wide(field))

    def __repr__(self) -> str:
        dates = self.eval_dates
        return (
            f"<Triangle: {self.n_cohorts} cohort{'s' * (self.n_cohorts != 1)}, {self.measure} "
            f"{', '.join(self.fields)}; {len(self.origins)} origins ({self.origin_grain}) by "
            f"{len(self.dev_lags)} lags ({self.dev_grain})"
            f"{f', valued to {dates[-1]}' if dates else ''}>"
        )
