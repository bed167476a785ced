"""Which column holds the id, the time and the target.

Names decide first, then types and content. Where two readings are plausible the caller is asked.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import narwhals as nw

from forepanel._labels import IdCol, as_id_col, id_names
from forepanel.errors import DataError

Frame: TypeAlias = "nw.DataFrame[Any]"

# The names of the Nixtla convention settle a role whatever else the table holds.
_STANDARD = {"id_col": "unique_id", "time_col": "ds", "target_col": "y"}

_ID_NAME = re.compile(
    r"(?!(.*_)?(per|by|n|num|of|total|avg|mean)_)"  # `sales_per_store` is a measurement.
    r"(.*_)?(id|key|code|sku|series|item|product|part|article|store|shop|site|location|route|lane"
    r"|customer|account|region|country|market|sensor|meter|station|ticker|symbol"
    r"|dept|department|warehouse|branch|plant)"
    r"(_?(id|no|nr|nbr|num|number|name))?"
)
_TIME_NAME = re.compile(
    r"(.*_)?(date|datetime|timestamp|period)|time|ts|dt|t|step|time_(idx|index|step)"
    r"|(year_?)?(month|week|quarter)(_(start|end|ending))?|year|day|hour"
)
_TARGET_NAME = re.compile(
    r"(.*_)?(target|value|sales|sold|demand|quantity|qty|units|volume|amount|count|revenue|orders)"
)
_ROW_NUMBER_NAME = re.compile(r"|index|row|unnamed_\d+|column_\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")


@dataclass(frozen=True)
class Columns:
    """The part that each column of a table plays.

    Attributes
    ----------
    id : str, tuple of str or None
        Names the series; a tuple if several columns do so together, and None if the table is
        one series.
    time : str
        Dates or integer steps.
    target : str
        The values to forecast.
    unused : tuple of str
        Columns with no part.
    """

    id: IdCol
    time: str
    target: str
    unused: tuple[str, ...]

    @property
    def ids(self) -> tuple[str, ...]:
        """The id columns, however many there are."""
        return id_names(self.id)


def infer_columns(
    frame: Frame,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    taken: Iterable[str] = (),
    groups: Sequence[str] = (),
) -> Columns:
    """Find the columns that were not named.

    `taken` lists those with some other part. Any of `groups` may also be one of several ids.
    """
    roles, ids, taken = named_columns(frame.columns, id_col, time_col, target_col, taken, groups)

    def free() -> list[str]:
        return [name for name in frame.columns if name not in (*roles.values(), *ids, *taken)]

    if len(roles) < len(_STANDARD) and frame.is_empty():
        raise DataError("the table has no rows")
    groups = [name for name in groups if name in frame.columns]
    if "time_col" not in roles:
        if not _times_among(frame, free()):
            _refuse_groups(_times_among(frame, groups), "time")
        roles["time_col"] = find_time(frame, free())
    ids = ids or find_ids(frame, free(), roles["time_col"], groups)
    if groups and not ids and frame[roles["time_col"]].is_duplicated().any():
        _refuse_groups([name for name in groups if frame[name].n_unique() > 1], "id")
    if "target_col" not in roles:
        if not any(map(is_target_name, free())):
            _refuse_groups(list(filter(is_target_name, groups)), "target")
        if not any(is_measurement(frame[name]) for name in free()):
            _refuse_groups([name for name in groups if is_measurement(frame[name])], "target")
        roles["target_col"] = _find_target(frame, free())
    return Columns(as_id_col(ids), roles["time_col"], roles["target_col"], tuple(free()))


def _times_among(frame: Frame, names: list[str]) -> list[str]:
    return [name for name in names if is_time_name(name) or _holds_dates(frame[name])]


def _refuse_groups(names: Sequence[str], part: str) -> None:
    """Raise if there are `names`: columns of groups that are needed for another part."""
    if names:
        raise DataError(
            f"`group_cols` names {names[0]!r}, which is the {part} column; group the series by "
            f"another column, such as their store, or name the {part} with `{part}_col`"
        )


def named_columns(
    names: Sequence[str],
    id_col: str | Sequence[str] | None,
    time_col: str | None,
    target_col: str | None,
    taken: Iterable[str],
    groups: Sequence[str],
) -> tuple[dict[str, str], tuple[str, ...], list[str]]:
    """`columns_by_name`, the id columns among them, and the columns with some other part."""
    ids, taken = match_ids(names, id_col), list(taken)
    if twice := [name for name in ids if name in taken or ids.count(name) > 1]:
        raise DataError(f"column {twice[0]!r} is given two parts; name another with `id_col`")
    given = {"id": ids[0] if len(ids) == 1 else None, "time": time_col, "target": target_col}
    for part, own in given.items():
        _refuse_groups([name for name in groups if own and has_column([own], name)], part)
    taken += [name for name in groups if len(ids) < 2 or name not in ids]
    roles = columns_by_name(
        names,
        id_col=next(iter(ids), None),
        time_col=time_col,
        target_col=target_col,
        taken=[*taken, *ids[1:]],
    )
    return roles, ids or id_names(roles.get("id_col")), taken


def columns_by_name(
    names: Sequence[str],
    *,
    id_col: str | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    taken: Sequence[str] = (),
) -> dict[str, str]:
    """The roles that need no look at the data, keyed by their option."""
    given = {"id_col": id_col, "time_col": time_col, "target_col": target_col}
    roles = {
        option: match_column(names, name, option)
        for option, name in given.items()
        if name is not None
    }
    for option, name in roles.items():
        if name in taken or list(roles.values()).count(name) > 1:
            raise DataError(f"column {name!r} is given two parts; name another with `{option}`")
    for option, standard in _STANDARD.items():
        free = [name for name in names if name not in (*roles.values(), *taken)]
        found = [standard] if standard in free else [n for n in free if _plain(n) == standard]
        if option not in roles and len(found) == 1:
            roles[option] = found[0]

    # Usual names settle the rest only if they leave no column in doubt.
    free = [name for name in names if name not in (*roles.values(), *taken)]
    patterns = {"time_col": _TIME_NAME, "target_col": _TARGET_NAME}
    usual = {option: _named(free, p) for option, p in patterns.items() if option not in roles}
    is_plain = len(usual) + len(_named(free, _ID_NAME)) == len(free)
    if is_plain and all(len(found) == 1 for found in usual.values()):
        roles |= {option: found[0] for option, found in usual.items()}
    return roles


def match_column(names: Sequence[str], wanted: str, option: str) -> str:
    """The column that `wanted` means: itself, or the only one that differs in case alone."""
    if wanted in names:
        return wanted
    close = [name for name in names if str(name).casefold() == str(wanted).strip().casefold()]
    if len(close) != 1:
        raise DataError(
            f"`{option}` names {wanted!r}, which is not a column; the columns are {listed(names)}"
        )
    return close[0]


def match_ids(names: Sequence[str], id_col: str | Sequence[str] | None) -> tuple[str, ...]:
    """The columns that `id_col` means. One text may list several, with commas between them."""
    return tuple(match_column(names, name, "id_col") for name in wanted_ids(names, id_col))


def wanted_ids(names: Sequence[str], id_col: str | Sequence[str] | None) -> tuple[str, ...]:
    """`match_ids` for columns that need not exist."""
    if isinstance(id_col, str) and "," in id_col and not has_column(names, id_col):
        return tuple(name.strip() for name in id_col.split(",") if name.strip())
    return id_names(id_col)


def has_column(names: Sequence[str], wanted: str) -> bool:
    """Whether some column has this name, in any letter case."""
    return any(str(name).casefold() == str(wanted).strip().casefold() for name in names)


def those_present(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The options, such as `id_col`, whose columns are all among `names`."""
    return {
        option: wanted
        for option, wanted in given.items()
        if wanted and all(has_column(names, name) for name in wanted_ids(names, wanted))
    }


