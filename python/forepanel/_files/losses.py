"""From a long or wide loss file to a long table of periods, as text, and amounts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from forepanel._columns import listed, match_column
from forepanel._files import loss_layout as layout
from forepanel._files.cells import Cells, encode, first, trimmed
from forepanel._files.dates import encode_times
from forepanel._files.ids import empty_cell, read_ids
from forepanel._files.layout import find_remarks, without_empty
from forepanel._files.numbers import read_numbers
from forepanel._files.outline import read_labels, without_totals
from forepanel._files.sources import read_cells
from forepanel.errors import DataError

_PLAIN_PERIOD = r"^(19|20)\d\d(Q[1-4]|-?(0[1-9]|1[0-2]))?$"


@dataclass(frozen=True)
class LossFile:
    """A row for each cell, and the part that each column has."""

    frame: pl.DataFrame
    origin: str
    valuation: str | None
    lag: str | None
    amounts: dict[str, str]  # From an option such as `value_col` to its column.
    segments: list[str]
    unused: list[str]
    is_wide: bool
    notes: list[tuple[str, str]]


def read_losses(
    path: Path,
    given: Mapping[str, str | None],
    segment_cols: Sequence[str],
    *,
    wants_premium: bool,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> LossFile:
    """Read a loss file. `given` maps options such as `origin_col` and `paid_col` to columns."""
    try:
        cells = _spread_fields(
            without_empty(read_cells(path, encoding, layout.find_loss_header, sheet))
        )
        return _LossReader(cells, given, segment_cols, date_format, decimal).read(wants_premium)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


class _LossReader:
    def __init__(
        self,
        cells: Cells,
        given: Mapping[str, str | None],
        segment_cols: Sequence[str],
        date_format: str | None,
        decimal: str | None,
    ) -> None:
        self.cells, self.date_format, self.decimal = cells, date_format, decimal
        self.names = cells.frame.columns
        self.segments = [match_column(self.names, name, "segment_cols") for name in segment_cols]
        self.parts = {
            option: match_column(self.names, name, option)
            for option, name in given.items()
            if name is not None
        }
        taken = [*self.parts.values(), *self.segments]
        if twice := [name for name in taken if taken.count(name) > 1]:
            raise DataError(f"column {twice[0]!r} is given two parts; name it once")
        is_long = not self.parts.keys().isdisjoint(["valuation_col", "lag_col", "value_col"])
        self.across = None if is_long else layout.across(self.names)

    @property
    def free(self) -> list[str]:
        taken = {*self.parts.values(), *self.segments, *(self.across[1] if self.across else ())}
        return [name for name in self.names if name not in taken]

    def read(self, wants_premium: bool) -> LossFile:
        self._find_columns(wants_premium)
        parts = self.parts
        values = list(self.across[1]) if self.across else [parts["value_col"]]
        self._fill_down(values)
        self._drop_remarks(values[0])
        periods = [
            self._periods(parts[key]) for key in ("origin_col", "valuation_col") if key in parts
        ]
        if "lag_col" in parts:
            periods.append(self._lags(parts["lag_col"]))
        if not self.segments:
            self._find_segments(periods)
        amounts = {
            option: name
            for option, name in parts.items()
            if option not in ("origin_col", "valuation_col", "lag_col")
        }
        keys = [*(read_ids(self.cells, name) for name in self.segments), *periods]
        frame = pl.DataFrame([*keys, *map(self._numbers, amounts.values())])
        unused = self.free
        if self.across:
            if beside := sorted(amounts.keys() - {"premium_col"}):
                raise DataError(f"a wide file holds one triangle; `{beside[0]}` needs a long one")
            frame = self._stack(frame, *self.across)
            parts[f"{self.across[0]}_col"], amounts["value_col"] = self.across[0], "loss"
        if self.segments:
            clock = [
                parts[key] for key in ("origin_col", "valuation_col", "lag_col") if key in parts
            ]
            rows = replace(self.cells, frame=frame, stored=None)
            frame = without_totals(
                rows, self.segments, clock, amounts["value_col"], is_wide=False
            ).frame
        if frame[amounts["value_col"]].count() == 0:
            raise DataError("the losses are all empty; choose another column with `value_col`")
        return LossFile(
            frame,
            parts["origin_col"],
            parts.get("valuation_col"),
            parts.get("lag_col"),
            amounts,
            self.segments,
            unused,
            self.across is not None,
            self.cells.notes,
        )

    def _find_columns(self, wants_premium: bool) -> None:
        frame = self.cells.frame
        origins = layout.named(self.free, layout.ORIGIN) or layout.named(self.free, "year")
        if self.across and not origins:
            origins = self.names[: self.names.index(next(iter(self.across[1])))][-1:]
        self._choose("origin_col", origins, "the origin periods")
        premiums = layout.named(self.free, layout.PREMIUM)
        if wants_premium and premiums:
            self._choose("premium_col", premiums, "the premium")
        if self.across:
            return
        if self.parts.keys().isdisjoint(["valuation_col", "lag_col"]):
            found = zip(
                ("valuation_col", "lag_col"), layout.find_ages(frame, self.free), strict=True
            )
            self.parts |= {option: name for option, name in found if name}
        if "value_col" not in self.parts:
            keys = layout.named(self.free, f"{layout.LAG}|{layout.DEVELOPMENT}|{layout.VALUATION}")
            numeric = [
                name
                for name in self.free
                if name not in (*premiums, *keys)
                and layout.holds_numbers(frame[name])
                and not layout.is_row_number(frame[name])
            ]
            losses = layout.named(numeric, layout.VALUE) or numeric
            self._choose("value_col", losses or layout.named(self.free, layout.VALUE), "the losses")

    def _choose(self, option: str, found: Sequence[str], what: str) -> None:
        self.parts[option] = layout.one_column(
            self.names, self.parts.get(option), found, option, what
        )

    def _fill_down(self, values: Sequence[str]) -> None:
        """Fill the blank labels of a pivot table: the origin, and the text to its left."""
        frame, origin = self.cells.frame, self.parts["origin_col"]
        ages = [self.parts[key] for key in ("valuation_col", "lag_col") if key in self.parts]
        before = self.names[: self.names.index(origin)]
        texts = [n for n in before if n in self.free and not layout.holds_numbers(frame[n])]
        labels = [*(self.segments or [n for n in texts if frame[n].count()]), origin]
        if len(labels) > 1 or frame[origin].has_nulls():
            self.cells, _ = read_labels(self.cells, labels, values, times=ages, alike="refuse")

    def _drop_remarks(self, value: str) -> None:
        origin = self.parts["origin_col"]
        has_digits = pl.any_horizontal(pl.all().cast(pl.String).str.contains(r"\d").any())
        frame = self.cells.frame
        if not frame[:1].select(has_digits).item() and frame.select(has_digits).item():  # Units.
            note = f"{self.cells.place(0)} holds no numbers and is left out"
            self.cells.notes.append(("rows_skipped", note))
            self.cells = self.cells.without(pl.int_range(len(frame), eager=True) == 0)
        undated = ~self.cells.frame[origin].cast(pl.String).str.contains(r"\d\d").fill_null(False)
        if undated.any():
            self.cells = self.cells.without(find_remarks(self.cells, origin, value, undated))

    def _periods(self, name: str) -> pl.Series:
        """Years, quarters and months stay as they are, since a valuation is a period's end."""
        distinct, codes = encode(self.cells.frame[name])
        text = trimmed(distinct.str.normalize("NFKC").str.to_uppercase())
        text = text.str.replace(r"^([12])[,.' ]([09]\d\d)$", "${1}${2}")  # Formatted as an amount.
        text = text.str.replace(r"^(?:[AUCP]W?Y)?\s*(\d{4})(?:[.,]0+)?$", "${1}")
        text = text.str.replace(r"^(\d{4})[-/ ]Q([1-4])$", "${1}Q${2}")
        text = text.str.replace(r"^Q([1-4])[-/ ]*(\d{4})$", "${2}Q${1}")
        if self.date_format or not text.str.contains(_PLAIN_PERIOD).all():
            is_plain = self.date_format and text.str.contains(r"^(19|20)\d\d(Q[1-4])?$").all()
            if not is_plain:
                times, codes = encode_times(self.cells, name, self.date_format)
                text = (times.dt.date() if times.dtype == pl.Datetime else times).cast(pl.String)
                text = text.set(~text.str.contains(r"^\d{4}($|-)").fill_null(False), None)
        text = text.gather(codes)
        self._require(name, text.is_not_null(), "a year, quarter, month or date")
        return text.alias(name)

    def _lags(self, name: str) -> pl.Series:
        lags = self._numbers(name)
        is_whole = (lags == lags.round()) & (lags.abs() < 10_000)
        self._require(name, is_whole.fill_null(False), "a whole number of months or steps")
        return lags.cast(pl.Int64)

    def _require(self, name: str, is_good: pl.Series, what: str) -> None:
        if is_good.all():
            return
        row = first(~is_good)
        if not str(self.cells.frame[name][row] or "").strip():
            raise empty_cell(self.cells, name, row)
        raise DataError(f"{self.cells.cite(name, row)} is not {what}; correct the cell")

    def _numbers(self, name: str) -> pl.Series:
        return _finite(self.cells, name, read_numbers(self.cells, name, self.decimal, lambda _: ""))

    def _find_segments(self, periods: list[pl.Series]) -> None:
        """Where cells repeat, the columns of text must tell their triangles apart."""
        frame, keys = self.cells.frame, pl.DataFrame(periods)
        if not _repeats(keys):
            return
        texts = [name for name in self.free if not layout.holds_numbers(frame[name])]
        if texts and not _repeats(keys.hstack(frame.select(texts))):
            # Text after the origin is more likely a remark, unless the triangles need it.
            before = [
                name for name in texts if self.names.index(name) < self.names.index(periods[0].name)
            ]
            is_enough = before not in ([], texts) and not _repeats(
                keys.hstack(frame.select(before))
            )
            self.segments = before if is_enough else texts
            return
        row = first(~keys.select(pl.struct(pl.all()).is_first_distinct()).to_series())
        cell = ", ".join(f"{column.name} {column[row]}" for column in periods)
        way_out = "keep one of the rows"
        if empty := [name for name in self.free if not frame[name].count()]:
            cell += f", and there is nothing in {listed(empty)} to tell triangles apart"
        if filled := [name for name in self.free if name not in empty]:
            way_out += (
                ", or name the columns that tell triangles apart with `segment_cols`, from "
                + listed(filled)
            )
        else:
            way_out += ", or give each row the name of its triangle"
        raise DataError(f"{self.cells.place(row)} repeats {cell}; {way_out}")

    def _stack(self, keys: pl.DataFrame, part: str, columns: dict[str, str]) -> pl.DataFrame:
        """The amounts are read as one column, so that all of them settle the number format."""
        stacked = self.cells.stacked(list(columns), "loss")
        losses = _finite(stacked, "loss", read_numbers(stacked, "loss", self.decimal, lambda _: ""))
        if taken := {part, "loss"} & set(keys.columns):
            raise DataError(f"a wide file cannot have a column named {taken.pop()!r}; rename it")
        ages = [pl.lit(int(age) if part == "lag" else age).alias(part) for age in columns.values()]
        frame = pl.concat([keys.with_columns(age) for age in ages]).with_columns(losses)
        return frame.drop_nulls("loss")


