"""The report on a run: one HTML file that needs no network and runs no script."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from forepanel.report import sections, verdict, words
from forepanel.report.facts import Facts

if TYPE_CHECKING:
    from forepanel.run import Run

_TEMPLATES = Path(__file__).with_name("templates")


def render(
    run: Run,
    file_notes: Sequence[tuple[str, str]] = (),
    respell: Callable[[str], str] = str,
) -> str:
    """The page. A command adds its notes on the file, and respells options in notes as flags."""
    facts = Facts.of(run, file_notes, respell)
    style = (_TEMPLATES / "style.css").read_text("utf-8")
    return _template().render(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        target=words.name(run._labels.target_col),
        scope=sections.scope(facts),
        verdict=verdict.judge(facts),
        fans=sections.fans(run, facts),
        totals=sections.totals(run, facts),
        record=sections.record(facts),
        board=sections.board(facts),
        method=sections.method(facts),
        notes=facts.notes,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # Folding constants takes longer than rendering once.
    )
    return environment.get_template("report.html")