def is_id_name(name: str) -> bool:
    """Whether an id column is often called this."""
    return _plain(name) == _STANDARD["id_col"] or bool(_named([name], _ID_NAME))


def is_target_name(name: str) -> bool:
    """Whether a target column is often called this."""
    return _plain(name) == _STANDARD["target_col"] or bool(_named([name], _TARGET_NAME))


def is_time_name(name: str) -> bool:
    """Whether a time column is often called this."""
    return _plain(name) == _STANDARD["time_col"] or bool(_named([name], _TIME_NAME))


def is_usual_name(name: str) -> bool:
    """Whether an id, time or target column is often called this."""
    return is_id_name(name) or is_time_name(name) or is_target_name(name)


def listed(names: Sequence[str], limit: int = 12) -> str:
    """Names as a message shows them."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def find_time(frame: Frame, free: list[str]) -> str:
    """The one of the `free` columns that holds the times."""
    found = [name for name in free if _holds_dates(frame[name])]
    if len(found) > 1:
        found = _named(found, _TIME_NAME) or found
    found = found or _named(free, _TIME_NAME)
    if not found and sum(frame[name].dtype.is_numeric() for name in free) > 1:
        others = _named(free, _ID_NAME) + _named(free, _TARGET_NAME)
        found = [name for name in free if name not in others and _counts_steps(frame[name])]
        # Row numbers repeat nothing, so they would join every series into one.
        if any(is_text(frame[name]) or name in _named(free, _ID_NAME) for name in free):
            found = [name for name in found if frame[name].n_unique() < len(frame)]
    if len(found) > 1:
        raise DataError(
            f"several columns could be the time: {listed(found)}; choose one with `time_col`, "
            "or join them into one date column"
        )
    if not found:
        raise DataError(
            f"no column holds dates or time steps; the columns are {listed(frame.columns)}. "
            "Add one, or name it with `time_col`"
        )
    return found[0]


def find_ids(
    frame: Frame, free: list[str], time: str, groups: Sequence[str] = ()
) -> tuple[str, ...]:
    """The `free` columns that tell apart the rows of one time, with any `groups` that they need."""
    ids = _find_ids(frame, free, time)
    groups = [name for name in groups if name in frame.columns]
    if not (ids and groups):
        return ids
    together = fewest_ids(
        frame, [name for name in frame.columns if name in (*groups, *ids)], time, ids
    )
    return together if len(together) > 1 else tuple(dict.fromkeys([*together, *ids]))


def _n_keys(frame: Frame, *names: str) -> int:
    return len(frame.select(nw.col(*names)).unique())


def fewest_ids(frame: Frame, labels: list[str], time: str, kept: Sequence[str]) -> tuple[str, ...]:
    """The `labels` without those that tell no further rows apart. Those `kept` are tried last."""
    ids, most = list(labels), _n_keys(frame, time, *labels)
    for name in sorted(labels, key=lambda name: (name in kept, -labels.index(name))):
        rest = [other for other in ids if other != name]
        if _n_keys(frame, time, *rest) == most:
            ids = rest
    return tuple(ids)


def _find_ids(frame: Frame, free: list[str], time: str) -> tuple[str, ...]:
    named = [name for name in _named(free, _ID_NAME) if not _has_fractions(frame[name])]
    if (
        len(free) == len(named) == 1
        and frame[free[0]].head(1000).drop_nulls().is_duplicated().any()
    ):
        return (free[0],)  # Spares a large table the counts below.
    n_rows, n_times = len(frame), frame[time].n_unique()
    labels = [
        name
        for name in free
        if (name in named or (is_text(frame[name]) and not _named([name], _TARGET_NAME)))
        and not frame[name].is_null().all()
        and (n_times == 1 or frame[name].n_unique() < n_rows)
    ]
    if n_times == n_rows:
        # One row per time: a label is a remark, such as the weekday, unless it reads as an id.
        constant = [name for name in labels if frame[name].n_unique() == 1]
        labels = [name for name in labels if name in named] or constant
        return id_names(max(labels, key=lambda name: frame[name].n_unique(), default=None))

    @cache
    def n_keys(*names: str) -> int:
        return _n_keys(frame, time, *names)

    # A label that follows from the time, such as the weekday, tells no rows apart.
    labels = [n for n in labels if n in named or frame[n].n_unique() == 1 or n_keys(n) > n_times]
    if not labels or all(frame[name].n_unique() == 1 for name in labels):
        labels = [name for name in free if _numbers_series(frame, name, time)] or labels
    if len(labels) <= 1:
        return tuple(labels)

    most = n_keys(*labels)
    keys = [name for name in labels if n_keys(name) == most]
    if not keys:
        ids = fewest_ids(frame, labels, time, named)
        # A remark may happen to differ on a few rows that are repeated by mistake.
        doubtful = [
            n for n in ids if n not in named and n_keys(*(o for o in ids if o != n)) > 0.9 * most
        ]
        if doubtful or (most < n_rows and not set(ids) <= set(named)):
            raise DataError(
                f"no single column tells the series apart; give several, as in "
                f"`id_col={','.join(ids)}`, or choose one and add up with `duplicates=sum`"
            )
        return ids
    keys = [name for name in keys if name in named] or keys
    # A code and its description split the rows alike, so either will do.
    n_groups = len(frame.select(nw.col(*keys)).unique())
    if any(frame[name].n_unique() != n_groups for name in keys):
        raise DataError(
            f"several columns could name the series: {listed(keys)}; choose one with `id_col`"
        )
    return (keys[0],)


def _find_target(frame: Frame, free: list[str]) -> str:
    named = _named(free, _TARGET_NAME)
    found = [name for name in free if name in named or is_measurement(frame[name])]
    if len(found) > 1:
        found = [name for name in found if name in named or not is_flag(frame[name])] or found
    if len(found) > 1:
        raise DataError(
            f"several columns could be the target: {listed(found)}; choose one with `target_col`"
        )
    if not found:
        raise DataError(
            f"no column holds numbers to forecast; the columns are {listed(frame.columns)}. "
            "Add one, or name it with `target_col`"
        )
    return found[0]


def _plain(name: str) -> str:
    """`Store ID`, `storeId` and `store-id` all become `store_id`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name)).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def _named(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(_plain(name))]


