"""An output folder holds one whole run, whatever happens to the commands that write to it."""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import folder_writer
import pytest
from folder_writer import MARK, OPTIONAL, count_up, files_of

import forepanel as fp
from forepanel.cli import main
from forepanel.cli.folder import OutputFolder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(fp.__file__).parents[1])}
MINE = {"mine.txt": b"keep", "plans/2025.txt": b"these too"}
NEVER_FAILED = 3
FILE_SYSTEMS = {"ordinary": [], "no hard links": ["link"], "no links": ["link", "symlink"]}


class Writer:
    def __init__(self):
        self.process = subprocess.Popen(
            [sys.executable, folder_writer.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        )

    def start(self, path, **job):
        print(json.dumps({"path": str(path), **job}), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def wait(self):
        return int(self.process.stdout.readline())

    def __call__(self, path, **job):
        self.start(path, **job)
        return self.wait()


@pytest.fixture(scope="module")
def writers():
    writers = [Writer() for _ in range(3)]
    yield writers
    for writer in writers:
        writer.process.communicate()


@pytest.fixture
def write(writers):
    return writers[0]


def prepare(path, files):
    shutil.rmtree(path, ignore_errors=True)
    for name, content in (files | MINE).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)


def opened(path):
    """What a user finds who opens the run's files."""
    assert {name: (path / name).read_bytes() for name in MINE} == MINE
    names = ["a.csv", "b.csv", *OPTIONAL]
    return {name: (path / name).read_bytes() for name in names if (path / name).exists()}


def assert_tidy(path):
    assert {file.name for file in path.iterdir()} == {*opened(path), "mine.txt", "plans"}
    assert not any(file.is_symlink() for file in path.iterdir())


@pytest.mark.parametrize(
    ("old", "system", "fault"),
    [
        *itertools.product([files_of(0)], FILE_SYSTEMS, ["SIGKILL", "full"]),
        (files_of(0), "ordinary", "SIGINT"),
        ({}, "ordinary", "SIGKILL"),
        ({}, "no links", "SIGKILL"),
    ],
)
def test_a_fault_at_any_step_leaves_the_old_run_or_the_new(tmp_path, write, old, system, fault):
    new, outcomes = files_of(1 if old else 0), []
    job = {"cwd": str(tmp_path), "refused": FILE_SYSTEMS[system]}
    for step in itertools.count():
        prepare(tmp_path, old)
        status = write(".", fault=fault, at_step=step, **job)
        if status == NEVER_FAILED:
            break
        assert status in {"SIGKILL": [-9], "SIGINT": [130], "full": [0, 2]}[fault]
        seen = opened(tmp_path)
        assert write(".", times=0, **job) == 0
        assert_tidy(tmp_path)
        outcomes.append(after := opened(tmp_path))
        assert after in {0: [new], 2: [old]}.get(status, [old, new])
        assert seen.items() <= after.items() if system == "no links" else seen == after
    assert old in outcomes
    assert new in outcomes


@pytest.mark.parametrize("system", ["ordinary", "no links"])
def test_a_kill_while_clearing_up_after_a_kill_changes_nothing(tmp_path, write, system):
    job = {"fault": "SIGKILL", "refused": FILE_SYSTEMS[system]}
    for step in itertools.count(step=3):
        prepare(tmp_path, files_of(0))
        if write(tmp_path, at_step=step, **job) == NEVER_FAILED:
            break
        for again in itertools.count():
            status = write(tmp_path, times=0, at_step=again, **job)
            if system == "ordinary" or status == NEVER_FAILED:
                assert opened(tmp_path) in (files_of(0), files_of(1))
            if status == NEVER_FAILED:
                break
        assert_tidy(tmp_path)


def test_kills_at_random_times(tmp_path, write):
    prepare(tmp_path, files_of(0))
    delays, number = random.Random(0), 0
    for _ in range(60):
        child = write.start(tmp_path, times=10**6)
        time.sleep(delays.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert write.wait() == -9
        before, number = number, int(opened(tmp_path)["a.csv"].split()[1])
        assert opened(tmp_path) == files_of(number)
        assert number >= before


def test_writers_at_once_lose_nothing(tmp_path, writers):
    prepare(tmp_path, files_of(0))
    for writer in writers:
        writer.start(tmp_path, times=40)
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert opened(tmp_path) == files_of(120)
    assert_tidy(tmp_path)


def test_the_second_command_waits_and_says_so(tmp_path):
    prepare(tmp_path, files_of(0))
    code = "import folder_writer as w, sys; w.count_up(w.Path(sys.argv[1]))"
    with OutputFolder(tmp_path, {}, None).locked():
        second = subprocess.Popen(
            [sys.executable, "-c", code, tmp_path],
            cwd=Path(__file__).parent,
            stderr=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        )
        assert "waiting for another command" in second.stderr.readline()
        count_up(tmp_path)
        assert opened(tmp_path) == files_of(1)
    second.communicate()
    assert opened(tmp_path) == files_of(2)


def test_only_an_earlier_runs_files_are_removed(tmp_path):
    prepare(tmp_path, files_of(0) | {"even.csv": b"my own"})
    (tmp_path / "a.csv").chmod(0o600)
    count_up(tmp_path)
    assert opened(tmp_path) == files_of(1) | {"even.csv": b"my own"}
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600

    with OutputFolder(tmp_path, {"a.csv": MARK}, tmp_path / "odd.csv").writing(OPTIONAL) as staging:
        (staging / "a.csv").write_bytes(MARK)
    assert (tmp_path / "odd.csv").exists(), "it was the input"


@pytest.fixture
def sales(tmp_path):
    path = tmp_path / "sales.csv"
    rows = [f"{name},{t},{10 + t % 7}\n" for name in "ab" for t in range(60)]
    path.write_text("unique_id,ds,y\n" + "".join(rows))
    return path


def forecast(sales, out, horizon, *flags):
    words = ["forecast", sales, "--horizon", horizon, "--models", "naive", "--out", out, *flags]
    return [str(word) for word in words]


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_another_tools_backtests_are_not_taken_for_an_earlier_runs(tmp_path, sales):
    assert main(forecast(sales, tmp_path, 2, "--save-backtests", "--total-steps", 2)) == 0
    theirs = (tmp_path / "backtests.csv").read_bytes()
    assert main(forecast(sales, tmp_path, 2)) == 0
    assert not {"backtests.csv", "totals.csv"} & set(contents(tmp_path))
    (tmp_path / "backtests.csv").write_bytes(theirs)
    assert main(forecast(sales, tmp_path, 2)) == 0
    assert (tmp_path / "backtests.csv").read_bytes() == theirs


def test_files_that_cannot_be_written_whole_leave_the_old_run(tmp_path, sales, capsys):
    import resource

    out = tmp_path / "run"
    assert main(forecast(sales, out, 2)) == 0
    before, limits = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in sorted(map(len, before.values())):
        capsys.readouterr()
        resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, limits[1]))
        try:
            status = main(forecast(sales, out, 3))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert status == 2
        assert f"cannot write to {out}: file too large" in capsys.readouterr().err
        assert contents(out) == before


def test_two_updates_at_once_both_count(tmp_path, sales):
    out = tmp_path / "run"
    assert main(forecast(sales, out, 2)) == 0
    updates = []
    with OutputFolder(out, {}, None).locked():
        for name in "ab":
            (tmp_path / f"{name}.csv").write_text(f"unique_id,ds,y\n{name},60,12\n")
            words = [sys.executable, "-m", "forepanel", "update", out, tmp_path / f"{name}.csv"]
            updates.append(subprocess.Popen(words, stderr=subprocess.PIPE, env=ENVIRONMENT))
        for update in updates:
            assert b"waiting for another command" in update.stderr.readline()
    for update in updates:
        update.communicate()
        assert update.returncode == 0
    assert fp.load(out / "run.fpl").summary["n_rows"] == 122
    assert (out / "forecast.csv").read_text().count(",62,") == 2
