"""Series that several columns name, and ids that are awkward text, in every output."""

import json
import pickle
from datetime import date, timedelta
from pathlib import Path

import narwhals as nw
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp
from forepanel._labels import join_id, split_id
from forepanel.cli import main

KEYS = [(2, "a/b"), (2, "x"), (10, "a/b"), (10, "x")]
AWKWARD = ["<script>", "=1+1", "'; drop", "\x1b[31mred"]
QUICK = ["--horizon", "2", "--models", "naive", "--out", "run"]


def sales(keys=KEYS, n_days=30):
    rows = [
        (
            *key,
            date(2024, 1, 1) + timedelta(day),
            10.0 * (k + 1) + (day % 3 if day < n_days - 1 else 0),
        )
        for k, key in enumerate(keys)
        for day in range(n_days)
    ]
    return pl.DataFrame(rows, schema=["store", "sku", "date", "sales"], orient="row")


def rows(frame, *names):
    return nw.from_native(frame).select(*names).rows()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status, (output, errors) = main(list(arguments)), capsys.readouterr()
        assert (status, errors) == (0, "")
        return output

    return command


@given(st.lists(st.text("a/\\\n"), min_size=2, max_size=3))
def test_joined_ids_split_again(parts):
    assert split_id(join_id(parts)) == parts


@pytest.mark.parametrize("kind", ["clone", "to_pandas", "to_arrow"])
@pytest.mark.parametrize("id_col", [None, ["store", "sku"]])
def test_every_table_has_the_columns_with_their_types(kind, id_col):
    data = getattr(sales().reverse(), kind)()
    run = fp.forecast(data, 1, id_col=id_col, models=["naive"], group_cols=["store"], total_steps=1)
    for own in (run, pickle.loads(pickle.dumps(run))):
        assert own.columns.id == ("store", "sku")
        assert rows(own.forecast, "store", "sku", "forecast-median") == [
            (*key, 10 * (k + 1)) for k, key in enumerate(KEYS)
        ]
    for table in (run.weights, run.backtests, run.notes, run.scores("series")):
        assert nw.from_native(table).schema["store"].is_integer()
    totals = nw.from_native(run.totals)
    assert totals.columns[:4] == ["store", "sku", "date", "steps"]
    assert set(totals.filter(nw.col("sku").is_null())["store"]) == {2, 10}


def test_errors_plots_and_frames_take_tuples():
    frame = fp.ForecastFrame.from_frame(sales(), series_id_col=["store", "sku"])
    assert frame.series_ids == KEYS
    assert frame.to_frame().equals(sales())
    assert len(fp.forecast(frame, 1, models=["naive"]).plot((10, "x")).axes) == 1
    with pytest.raises(fp.errors.DataError, match="10/x") as caught:
        fp.forecast(pl.concat([sales(), sales()[-1]]), 1)
    assert caught.value.series == ((10, "x"),)


def test_future_rows_may_name_only_some_id_columns():
    data = sales().with_columns(price=pl.col("sales") % 4)
    future = pl.DataFrame({"store": [2, 10], "date": [date(2024, 1, 31)] * 2, "price": [1, 2]})
    run = fp.forecast(data, 1, known_future=["price"], future=future, models=["naive"])
    assert rows(run.forecast, "store", "sku") == KEYS


def test_backtests_go_on_to_compare(command):
    sales([("=n", "a"), ("=n", "b"), ("s", "a")]).write_csv("sales.csv")
    command("forecast", "sales.csv", *QUICK, "--save-backtests")
    table = pl.read_csv("run/backtests.csv")
    table.with_columns(other=pl.when(pl.col("sku") == "a").then("naive")).write_csv("both.csv")
    output = command(
        "compare", "both.csv", "--history", "sales.csv", "--out", "board", "--format", "parquet"
    )
    assert "3 series" in output
    assert set(rows(pl.read_parquet("board/dropped.parquet"), "store", "sku")) == {("=n", "b")}


