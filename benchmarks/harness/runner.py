"""Finds benchmarks, and starts one process for each measurement."""

import importlib
import json
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import benchmarks
from benchmarks.harness import Arguments, BenchmarkError, Contestant
from benchmarks.harness.peers import ROOT, python_of


@dataclass(frozen=True)
class Benchmark:
    name: str
    summary: str
    cases: Sequence[Arguments]
    contestants: Sequence[Contestant]
    table: Callable[..., str] | None


@dataclass(frozen=True)
class Measurement:
    wall: float  # Seconds for the whole case, as is `cpu`.
    cpu: float
    peak_bytes: int
    share: float
    scores: dict[str, float | str]
    version: str


@dataclass(frozen=True)
class Result:
    case: Arguments
    contestant: str
    setting: Arguments
    measured: Measurement


def names() -> list[str]:
    modules = pkgutil.iter_modules(benchmarks.__path__)
    return sorted(m.name for m in modules if not m.ispkg and not m.name.startswith("_"))


def load(name: str) -> Benchmark:
    if name not in names():
        raise BenchmarkError(f"no benchmark is called {name!r}; choose from {', '.join(names())}")
    module = importlib.import_module(f"benchmarks.{name}")
    return Benchmark(
        name,
        summary=(module.__doc__ or "").partition("\n")[0],
        cases=getattr(module, "CASES", [{}]),
        contestants=[item for item in vars(module).values() if isinstance(item, Contestant)],
        table=getattr(module, "table", None),
    )


def run(
    benchmark: Benchmark,
    only: Sequence[str] = (),
    *,
    peers: bool = True,
    changes: Arguments | None = None,
) -> list[Result]:
    """Each contestant's fastest setting on each case that has all the values in ``only``.

    ``changes`` are keywords to add to each of those cases.
    """
    cases = [case for case in benchmark.cases if set(only) <= set(map(str, case.values()))]
    if not cases:
        raise BenchmarkError(f"no case of {benchmark.name} has {' and '.join(only)}")
    results = []
    for case in ({**case, **(changes or {})} for case in cases):
        for entrant in benchmark.contestants:
            if (entrant.peer and not peers) or not entrant.enters(**case):
                continue
            tried = [
                Result(case, entrant.name, setting, measured)
                for setting in entrant.settings
                if (measured := _measure(benchmark, entrant, {**case, **setting}))
            ]
            if tried:
                results.append(min(tried, key=lambda result: result.measured.wall))
    return results


def _measure(benchmark: Benchmark, entrant: Contestant, arguments: Arguments) -> Measurement | None:
    python = python_of(entrant.peer) if entrant.peer else Path(sys.executable)
    label = " ".join([entrant.name, *(f"{key}={value}" for key, value in arguments.items())])
    if sys.stderr.isatty():
        print(f"running {label}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        request = [benchmark.name, entrant.name, json.dumps(arguments), str(answer)]
        process = subprocess.run(
            [str(python), "-m", "benchmarks.harness.worker", *request],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if process.returncode != 0:
            raise BenchmarkError(f"{label} failed:\n{process.stdout[-4000:]}")
        fields = json.loads(answer.read_text())
    return Measurement(**fields) if fields else None
