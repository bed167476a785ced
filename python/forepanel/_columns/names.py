"""What the names of columns tell, without a look at their cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from forepanel._labels import id_names
from forepanel.errors import DataError

# The names of the Nixtla convention settle a role whatever else the table holds.
STANDARD = {"id_col": "unique_id", "time_col": "ds", "target_col": "y"}

ID_NAME = re.compile(
    r"(?!(.*_)?(per|by|n|num|of|total|avg|mean)_)"  # `sales_per_store` is a measurement.
    r"(.*_)?(id|key|code|sku|series|item|product|part|article|store|shop|site|location|route|lane"
    r"|customer|account|region|country|market|sensor|meter|station|ticker|symbol"
    r"|dept|department|warehouse|branch|plant)"
    r"(_?(id|no|nr|nbr|num|number|name))?"
)
TIME_NAME = re.compile(
    r"(.*_)?(date|datetime|timestamp|period)|time|ts|dt|t|step|time_(idx|index|step)"
    r"|(year_?)?(month|week|quarter)(_(start|end|ending))?|year|day|hour"
)
TARGET_NAME = re.compile(
    r"(.*_)?(target|value|sales|sold|demand|quantity|qty|units|volume|amount|count|revenue|orders)"
)
ROW_NUMBER_NAME = re.compile(r"|index|row|unnamed_\d+|column_\d+")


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
        refuse_groups([name for name in groups if own and has_column([own], name)], part)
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
    for option, standard in STANDARD.items():
        free = [name for name in names if name not in (*roles.values(), *taken)]
        found = [standard] if standard in free else [n for n in free if _plain(n) == standard]
        if option not in roles and len(found) == 1:
            roles[option] = found[0]

    # Usual names settle the rest only if they leave no column in doubt.
    free = [name for name in names if name not in (*roles.values(), *taken)]
    patterns = {"time_col": TIME_NAME, "target_col": TARGET_NAME}
    usual = {option: matching(free, p) for option, p in patterns.items() if option not in roles}
    is_plain = len(usual) + len(matching(free, ID_NAME)) == len(free)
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
    return _plain(name) == STANDARD["id_col"] or bool(matching([name], ID_NAME))


def is_target_name(name: str) -> bool:
    """Whether a target column is often called this."""
    return _plain(name) == STANDARD["target_col"] or bool(matching([name], TARGET_NAME))


def is_time_name(name: str) -> bool:
    """Whether a time column is often called this."""
    return _plain(name) == STANDARD["time_col"] or bool(matching([name], TIME_NAME))


def is_usual_name(name: str) -> bool:
    """Whether an id, time or target column is often called this."""
    return is_id_name(name) or is_time_name(name) or is_target_name(name)


def listed(names: Sequence[str], limit: int = 12) -> str:
    """Names as a message shows them."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def refuse_groups(names: Sequence[str], part: str) -> None:
    """Raise if there are `names`: columns of groups that are needed for another part."""
    if names:
        raise DataError(
            f"`group_cols` names {names[0]!r}, which is the {part} column; group the series by "
            f"another column, such as their store, or name the {part} with `{part}_col`"
        )


@lru_cache(maxsize=1 << 16)
def _plain(name: str) -> str:
    """`Store ID`, `storeId` and `store-id` all become `store_id`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name)).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def matching(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    """The names that fit one of the patterns above."""
    return [name for name in names if pattern.fullmatch(_plain(name))]
