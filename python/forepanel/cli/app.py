"""The list of commands, and the one place where an error becomes a message."""

from __future__ import annotations

import importlib
import inspect
import io
import sys
from collections.abc import Callable, Sequence

import forepanel
from forepanel.cli.flags import respell
from forepanel.cli.parser import Parser, UsageError, arguments_of, call
from forepanel.cli.terminal import printable
from forepanel.errors import ForepanelError

COMMANDS = ("forecast", "update", "compare", "reserve", "validate")
_BAD_INPUT = 2


def command_named(name: str) -> Callable[..., None]:
    """The function of one of `COMMANDS`, whose module is imported only now."""
    command: Callable[..., None] = importlib.import_module(f"forepanel.cli.{name}").command
    return command


def run(arguments: Sequence[str] | None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in COMMANDS:
            call(name, command_named(name), words)
        elif name == "--version":
            print(f"forepanel {forepanel.__version__}")
        else:
            _root_parser().parse_args([name])
        return 0
    except SystemExit as shown:  # How a parser ends after its help.
        return int(shown.code or 0)
    except UsageError as error:
        message = f"{error}. See --help."
    except ForepanelError as error:
        flags = {one.name for other in COMMANDS for one in arguments_of(command_named(other))}
        message = respell(str(error), flags)
    except MemoryError:
        message = "out of memory; use fewer series, a shorter --horizon or a larger machine"
    print(f"error: {printable(message)}", file=sys.stderr)
    return _BAD_INPUT


def _root_parser() -> Parser:
    """Shows the list of commands, or refuses a word that is none of them."""
    parser = Parser(
        "forepanel",
        description="Forecast many related series, with intervals and a fair leaderboard.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="Show the version.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        commands.add_parser(name, help=str(inspect.getdoc(command_named(name))).partition("\n")[0])
    return parser
