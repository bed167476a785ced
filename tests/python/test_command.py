"""`forepanel forecast`, from a file to a folder."""

import os
import signal
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel import _core
from forepanel.cli import main
from forepanel.cli.flags import flag, respell

FILES = ["forecast.csv", "leaderboard.csv", "notes.csv", "report.html", "run.fpl", "scores.csv"]
QUICK = ["--models", "naive,seasonal_naive"]


def sales(ids=("007", "7"), n_days=60):
    lines = [
        f"{name},{date(2024, 1, 1) + timedelta(day)},{10 * (k + 1) + day % 7 + day % 3}\n"
        for k, name in enumerate(ids)
        for day in range(n_days)
    ]
    return "sku,date,sales\n" + "".join(lines)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def forecast(tmp_path, monkeypatch, capsys):
    """Runs the command on some text in an empty folder; returns status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def forecast(text, *flags, file="sales.csv"):
        if text is not None:
            Path(file).write_text(text, encoding="utf-8")
        status = main(["forecast", str(file), "--horizon", "3", "--out", "run", *flags])
        return status, *capsys.readouterr()

    return forecast


def assert_refused(result, *parts):
    status, output, errors = result
    assert (status, output) == (2, "")
    assert errors.startswith("error: ")
    assert errors.count("\n") == 1
    for part in parts:
        assert part in errors


def assert_bounds_nest(table):
    names = ["forecast-lo-95", "forecast-lo-80", "forecast-hi-80", "forecast-hi-95"]
    values = table.select(*names, "forecast", "forecast-median").cast(pl.Float64).to_numpy()
    assert np.isfinite(values).all()
    assert (np.diff(values[:, :4], axis=1) >= 0).all()


def test_a_file_and_a_horizon_are_enough(forecast):
    status, output, errors = forecast(sales())
    assert (status, errors) == (0, "")
    assert sorted(contents(Path("run"))) == FILES
    for part in ("id 'sku', time 'date', target 'sales'", "daily", "7 steps", "mase", "in run"):
        assert part in output

    table = pl.read_csv("run/forecast.csv", infer_schema=False)
    days = ["2024-03-01", "2024-03-02", "2024-03-03"]
    assert table.select("sku", "date").rows() == [(i, day) for i in ("007", "7") for day in days]
    assert_bounds_nest(table)


@pytest.mark.parametrize(
    ("name", "horizon", "flags"),
    [
        ("bart_od_monthly.csv.gz", 12, []),
        ("carparts_monthly.csv.gz", 12, []),
        ("electricity_prices_hourly.csv.gz", 24, []),
        ("m4_hourly_panel.csv", 48, []),
        ("m4_hourly.csv.gz", 48, ["--season-length", "24"]),
        ("m3_monthly.csv.gz", 18, ["--season-length", "12"]),
    ],
)
def test_every_real_series_gets_finite_nested_bounds(forecast, data_dir, name, horizon, flags):
    status, _, errors = forecast(None, "--horizon", str(horizon), *flags, file=data_dir / name)
    assert (status, errors) == (0, "")
    table = pl.read_csv("run/forecast.csv", infer_schema=False)
    ids = pl.read_csv(data_dir / name, infer_schema=False)["unique_id"].unique()
    assert dict(table["unique_id"].value_counts().rows()) == dict.fromkeys(ids, horizon)
    assert_bounds_nest(table)


def test_flags_give_what_keywords_give(forecast):
    assert forecast(sales(), *QUICK, "--level", "50,99.5", "--season-length", "21")[0] == 0
    types = {"sku": pl.String, "date": pl.Date}
    run = fp.forecast(
        pl.read_csv("sales.csv", schema_overrides=types),
        3,
        models=["naive", "seasonal_naive"],
        level=[50, 99.5],
        season_length=21,
    )
    assert pl.read_csv("run/forecast.csv", schema_overrides=types).equals(run.forecast)


def test_one_series_and_unused_columns_are_reported(forecast):
    text = "t,y,price\n" + "".join(f"{t},{t % 5},{t / 8}\n" for t in range(40))
    status, output, _ = forecast(text, *QUICK)
    assert status == 0
    assert "no id (one series)" in output
    assert "'price' (use with --" in output
    assert pl.read_csv("run/forecast.csv")["t"].to_list() == [40, 41, 42]


@pytest.mark.parametrize(
    ("text", "flags", "parts"),
    [
        (sales() + "7,2024-01-03,5\n", [], ["2024-01-03", "--duplicates sum"]),
        (sales().replace("007,2024-01-03,14\n", ""), [], ["007", "2024-01-03", "--gaps"]),
        (sales().replace("03,14", "03,12 boxes"), [], ["line 4", "'12 boxes'", "2024-01-03"]),
        (sales().replace("03,14", "03,inf"), [], ["007", "2024-01-03", "inf"]),
        (sales(), ["--target-col", "units"], ["--target-col", "'units'", "'sales'"]),
        ("sku,date\nA,2024-01-01\nA,2024-01-02\n", [], ["no column holds numbers"]),
        ("", [], ["sales.csv", "empty"]),
        (None, [], ["sales.csv", "no such file"]),
        (sales(), ["--horizon", "0"], ["--horizon", "0"]),
        (sales(), ["--horizon", "soon"], ["--horizon", "soon"]),
        (sales(), ["--horizon", "9" * 30], ["--horizon"]),
        (sales(), ["--level", "150"], ["--level", "150"]),
        (sales(), ["--models", "oracle"], ["oracle", "naive"]),
        (sales(), ["--horizn", "3"], ["--horizn"]),
        (sales(), ["--encoding", "rot13"], ["--encoding", "rot13"]),
        ("ds,y\n03/04/2024,1\n04/04/2024,2\n", [], ["line 2", "--date-format %d/%m/%Y"]),
    ],
    ids=lambda value: "" if not isinstance(value, list) else " ".join(value),
)
def test_bad_input_gives_one_message_and_no_folder(forecast, text, flags, parts):
    assert_refused(forecast(text, *flags), *parts)
    assert not Path("run").exists()


def test_a_new_run_replaces_the_old_one_and_nothing_else(forecast):
    forecast(sales(), *QUICK)
    Path("run/mine.txt").write_text("keep")
    assert forecast(sales(["new"]), *QUICK, file="run/sales.csv")[0] == 0
    after = contents(Path("run"))
    assert sorted(after) == sorted([*FILES, "mine.txt", "sales.csv"])
    assert b"new," in after["forecast.csv"]


@pytest.mark.parametrize("name", FILES)
def test_a_users_file_is_not_overwritten(forecast, name):
    Path("run").mkdir()
    assert_refused(forecast(sales(), file=f"run/{name}"), name, "is the input")
    assert_refused(forecast(sales()), name, "not from an earlier run")
    assert contents(Path("run")) == {name: sales().encode()}


def test_an_unusable_folder_is_found_before_the_file_is_read(forecast):
    Path("run").write_text("mine")
    assert_refused(forecast(""), "run is a file", "--out")
    assert_refused(forecast("", "--out", "run/below"), "cannot write", "--out")


@pytest.mark.parametrize("failing_move", range(len(FILES) + 1))
def test_a_failed_write_leaves_the_earlier_run_whole(forecast, monkeypatch, failing_move):
    forecast(sales(), *QUICK)
    before, moves, replace = contents(Path("run")), iter(range(100)), Path.replace

    def failing(path, target):
        if next(moves) == failing_move:
            raise OSError(28, "No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    assert_refused(forecast(sales(["new"]), *QUICK), "no space left")
    assert contents(Path("run")) == before


def test_users_text_stays_text(forecast):
    ids = ["=1+1", "'=1+1", "@x", "-5", "[bold]a"]
    text = sales(ids).replace("sku,date,sales", "sku,=date,[red]\x1b[2Jsales")
    status, output, _ = forecast(text, *QUICK)
    assert status == 0
    assert "\x1b" not in output
    assert r"[red]\x1b[2Jsales" in output

    table = pl.read_csv("run/forecast.csv", infer_schema=False)
    assert table.columns[:2] == ["sku", "'=date"]
    assert set(table["sku"]) == {"'=1+1", "''=1+1", "'@x", "-5", "[bold]a"}
    assert "cells_escaped" in pl.read_csv("run/notes.csv")["code"]

    _, _, errors = forecast(sales(["\x1b[2Ja"] * 2))
    assert "2Ja" in errors
    assert "\x1b" not in errors


def test_every_option_of_the_job_is_a_flag(capsys):
    assert main(["forecast", "--help"]) == 0
    words = capsys.readouterr().out.split()
    assert all(flag(option["name"]) in words for option in _core.run_options())


def test_options_in_messages_become_flags():
    message = "set `gaps=zero`, `allow_negative=True` or `id_col`; `lags` stays"
    assert respell(message, {"gaps", "allow_negative", "id_col"}) == (
        "set --gaps zero, --allow-negative or --id-col; `lags` stays"
    )


@pytest.fixture
def child_env():
    return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm"}


def test_version_loads_no_frame_library(child_env):
    command = [sys.executable, "-X", "importtime", "-m", "forepanel", "--version"]
    done = subprocess.run(command, env=child_env, capture_output=True, text=True, check=True)
    assert done.stdout == f"forepanel {fp.__version__}\n"
    assert " polars" not in done.stderr


def test_a_terminal_shows_progress_and_ctrl_c_stops_the_run(tmp_path, child_env):
    pty = pytest.importorskip("pty")
    (tmp_path / "sales.csv").write_text(sales([f"s{i}" for i in range(300)], n_days=400))
    terminal, child_end = pty.openpty()
    command = [sys.executable, "-m", "forepanel", "forecast", "sales.csv", "--horizon", "28"]
    with subprocess.Popen(
        [*command, "--out", "run"],
        cwd=tmp_path,
        env=child_env,
        stderr=child_end,
        # A shell's background job hands down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        os.close(child_end)
        shown = b""
        while b"backtest" not in shown.lower():
            shown += os.read(terminal, 4096)
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=30) == 130
    os.close(terminal)
    assert not (tmp_path / "run").exists()


def test_the_process_ends_without_a_word_on_standard_error():
    command = [sys.executable, "-m", "forepanel", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"forepanel {fp.__version__}\n", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("forcast", "invalid choice: 'forcast'"),
        ("forecast a.csv --out run", "required: --horizon"),
        ("forecast a.csv --horizon 2 --out run --modls naive", "perhaps --models"),
        ("forecast a.csv b.csv --horizon 2 --out run", "b.csv is not expected"),
        ("update run a.csv --layout tall", "invalid choice: 'tall'"),
    ],
)
def test_a_mistyped_command_is_one_message(capsys, words, message):
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_repeated_times_without_ids_name_the_absent_ids(forecast):
    blank = sales(ids=("", ""))
    assert_refused(forecast(blank), "no column names the series", "nothing in 'sku'", "2024-01-01")
    absent = blank.replace("sku,", "").replace("\n,", "\n")
    assert_refused(forecast(absent), "no column names the series, so", "--duplicates sum")
    assert forecast(blank, "--duplicates", "sum", *QUICK)[0] == 0


def test_compare_names_absent_ids(tmp_path, capsys):
    path = tmp_path / "backtests.csv"
    path.write_text("ds,cutoff,y,a\n2024-01-02,2024-01-01,1,2\n2024-01-02,2024-01-01,3,4\n")
    status = main(["compare", str(path), "--out", str(tmp_path / "board")])
    assert_refused((status, *capsys.readouterr()), "no column names the series", "line 2")


def test_update_continues_a_series_whose_id_looks_the_same(forecast):
    assert forecast(sales(ids=("S\u00fcd",)), *QUICK)[0] == 0
    Path("new.csv").write_text(sales(ids=("Su\u0308d",), n_days=61), encoding="utf-8")
    assert main(["update", "run", "new.csv"]) == 0
    assert pl.read_csv("run/forecast.csv")["sku"].to_list() == ["S\u00fcd"] * 3


def test_reserve_names_an_empty_column_of_segments(tmp_path, capsys):
    path = tmp_path / "losses.csv"
    path.write_text("company,origin,valuation,paid\n,2020,2020,5\n,2020,2020,7\n")
    status = main(["reserve", str(path), "--measure", "cumulative", "--out", str(tmp_path / "r")])
    assert_refused((status, *capsys.readouterr()), "nothing in 'company'", "name of its triangle")
