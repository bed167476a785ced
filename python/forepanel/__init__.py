"""Forecasts for many related series, intervals that cover as stated, and a fair leaderboard."""

import typing as _typing

from forepanel._core import __version__ as __version__

if _typing.TYPE_CHECKING:
    from forepanel._api import *  # noqa: F403
else:
    # The public names arrive together on first use, so a command imports only its own modules.

    def __getattr__(name: str) -> object:
        from importlib import import_module, util

        if name == "__all__" or (name.isidentifier() and not name.startswith("_")):
            if util.find_spec(f"{__name__}.{name}"):
                return import_module(f"{__name__}.{name}")
            api = vars(import_module("forepanel._api"))
            public = {key: value for key, value in api.items() if not key.startswith("_")}
            globals().update(public, __all__=list(public))
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return list(globals())
