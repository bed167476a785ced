"""Turns holiday tables and countries into the records that the core reads."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from forepanel.errors import OptionError

_WINDOWS = ("lower_window", "upper_window")


def country_table(
    country: str, subdivision: str | None, years: Sequence[int]
) -> list[dict[str, str]]:
    """The public holidays of some years. The core calls this for ``country_holidays``."""
    dates = _country_dates(country, subdivision, tuple(years))
    return [{"holiday": name, "ds": day} for day, name in dates]


@lru_cache(maxsize=32)
def _country_dates(
    country: str, subdivision: str | None, years: tuple[int, ...]
) -> tuple[tuple[str, str], ...]:
    import holidays

    code = country.upper() if len(country) <= 3 else country
    try:
        kind = holidays.country_holidays(code)
    except (NotImplementedError, TypeError):
        raise OptionError(
            f"no holidays are known for the country {country!r}; give an ISO code such as US or DE"
        ) from None
    # Without a language, the names would follow the machine's locale.
    language = "en_US" if "en_US" in kind.supported_languages else kind.default_language
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Some countries warn about the years far ahead.
            table = holidays.country_holidays(code, subdivision, years, language=language)
    except NotImplementedError:
        raise OptionError(
            f"{country} has no subdivision {subdivision!r}; "
            f"it has {', '.join(kind.subdivisions) or 'none'}"
        ) from None
    days = sorted(table)
    return tuple((day.isoformat(), name) for day in days for name in table.get_list(day))


def with_holiday_records(options: Mapping[str, Any]) -> dict[str, Any]:
    """A model's options, with a frame, columns or records under ``holidays`` as plain records."""
    table = options.get("holidays")
    if table is None or isinstance(table, str):
        return dict(options)
    if isinstance(table, Mapping):
        lengths = [len(column) for column in table.values() if _is_column(column)]
        if len(set(lengths)) > 1:
            raise OptionError("the columns of `holidays` differ in length")
        count = lengths[0] if lengths else 1
        columns = [
            list(cells) if _is_column(cells) else [cells] * count for cells in table.values()
        ]
        table = [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]
    elif not isinstance(table, Sequence):
        from forepanel._frames import as_frame

        table = as_frame(table).rows(named=True)
    return {**options, "holidays": [_record(row) for row in table]}


def _is_column(cells: Any) -> bool:
    return hasattr(cells, "__len__") and not isinstance(cells, str)


def _is_empty(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>", "NaT"))


def _record(row: Any) -> dict[str, Any]:
    if not isinstance(row, Mapping) or any(_is_empty(row.get(key)) for key in ("holiday", "ds")):
        raise OptionError(f"each row of `holidays` needs a 'holiday' and a 'ds'; got {row!r}")
    day = str(row["ds"]).replace("T", " ").partition(" ")[0]
    windows = {key: row[key] for key in _WINDOWS if not _is_empty(row.get(key))}
    return {"holiday": str(row["holiday"]), "ds": day, **windows}


def check_holiday_names(options: Mapping[str, Any], columns: Sequence[str | None]) -> None:
    """Refuse a holiday that is named like the id, time or target column."""
    for record in options.get("holidays") or ():
        if record["holiday"] in columns:
            raise OptionError(
                f"the holiday {record['holiday']!r} is named like a column of the data; rename it"
            )
