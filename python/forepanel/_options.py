"""Signatures and help, made from the option lists that the core declares."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any, TypedDict, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(TypedDict):
    """One option of the core."""

    name: str
    type: str
    default: Any
    required: bool
    choices: list[str]
    rule: str
    help: str


OPTION_SETS: dict[str, Sequence[Option]] = {}
"""Each list given to `with_options`; ``make stubs`` writes them to `_option_types`."""


class _Annotation(str):
    """A type in Python's notation that a signature shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def parameters(options: Sequence[Option], *, positional: bool = False) -> list[Parameter]:
    """The options as parameters of a signature."""
    return [
        Parameter(
            option["name"],
            Parameter.POSITIONAL_OR_KEYWORD if positional else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if option["required"] else option["default"],
            annotation=_Annotation(option["type"]),
        )
        for option in options
    ]


def describe(options: Sequence[Option]) -> str:
    """The options as entries of a docstring's parameter section."""
    entries = []
    for option in options:
        default = "" if option["required"] else f", default {option['default']!r}"
        rule = "" if option["choices"] or not option["rule"] else f" Must be {option['rule']}."
        entries.append(f"{option['name']} : {option['type']}{default}")
        entries.append(textwrap.indent(option["help"] + rule, "    "))
    return "\n".join(entries)


def with_options(name: str, options: Sequence[Option]) -> Callable[[Function], Function]:
    """Spell out a function's ``**options`` in its signature and at ``{options}`` in its docstring.

    Editors read the `TypedDict` called `name`: annotate ``**options: Unpack[name]``.
    """
    OPTION_SETS[name] = options

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [
            parameter.replace(annotation=_Annotation(parameter.annotation))
            if isinstance(parameter.annotation, str)
            else parameter
            for parameter in signature.parameters.values()
            if parameter.kind != Parameter.VAR_KEYWORD
        ]
        added = [p for p in parameters(options) if p.name not in signature.parameters]
        vars(function)["__signature__"] = signature.replace(parameters=own + added)
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace(
            "{options}", describe([o for o in options if o["name"] not in signature.parameters])
        )
        return function

    return decorate
