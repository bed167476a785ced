"""Immutable configuration that round-trips through JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NoReturn, Self


class Config:
    """Keyword-only, immutable options. The ``model_`` methods are named as in Pydantic."""

    def _keywords(self) -> dict[str, Any]:
        """The keywords that rebuild this object."""
        raise NotImplementedError

    def model_dump(self) -> dict[str, Any]:
        """The options as plain values."""
        return plain(self._keywords())

    def model_dump_json(self, *, indent: int | None = None) -> str:
        """The options as JSON, which `model_validate_json` reads."""
        separators = (",", ":") if indent is None else None
        return json.dumps(self.model_dump(), indent=indent, separators=separators)

    @classmethod
    def model_validate(cls, options: Mapping[str, Any]) -> Self:
        """Build from the result of `model_dump`."""
        return cls(**options)

    @classmethod
    def model_validate_json(cls, text: str | bytes) -> Self:
        """Build from the result of `model_dump_json`."""
        return cls.model_validate(json.loads(text))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with some options changed, and checked again."""
        return self.model_validate({**self._keywords(), **(update or {})})

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable; use model_copy(update=...)")

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._keywords() == other._keywords()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.model_validate, (self._keywords(),)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._keywords().items())
        return f"{type(self).__name__}({options})"


def plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` with each nested `Config` as a dictionary, which is how the core reads it."""
    return {k: v.model_dump() if isinstance(v, Config) else v for k, v in options.items()}
