"""Results as the Markdown that docs/benchmarks.md shows."""

import os
import platform
from collections.abc import Sequence

from benchmarks.harness.runner import Result


def markdown(results: Sequence[Result]) -> str:
    """A row for each result, then the versions. Ratios are to the first row of the same case."""
    labels = [*dict.fromkeys(key for result in results for key in result.case), "contestant"]
    scores = list(dict.fromkeys(key for result in results for key in result.measured.scores))
    figures = ["wall", "CPU", "peak memory", *scores, "wall ratio", "CPU ratio"]
    rows = []
    for result in results:
        measured = result.measured
        first = next(other for other in results if other.case == result.case).measured
        ratios = (measured.wall / first.wall, measured.cpu / first.cpu)
        rows.append(
            [
                *(str(result.case.get(key, "")) for key in labels[:-1]),
                _contestant(result),
                duration(measured.wall),
                duration(measured.cpu),
                f"{measured.peak_bytes / 1e6:,.0f} MB",
                *(_score(measured.scores.get(key, "")) for key in scores),
                *("" if measured is first else f"{rounded(ratio)}x" for ratio in ratios),
            ]
        )
    return table_of(labels, figures, rows, results)


def table_of(
    labels: Sequence[str],
    figures: Sequence[str],
    rows: Sequence[Sequence[str]],
    results: Sequence[Result],
) -> str:
    """Columns of labels and of figures, then the versions behind ``results``."""
    head = [[*labels, *figures], ["---"] * len(labels) + ["---:"] * len(figures)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [*head, *rows])
    versions = ", ".join(filter(None, dict.fromkeys(result.measured.version for result in results)))
    return f"{table}\n\n{versions}; Python {platform.python_version()}; {os.cpu_count()} cores."


def _contestant(result: Result) -> str:
    remarks = [f"{key}={value}" for key, value in result.setting.items()]
    if result.measured.share != 1:
        remarks.append(f"scaled from {rounded(100 * result.measured.share)}%")
    return f"{result.contestant} ({', '.join(remarks)})" if remarks else result.contestant


def rounded(number: float) -> str:
    return f"{number:,.{0 if number >= 100 else 1 if number >= 10 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{rounded(1e6 * seconds)} µs"
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1000 * seconds)} ms"


def _score(value: float | str) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.3f}" if abs(value) < 1e15 else f"{value:.1e}"
