"""The list of commands, and the one place where an error becomes a message."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import forepanel
from forepanel.cli import compare, forecast, reserve, update, validate
from forepanel.cli.flags import respell
from forepanel.cli.terminal import printable
from forepanel.errors import ForepanelError

_BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("forecast")(forecast.command)
app.command("update")(update.command)
app.command("compare")(compare.command)
app.command("reserve")(reserve.command)
app.command("validate")(validate.command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"forepanel {forepanel.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Forecast many related series, with intervals and a fair leaderboard."""


def run(arguments: Sequence[str] | None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    given = list(sys.argv[1:] if arguments is None else arguments)
    command = typer.main.get_command(app)
    try:
        status = command.main(given or ["--help"], "forepanel", standalone_mode=False, obj=given)
        return int(status or 0)
    except typer.TyperException as error:
        message = f"{error.format_message()} See --help."
    except ForepanelError as error:
        flags = {p.name for c in getattr(command, "commands", {}).values() for p in c.params}
        message = respell(str(error), flags)
    except MemoryError:
        message = "out of memory; use fewer series, a shorter --horizon or a larger machine"
    print(f"error: {printable(message)}", file=sys.stderr)
    return _BAD_INPUT
