"""What the report reads from a run, as plain arrays and bounded lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forepanel import _core
from forepanel._excerpts import on_the_clock
from forepanel.report import words

if TYPE_CHECKING:
    from forepanel._labels import CoreTable
    from forepanel.run import Run

Row = dict[str, Any]
Columns = dict[str, NDArray[Any]]

MAX_MODELS = 40
MAX_NOTE_KINDS = 40
MAX_EXAMPLES = 3
MAX_MESSAGE = 400


def rows_of(table: CoreTable, positions: Sequence[int] | None = None) -> list[Row]:
    """Some rows of a core table; all of them by default. A null text is empty."""
    rows: list[Row] = []
    for i in range(len(table[0][2])) if positions is None else positions:
        rows.append({})
        for name, kind, values, labels in table:
            value = values[i].item()
            if kind in ("text", "series"):
                value = labels[value] if value >= 0 else ""
            rows[-1][name] = value
    return rows


def by_source(table: CoreTable) -> dict[str, Columns]:
    """A table of scores, split into the backtests and the issued forecasts."""
    (_, _, codes, sources), *columns = table
    return {
        source: {name: values[rows] for name, _, values, _ in columns}
        for code, source in enumerate(sources)
        if (rows := codes == code).any()
    }


@dataclass(frozen=True)
class ScoresAlong:
    """The scores of each source by step or by time: of each one, and pooled for a chart."""

    key: str
    each: dict[str, Columns]
    pooled: dict[str, Columns]

    @classmethod
    def of(cls, run: Run, rows: _core.ScoresBy) -> ScoresAlong:
        each, pooled = (by_source(run._run.scores(rows, pools)) for pools in (False, True))
        if rows == _core.ScoresBy.time:
            for columns in (*each.values(), *pooled.values()):
                columns["time"] = on_the_clock(run, columns["time"])
        return cls(rows.name, each, pooled)


@dataclass(frozen=True)
class NoteKind:
    """The notes of one code."""

    code: str
    n_notes: int
    examples: list[tuple[str, str]]
    """The id, which is empty for the whole panel, and the message."""


@dataclass(frozen=True)
class Facts:
    """Scores are keyed by their source, which is absent if it has none."""

    summary: dict[str, Any]
    board: list[Row]
    overall: dict[str, Row]
    by_step: ScoresAlong
    by_time: ScoresAlong
    notes: list[NoteKind]

    @classmethod
    def of(
        cls, run: Run, file_notes: Sequence[tuple[str, str]], respell: Callable[[str], str]
    ) -> Facts:
        core = run._run
        return cls(
            run.summary,
            rows_of(core.leaderboard()),
            {row["source"]: row for row in rows_of(core.scores(_core.ScoresBy.source))},
            ScoresAlong.of(run, _core.ScoresBy.step),
            ScoresAlong.of(run, _core.ScoresBy.time),
            _note_kinds(core.notes(), file_notes, respell),
        )

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.board if row["verdict"] != "unranked"]

    @property
    def own(self) -> Row | None:
        """The board's row of what was issued, if it is ranked."""
        return next((r for r in self.ranked if r["model"] == self.summary["forecast_by"]), None)

    @property
    def levels(self) -> list[float]:
        return sorted(set(self.summary["level"]))

    @property
    def main_levels(self) -> list[float]:
        """The two that sentences and charts show: those nearest to 80% and 95%."""
        if len(self.levels) <= 2:
            return self.levels
        return sorted({min(self.levels, key=lambda x: abs(x - usual)) for usual in (80, 95)})

    def note(self, code: str) -> NoteKind | None:
        return next((kind for kind in self.notes if kind.code == code), None)


def at_level(columns: dict[str, Any], prefix: str, level: float) -> Any:
    """The column such as ``coverage_80``, however the core spelled the level."""
    names = [name for name in columns if name.startswith(prefix)]
    return columns[min(names, key=lambda name: abs(float(name.removeprefix(prefix)) - level))]


def _note_kinds(
    table: CoreTable, file_notes: Sequence[tuple[str, str]], respell: Callable[[str], str]
) -> list[NoteKind]:
    found: dict[str, list[tuple[str, str]]] = {}
    for code, message in file_notes:
        found.setdefault(code, []).append(("", message))
    counts = {code: len(notes) for code, notes in found.items()}
    _, _, codes, labels = table[1]
    for k, code in enumerate(labels):
        rows = np.flatnonzero(codes == k)
        counts[code] = counts.get(code, 0) + len(rows)
        first = rows_of(table, rows[:MAX_EXAMPLES].tolist())
        found.setdefault(code, []).extend((row["id"], row["message"]) for row in first)

    def examples(code: str) -> list[tuple[str, str]]:
        return [
            (words.name(series), words.name(respell(message), MAX_MESSAGE))
            for series, message in found[code][:MAX_EXAMPLES]
        ]

    order = sorted(found, key=lambda code: (code != "drift", -counts[code], code))
    return [NoteKind(code, counts[code], examples(code)) for code in order[:MAX_NOTE_KINDS]]
