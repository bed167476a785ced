"""Flags made from the core's option lists, and options in messages respelled as flags."""

from __future__ import annotations

import inspect
import re
import shlex
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from forepanel._options import Option

Command = TypeVar("Command", bound=Callable[..., None])


def flag(name: str) -> str:
    """`season_length` becomes `--season-length`."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Described:
    """What the help says of a command's parameter. A switch has no `metavar`."""

    metavar: str
    help: str
    aliases: tuple[str, ...] = ()
    can_be_negated: bool = False  # Of a switch that is on by default.


@dataclass(frozen=True)
class Context:
    """How a command was called, for one that has a parameter `context`."""

    names: frozenset[str]  # Of all its other parameters.
    words: Sequence[str]  # As they were typed, from its name on.


def described(metavar: str, description: str, *aliases: str) -> Described:
    """The annotation of a parameter that is not one of the core's options."""
    return Described(metavar, description, aliases)


def split_list(text: str) -> list[str]:
    """The items of a flag such as `--level 80,95`."""
    return [item.strip() for item in text.split(",") if item.strip()]


def respell(message: str, names: Container[str]) -> str:
    """Rewrite `name` and `name=value` in backticks as one would type them."""

    def typed(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in names:
            return match[0]
        if value is None or value.lower() == "true":
            return flag(name)
        return f"{flag(name)} {shlex.quote(value)}"

    return re.sub(r"`(\w+)(?:=([^`]+))?`", typed, message)


def with_flags(options: Sequence[Option]) -> Callable[[Command], Command]:
    """Give a command one flag for each option, in place of its `**` parameter."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters
        parameters = [p for p in own.values() if p.kind is not p.VAR_KEYWORD]
        names = {*own, *(option["name"] for option in options)}
        parameters += [_parameter(option, names) for option in options if option["name"] not in own]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate


def given_options(options: Sequence[Option], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were set, as values. The core supplies the defaults and the checks."""
    return {
        option["name"]: _value(flags[option["name"]], option["type"])
        for option in options
        if flags.get(option["name"]) is not None
    }


def _parameter(option: Option, names: Container[str]) -> inspect.Parameter:
    text = respell(option["help"], names)
    annotation: Any
    if option["type"] == "bool":
        about = Described("", text, can_be_negated=bool(option["default"]))
        annotation = Annotated[bool | None, about]
    else:
        default = option["default"]
        default = None if default == {} or option["required"] else default
        shown = (
            ",".join(map(_shown, default)) if isinstance(default, list | tuple) else _shown(default)
        )
        if shown and "Default" not in text:
            text += f" Default: {shown}."
        annotation = Annotated[str | None, Described(_metavar(option), text)]
    return inspect.Parameter(
        option["name"], inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _shown(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _metavar(option: Option) -> str:
    type_ = option["type"]
    if type_.startswith("Sequence"):
        return "A,B"
    if type_.startswith("Mapping"):
        return "KEY=N,KEY=N"
    if option["choices"]:
        return "|".join(option["choices"])
    return "N" if type_.startswith(("int", "float")) else "TEXT"


def _value(text: str | bool, type_: str) -> Any:
    """Text that is not of the type goes through as it is, for the core to refuse."""
    if isinstance(text, bool):
        return text
    if type_.startswith("Sequence["):
        return [_value(item, type_.removeprefix("Sequence[")) for item in split_list(text)]
    if type_.startswith("Mapping[str, "):
        pairs = [re.split("[=:]", item, maxsplit=1) for item in split_list(text)]
        if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
            return text
        return {
            key.strip(): _value(item, type_.removeprefix("Mapping[str, ")) for key, item in pairs
        }
    try:
        if type_.startswith("int"):
            number = int(text)
            return number if abs(number) < 2**63 else text
        return float(text) if type_.startswith("float") else text
    except ValueError:
        return text