def is_text(column: nw.Series[Any]) -> bool:
    """Whether a column has a type for text."""
    return column.dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object)


def _has_fractions(column: nw.Series[Any]) -> bool:
    return column.dtype.is_float() and bool((column.round(0) != column).any())


def _holds_dates(column: nw.Series[Any]) -> bool:
    if column.dtype in (nw.Date, nw.Datetime):
        return True
    if not is_text(column):
        return False
    first = column.drop_nulls().head(1).to_list()
    return bool(first and _ISO_DATE.fullmatch(str(first[0])))


def _counts_steps(column: nw.Series[Any]) -> bool:
    """Whether a column holds every integer of a range, and mostly in order."""
    if not column.dtype.is_integer() or column.null_count():
        return False
    n_steps = column.n_unique()
    if n_steps < 3 or column.max() - column.min() + 1 != n_steps:
        return False
    moves = column.cast(nw.Int64).diff().drop_nulls()
    return bool(moves.is_between(0, 1).mean() > 0.75)


def _numbers_series(frame: Frame, name: str, time: str) -> bool:
    """Whether integers act as ids: few of them, and none twice at one time."""
    column = frame[name]
    if not column.dtype.is_integer() or _named([name], _TARGET_NAME):
        return False
    rows_per_time = len(frame) / frame[time].n_unique()
    if column.n_unique() > min(3 * rows_per_time, len(frame) / 2):
        return False
    return len(frame.select(nw.col(time, name)).unique()) == len(frame)


def is_measurement(column: nw.Series[Any]) -> bool:
    """Whether a column holds numbers that could be forecast."""
    return column.dtype.is_numeric() and not _is_label(column)


def _is_label(column: nw.Series[Any]) -> bool:
    """Whether numbers are codes, parts of a date or row numbers rather than measurements."""
    if not column.dtype.is_integer():
        return False
    name = [column.name]
    if _named(name, _ID_NAME) or _named(name, _TIME_NAME):
        return True
    return bool(_named(name, _ROW_NUMBER_NAME)) and _counts_steps(column)


def is_flag(column: nw.Series[Any]) -> bool:
    """Whether a column holds only 0 and 1, with both present, or nothing at all."""
    values = column.drop_nulls().unique()
    return len(values) == 0 or (len(values) == 2 and set(values.to_list()) == {0, 1})
