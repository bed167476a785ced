"""Every feature from several Python threads, in a forked child, and under Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from benchmarks._features import in_python, inputs
from benchmarks._features.catalogue import FEATURES, MODELS

import forepanel as fp

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def content(result):
    """What a feature gave, in a form that `==` compares, also where it holds NaN."""
    if isinstance(result, list | tuple):
        return [content(item) for item in result]
    if isinstance(result, dict) and "metrics" in result:  # The rest has times and dates.
        return repr(result["metrics"])
    if isinstance(result, dict):
        return content(list(result.items()))
    if isinstance(result, pd.DataFrame):
        return result.to_csv()
    if isinstance(result, np.ndarray):
        return result.tobytes()
    for member in ("to_long", "score_quantile_", "weights", "n_series"):
        if hasattr(result, member):
            found = getattr(result, member)
            return content(found() if callable(found) else found)
    return repr(result)


@pytest.fixture(params=[name for name in FEATURES if name != "plot"])  # Matplotlib has one thread.
def work(request, tmp_path, monkeypatch):
    """A feature's work. Its calls share the objects that were prepared for it."""
    monkeypatch.chdir(tmp_path)
    kind, *variant = request.param.split()
    short = {"iter_warmup": 40, "iter_sampling": 100} if variant == ["compartmental"] else {}
    return getattr(in_python, kind)(fp, FEATURES[request.param].matrix("tiny"), *variant, **short)


def test_the_catalogue_has_every_model():
    assert sorted(MODELS) == sorted(fp.list_models())
    reserving = [name.split()[1] for name in FEATURES if name.startswith("reserve ")]
    assert sorted(reserving) == sorted(fp.reserving.list_models())


def in_forked_child(call):
    context = multiprocessing.get_context("fork")
    here, there = context.Pipe()
    child = context.Process(target=lambda: there.send(content(call())), daemon=True)
    child.start()
    there.close()
    try:
        assert here.poll(120), "the child hangs"
        return here.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_a_forked_child_get_the_same_result(work):
    start = threading.Barrier(3)

    def together(_):
        start.wait()
        return content(work())

    with ThreadPoolExecutor(3) as pool:  # First, so that whatever is built on first use is a race.
        results = list(pool.map(together, range(3)))
    assert results == [content(work())] * 3
    if os.name == "posix":
        assert in_forked_child(work) == results[0]


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_has_the_workers():
    draws = inputs.draws((2000, 200))
    work = in_python.crps(fp, draws)
    expected, stop = content(work()), threading.Event()

    def keep_busy():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            assert [in_forked_child(work) for _ in range(10)] == [expected] * 10
        finally:
            stop.set()
        busy.result()


def endless_fit():
    frame = fp.ForecastFrame.from_frame(inputs.panel_frame(inputs.demand((4, 300))))
    return lambda: fp.NeuralPanelForecaster(epochs=1_000_000).fit(frame)


def endless_job():
    rows = inputs.panel_frame(inputs.demand((3000, 500)))
    return lambda: fp.forecast(rows, 28, models=["auto_arima", "kalman"], preset="best")


def endless_forest():
    truths = inputs.errors((100, 2000)).reshape(100, 2000, -1)
    method = fp.SequentialPredictiveConformalInference(alpha=0.1, window_size=100)
    return lambda: method.fit(0 * truths, truths).interval(truths[:, :1])


def endless_sampler():
    triangle = in_python.triangle(fp, inputs.losses((1, 100)))()
    return lambda: fp.reserving.fit("compartmental", triangle, iter_warmup=100_000, chains=16)


def endless_book():
    return in_python.reserve(fp, inputs.losses((5000, 100)), "meyers_csr")


class Interrupt(BaseException):
    """Stands in for `KeyboardInterrupt`, which would stop pytest if it came astray."""


@needs_posix
@pytest.mark.parametrize(
    "prepare", [endless_fit, endless_job, endless_forest, endless_sampler, endless_book]
)
def test_a_signal_stops_long_work_and_leaves_the_library_usable(prepare):
    """Each would run for minutes. The handler, like that of Ctrl-C, runs when the core asks."""
    work, handled, waited = prepare(), threading.Event(), []

    def interrupt(*_):
        handled.set()
        raise Interrupt

    def send():
        os.kill(os.getpid(), signal.SIGUSR1)
        waited.append(handled.wait(20))

    before, sender = signal.signal(signal.SIGUSR1, interrupt), threading.Timer(0.4, send)
    try:
        sender.start()
        with pytest.raises(Interrupt):
            work()
    finally:
        sender.cancel()
        sender.join()
        signal.signal(signal.SIGUSR1, before)
    assert waited == [True]
    assert fp.scores.crps(np.full(50_000, 3), np.tile([1, 2, 4, 7], (50_000, 1))).max() == 0.75


def run_python(script):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, timeout=120)
    return done.returncode, done.stderr


@pytest.mark.parametrize("work", ["fit", "scores"])
def test_python_can_exit_while_a_daemon_thread_works(work):
    """As after Ctrl-C in a program with worker threads."""
    script = f"""
import threading, time, numpy as np, pandas as pd, forepanel as fp
frame = fp.ForecastFrame.from_frame(pd.DataFrame({{"ds": range(999), "y": np.sin(range(999))}}))
draws = np.ones((5000, 100))
def fit():
    fp.NeuralPanelForecaster(epochs=1_000_000).fit(frame)
def scores():
    while True:
        fp.scores.crps(draws[:, 0], draws)
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
time.slow_exit = SlowExit()
threading.Thread(target={work}, daemon=True).start()
time.sleep(0.2)
"""
    assert run_python(script) == (0, b"")


def test_threads_can_be_the_first_to_use_the_package():
    """Its names are imported on first use."""
    script = """
from concurrent.futures import ThreadPoolExecutor
import forepanel as fp
names = ["forecast", "reserving", "scores", "SplitConformal", "adapters", "plots", "scoring", "run"]
with ThreadPoolExecutor(len(names)) as pool:
    assert all(pool.map(lambda name: getattr(fp, name), names))
"""
    assert run_python(script) == (0, b"")