def test_awkward_ids_stay_text(command):
    data = sales([(store, sku) for store in ("@x", "y") for sku in AWKWARD])
    data.rename({"sku": "=sku"}).filter(pl.col("date") != date(2024, 1, 9)).write_csv("sales.csv")
    flags = [
        "forecast",
        "sales.csv",
        *QUICK,
        "--gaps",
        "zero",
        "--group-cols",
        "store",
        "--total-steps",
        "2",
    ]
    assert "\x1b" not in command(*flags)
    for name in ("forecast", "totals", "notes"):
        table = pl.read_csv(f"run/{name}.csv", infer_schema=False)
        assert table.columns[:2] == ["store", "'=sku"]
        assert not any(column.str.contains("^[=@]").any() for column in table)
    assert "cells_escaped" in table["code"]
    page = Path("run/report.html").read_text("utf-8")
    assert "<script>" not in page
    assert "\x1b" not in page

    command(*flags, "--format", "parquet")
    assert not list(Path("run").glob("*.csv"))
    assert set(pl.read_parquet("run/forecast.parquet")["=sku"]) == set(AWKWARD)
    assert "cells_escaped" not in pl.read_parquet("run/notes.parquet")["code"]
    command(*flags, "--format", "parquet")


def test_a_wide_file_updates_a_run_in_its_format(command):
    sales().write_csv("sales.csv")
    command("forecast", "sales.csv", *QUICK, "--format", "parquet")
    Path("new.csv").write_text("store,sku,2024-01-31\n2,a/b,1\n,x,2\n10,a/b,3\n,x,4\nTotal,,10\n")
    command("update", "run", "new.csv")
    first = pl.read_parquet("run/forecast.parquet").filter(date=date(2024, 2, 1))
    assert sorted(rows(first, "forecast-median", "store", "sku")) == [
        (k, str(store), sku) for k, (store, sku) in enumerate(KEYS, 1)
    ]


def test_a_users_parquet_file_is_not_replaced(command, capsys):
    sales().write_csv("sales.csv")
    Path("run").mkdir()
    sales().write_parquet("run/forecast.parquet")
    assert main(["forecast", "sales.csv", *QUICK, "--format", "parquet"]) == 2
    assert "not from an earlier run" in capsys.readouterr().err


def test_a_lane_may_be_two_columns(command):
    lanes = fp.validation.generate_lanes(lanes=12, days=90)
    ends = pl.col("unique_id").str.extract_groups(r"(?<origin>.*?)(?::|->)(?<destination>.*)")
    lanes.with_columns(ends).unnest("unique_id").write_csv("lanes.csv")
    command("validate", "lanes.csv", "--horizon", "3", "--models", "naive")
    assert json.loads(Path("splits.json").read_text())["dataset"]["series"] == 12


def test_a_misspelt_segment_and_a_remark_make_no_new_triangle(command, capsys):
    cells = [(2021, 12, 100), (2021, 24, 150), (2022, 12, 110)]
    lines = [
        f"{line},{o},{lag},{paid},r{lag}\n" for line in ("auto", "home") for o, lag, paid in cells
    ]
    content = "line,origin,lag,paid,remark\n" + "".join(lines)
    arguments = ["reserve", "losses.csv", "--measure", "cumulative", "--out", "out"]
    Path("losses.csv").write_text(content.replace("auto", "AUTO", 1))
    assert main(arguments) == 2
    assert "line 2: 'AUTO' in column 'line' may be another spelling" in capsys.readouterr().err
    Path("losses.csv").write_text(content)
    command(*arguments)
    totals = pl.read_csv("out/reserves.csv", infer_schema=False).filter(origin="total")
    assert totals["line"].to_list() == ["auto", "home"]


def test_reserves_from_a_pivot_table_in_a_workbook(command):
    triangle = [
        [2021, 100, 150, 165, 415],
        [2022, 110, 170, None, 280],
        [2023, 120, None, None, 120],
    ]
    lines = [["line", "origin", 12, 24, 36, "Total"]]
    for name, scale in (("=auto", 1), ("home", 2), ("Total", 3)):
        for k, (year, *paid) in enumerate(triangle):
            lines.append([None if k else name, year, *(x and scale * x for x in paid)])
    with xlsxwriter.Workbook("losses.xlsx", {"strings_to_formulas": False}) as book:
        for name in ("Paid", "Incurred"):
            sheet = book.add_worksheet(name)
            for i, line in enumerate(lines):
                sheet.write_row(i, 0, line)
    flags = ["--measure", "cumulative", "--sheet", "Paid", "--format", "parquet", "--out", "out"]
    assert "totals are left out: 'Total'" in command("reserve", "losses.xlsx", *flags)
    totals = pl.read_parquet("out/reserves.parquet").filter(origin="total")
    assert rows(totals, "line", "latest") == [("=auto", 455), ("home", 910)]
