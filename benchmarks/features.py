"""Every feature through C++, Python and the command, on generated inputs, and how its time grows.

`make benchmark` builds the C++ program; `FOREPANEL_FEATURES` names another copy of it.
"""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from benchmarks._features import by_command, by_peers, in_python
from benchmarks._features.catalogue import FEATURES, METHODS
from benchmarks.harness import Contestant, Trial, contestant, grid
from benchmarks.harness.peers import ROOT
from benchmarks.harness.report import duration, rounded, table_of
from benchmarks.harness.runner import Measurement, Result

CASES = grid(feature=list(FEATURES), size=["tiny", "large", "base", "long"])
SHOWN = ("tiny", "large")
PROGRAM = os.environ.get("FOREPANEL_FEATURES", ROOT / "build/dev/benchmarks/forepanel_features")


def _enter_scratch_folder() -> None:
    os.chdir(folder := tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _trial(interface: ModuleType, feature: str, size: str) -> Trial | None:
    import forepanel as fp

    _enter_scratch_folder()
    kind, *variant = feature.split()

    def prepare(size: str) -> Any:
        return getattr(interface, kind)(fp, FEATURES[feature].matrix(size), *variant)

    if (warm_up := prepare("tiny")) is None:
        return None
    warm_up()
    return Trial(run=prepare(size), warm_up=lambda: None)


def _wanted(sizes: Sequence[str], is_kind: Callable[[str], bool]) -> Callable[..., bool]:
    return lambda feature, size: size in sizes and is_kind(feature.split()[0])


@contestant("Python")
def python(feature: str, size: str) -> Trial | None:
    return _trial(in_python, feature, size)


@contestant("C++", enters=_wanted(SHOWN, lambda kind: kind not in ("plot", "report", "compare")))
def native(feature: str, size: str) -> Measurement | None:
    if feature == "model lag_boost":  # LightGBM trains its trees, in Python.
        return None
    _enter_scratch_folder()
    kind, _, variant = feature.partition(" ")
    matrix = FEATURES[feature].matrix(size)
    matrix.tofile("matrix")
    command = [PROGRAM, kind, METHODS.get(variant, variant), "matrix", str(len(matrix))]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return Measurement(**figures, share=1, scores={}, version="")


@contestant("command", enters=_wanted(SHOWN, lambda kind: hasattr(by_command, kind)))
def command(feature: str, size: str) -> Trial | None:
    return _trial(by_command, feature, size)


def _peer(name: str, environment: str, kinds: Sequence[str]) -> Contestant:
    @contestant(name, peer=environment, enters=_wanted(SHOWN, kinds.__contains__))
    def enter(feature: str, size: str) -> Trial | None:
        kind, *variant = feature.split()
        prepare = getattr(by_peers, name)
        work, share = prepare(kind, FEATURES[feature].matrix(size), *variant)
        warm_up, _ = prepare(kind, FEATURES[feature].matrix("tiny")[:1], *variant)
        return work and Trial(run=work, warm_up=warm_up, share=share)

    return enter


statsforecast = _peer("statsforecast", "statsforecast", ["model"])
conformalforecast = _peer("conformalforecast", "conformalforecast", ["conformal", "coverage"])
scoringrules = _peer("scoringrules", "ibnr", ["crps"])
chainladder = _peer("chainladder", "chainladder", ["triangle", "reserve"])


def table(results: Sequence[Result]) -> str:
    """A row for each feature. Growth and the peer's ratios are of Python's CPU time."""
    ours = ("C++", "Python", "command")
    found: dict[str, dict[tuple[str, str], Measurement]] = {}
    for result in results:
        who = result.contestant if result.contestant in ours else "peer"
        found.setdefault(result.case["feature"], {})[who, result.case["size"]] = result.measured

    def row(feature: str, measured: dict[tuple[str, str], Measurement]) -> list[str]:
        def ratio(above: tuple[str, str], below: tuple[str, str]) -> str:
            is_known = above in measured and below in measured
            return rounded(measured[above].cpu / measured[below].cpu) if is_known else ""

        walls = [measured.get((who, size)) for size in SHOWN for who in ours]
        large = measured.get(("Python", "large"))
        return [
            feature,
            *(duration(each.wall) if each else "" for each in walls),
            *([duration(large.cpu), f"{large.peak_bytes / 1e6:,.0f} MB"] if large else ["", ""]),
            *(ratio(("Python", size), ("Python", "base")) for size in ("large", "long")),
            *(ratio(("peer", size), ("Python", size)) for size in SHOWN),
        ]

    walls = [f"{size}: {who}" for size in SHOWN for who in ours]
    figures = [*walls, "CPU", "peak memory", "4x rows", "4x columns", "peer: tiny", "peer: large"]
    return table_of(["feature"], figures, [row(*item) for item in found.items()], results)
