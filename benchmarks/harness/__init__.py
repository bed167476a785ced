"""What a benchmark is written with.

A benchmark is a module in ``benchmarks/`` with a one-line docstring, a list of ``CASES`` and
some contestants. The first contestant is the one that the others are compared with::

    CASES = grid(data=["m4_hourly", "m3_monthly"])

    @contestant("forepanel")
    def ours(data: str) -> Trial:
        import forepanel as fp

        split = hold_out(data)  # From benchmarks.harness.data.
        return Trial(
            run=lambda: fp.ThetaForecaster().fit(split.train).predict(split.horizon),
            score=lambda forecast: split.accuracy(forecast, "forecast-median"),
        )

    @contestant("statsforecast", peer="statsforecast", settings=grid(n_jobs=[1, -1]))
    def theirs(data: str, n_jobs: int) -> Trial: ...

Every environment imports the module, so a contestant imports its own library inside its function.
A function ``table(results)`` in the module replaces the usual layout.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Arguments = Mapping[str, Any]


class BenchmarkError(Exception):
    """A benchmark cannot run; the message says why."""


@dataclass(frozen=True)
class Trial:
    """The work of one contestant on one case. Only ``run`` is timed."""

    run: Callable[[], Any]
    #: Turns what ``run`` returned into columns of the table, such as ``{"MASE": 0.86}``.
    score: Callable[[Any], Mapping[str, float | str]] | None = None
    #: A cheaper stand-in for the untimed first call of ``run``.
    warm_up: Callable[[], Any] | None = None
    #: The part of the case that ``run`` covers, if it is a subsample. Times are divided by it.
    share: float = 1.0


@dataclass(frozen=True)
class Contestant:
    name: str
    prepare: Callable[..., Any]
    peer: str | None
    settings: Sequence[Arguments]
    enters: Callable[..., bool]


def contestant(
    name: str,
    *,
    peer: str | None = None,
    settings: Sequence[Arguments] = ({},),
    enters: Callable[..., bool] = lambda **case: True,
) -> Callable[[Callable[..., Any]], Contestant]:
    """Enter a function that takes a case as keywords and returns a trial, or None to sit out.

    It runs in the environment of ``peer`` (a key of ``peers.REQUIREMENTS``), else in this one.
    Each of ``settings`` holds further keywords to try; the table shows the fastest. No process
    starts for a case that ``enters`` turns down. A program that times itself gives its
    ``Measurement`` in place of a trial.
    """
    return lambda prepare: Contestant(name, prepare, peer, settings, enters)


def grid(**values: Sequence[Any]) -> list[Arguments]:
    """Every combination of the values, the last keyword varying fastest."""
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
