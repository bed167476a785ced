"""A command's parser, made from the signature of its function."""

from __future__ import annotations

import argparse
import difflib
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from forepanel.cli.flags import Context, Described, flag


class UsageError(Exception):
    """Arguments that the command cannot make sense of."""


class Parser(argparse.ArgumentParser):
    """Raises where its base would print its usage and exit."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


@dataclass(frozen=True)
class Argument:
    """One parameter of a command."""

    name: str
    flags: tuple[str, ...]  # Empty if it goes by its position.
    about: Described
    types: tuple[Any, ...]  # Its annotation, and the members of that.
    default: Any

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty


def arguments_of(command: Callable[..., None]) -> Iterator[Argument]:
    """The parameters before a function's `*` go by position, and the others are flags."""
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if parameter.annotation is not Context:
            type_, about = get_args(parameter.annotation)
            flags = (flag(name), *about.aliases) if parameter.kind is parameter.KEYWORD_ONLY else ()
            yield Argument(name, flags, about, (type_, *get_args(type_)), parameter.default)


def call(name: str, command: Callable[..., None], words: Sequence[str]) -> None:
    """Run a command on the words that follow its name."""
    arguments = list(arguments_of(command))
    places = [argument.about.metavar for argument in arguments if not argument.flags]
    parser = Parser(
        f"forepanel {name}",
        usage=f"%(prog)s {' '.join(places)} [options]",
        description=inspect.getdoc(command),
        allow_abbrev=False,
    )
    for argument in arguments:
        parser.add_argument(*argument.flags or [argument.name], **_settings(argument))
    parsed, unknown = parser.parse_known_intermixed_args(words)
    if unknown:
        known = [own for argument in arguments for own in argument.flags]
        close = difflib.get_close_matches(unknown[0].partition("=")[0], known, 1, 0.75)
        hint = f"; perhaps {close[0]}" if close else ""
        raise UsageError(f"{unknown[0]} is not expected{hint}")
    values = vars(parsed)
    if "context" in inspect.signature(command).parameters:
        values["context"] = Context(frozenset(values), [name, *words])
    command(**values)


def _settings(argument: Argument) -> dict[str, Any]:
    about, types = argument.about, argument.types
    is_needed = argument.is_required and bool(argument.flags)
    settings: dict[str, Any] = {
        "help": about.help.replace("%", "%%") + (" Required." if is_needed else ""),
        "default": None if argument.is_required else argument.default,
    }
    if bool in types:
        action = argparse.BooleanOptionalAction if about.can_be_negated else "store_true"
        return settings | {"action": action}
    choices = [one for own in types if get_origin(own) is Literal for one in get_args(own)]
    settings |= {"metavar": about.metavar, "type": Path if Path in types else str}
    settings["choices"] = choices or None
    if argument.flags:
        return settings | {"required": is_needed}
    if get_origin(types[0]) is list:
        return settings | {"nargs": "+"}
    return settings if argument.is_required else settings | {"nargs": "?"}