def _repeats(keys: pl.DataFrame) -> bool:
    """Whether two rows are equal. Distinct hashes rule that out, and early rows often show it."""
    if keys.head(1000).is_duplicated().any():
        return True
    return keys.hash_rows().n_unique() < len(keys) and keys.is_duplicated().any()


def _finite(cells: Cells, name: str, amounts: pl.Series) -> pl.Series:
    if (is_infinite := amounts.is_infinite()).any():
        raise DataError(f"{cells.cite(name, first(is_infinite))} is infinite; correct the cell")
    return amounts.fill_nan(None)


def _spread_fields(cells: Cells) -> Cells:
    """The columns ``field`` and ``value`` become a column for each field."""
    frame = cells.frame
    if not {"field", "value"} <= set(frame.columns):
        return cells
    frame = frame.with_columns(read_ids(cells, "field"))
    keys = [name for name in frame.columns if name not in ("field", "value")]
    if (repeated := frame.drop("value").is_duplicated()).any():
        raise DataError(f"{cells.place(first(repeated))} is repeated; keep one row for each cell")
    if not keys or frame["field"].is_in(keys).any():
        return cells
    starts = frame.select(pl.struct(keys).is_first_distinct()).to_series().arg_true()
    spread = frame.pivot("field", index=keys, values="value")
    return replace(cells, frame=spread, stored=None, place=lambda row: cells.place(starts[row]))
