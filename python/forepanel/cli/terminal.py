"""What the commands show. A user's text is never read as markup or control codes."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

# Control codes, line breaks, the bytes of an undecodable path, and what reorders text.
_HIDDEN_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_HIDDEN_DIRECTIONS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would obey spelled out."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _HIDDEN_CATEGORIES
        or unicodedata.bidirectional(character) in _HIDDEN_DIRECTIONS
        else character
        for character in text
    )


def count_of(n: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def show_facts(facts: Sequence[tuple[str, str]]) -> None:
    """Print labelled lines. They are not wrapped, so that a path can be copied."""
    for label, text in facts:
        print(_bold(f"{label:<11}") + printable(text))


def show_table(columns: Mapping[str, Sequence[object]]) -> None:
    """Print a table between empty lines, with text on the left and numbers on the right."""
    aligned = []
    for name, values in columns.items():
        cells = [name, *map(_cell, values)]
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        aligned.append([pad(cell, max(map(len, cells))) for cell in cells])
    header, *rows = ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))
    print("\n".join(["", _bold(header), *rows, ""]))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield `report(stage, fraction)`, which draws only if errors go to a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description:<28}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        # A total that is never quite reached keeps the clock running from stage to stage.
        task = bar.add_task("", total=1.001)
        yield lambda stage, fraction: bar.update(
            task, description=printable(stage), completed=fraction
        )


def _bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if sys.stdout.isatty() and sys.platform != "win32" else text


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if value != value else f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
