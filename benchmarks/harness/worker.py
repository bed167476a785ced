"""Measures one contestant on one case, in a process of its own."""

import gc
import importlib.metadata
import json
import resource
import statistics
import sys
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.harness import BenchmarkError, Trial
from benchmarks.harness.runner import Measurement, load

# Runs are repeated until either limit is reached.
ENOUGH_SECONDS = 0.5
ENOUGH_RUNS = 15


def cpu_seconds() -> float:
    """Of all threads, and of the child processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def peak_bytes() -> int:
    """Of this process or its largest child."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(usage.ru_maxrss for usage in usages) * (1 if sys.platform == "darwin" else 1024)


def version_of(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:  # It runs from a source tree.
        return f"{package} {getattr(sys.modules.get(package), '__version__', '(not installed)')}"


def measure(trial: Trial, package: str) -> Measurement:
    (trial.warm_up or trial.run)()
    walls: list[float] = []
    cpus: list[float] = []
    output = None
    while sum(walls) < ENOUGH_SECONDS and len(walls) < ENOUGH_RUNS:
        output = None  # Two outputs at once would inflate the peak.
        gc.collect()
        cpu, wall = cpu_seconds(), time.perf_counter()
        output = trial.run()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    peak = peak_bytes()  # Before scoring, which is not the contestant's work.
    return Measurement(
        wall=statistics.median(walls) / trial.share,
        cpu=statistics.median(cpus) / trial.share,
        peak_bytes=peak,
        share=trial.share,
        scores=dict(trial.score(output)) if trial.score else {},
        version=version_of(package),
    )


def main(benchmark: str, name: str, arguments: str, answer: str) -> None:
    entrant = next(item for item in load(benchmark).contestants if item.name == name)
    try:
        trial = entrant.prepare(**json.loads(arguments))
    except BenchmarkError as error:
        sys.exit(str(error))
    measured = measure(trial, entrant.peer or "forepanel") if isinstance(trial, Trial) else trial
    fields = asdict(measured) if measured else None
    Path(answer).write_text(json.dumps(fields, default=lambda number: number.item()))


if __name__ == "__main__":
    main(*sys.argv[1:])
